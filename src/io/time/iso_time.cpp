#include "src/io/time/iso_time.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include <fmt/compile.h>

namespace windrow::io {
namespace {

// fmt's padding would take most of the time of a row.
template <int count> char* marked(char* to, char mark, std::uint32_t value) {
    *to = mark;
    for (int i = count; i > 0; --i, value /= 10) {
        to[i] = static_cast<char>('0' + value % 10);
    }
    return to + 1 + count;
}

} // namespace

char* IsoTime::write(char* to, std::int64_t ticks) {
    const std::int64_t per_second = style_.ticks_per_second;
    const std::int64_t seconds = divide_down(ticks, per_second);
    const std::int64_t offset = style_.zone ? style_.zone->offset_at(seconds) : 0;
    const std::int64_t day = divide_down(seconds + offset, seconds_per_day);
    if (std::exchange(day_, day) != day) {
        const cctz::civil_day date = cctz::civil_day() + day;
        char* const end = date.year() >= 0 && date.year() <= 9999
                              ? fmt::format_to(date_.data(), FMT_COMPILE("{:04}"), date.year())
                              : fmt::format_to(date_.data(), FMT_COMPILE("{:+05}"), date.year());
        date_size_ = marked<2>(marked<2>(end, '-', date.month()), '-', date.day()) - date_.data();
    }
    std::memcpy(to, date_.data(), date_.size());
    const std::uint32_t clock = seconds + offset - day * seconds_per_day;
    to = marked<2>(to + date_size_, 'T', clock / 3600);
    to = marked<2>(marked<2>(to, ':', clock / 60 % 60), ':', clock % 60);
    if (const std::int64_t rest = ticks % per_second; rest != 0) {
        const std::uint32_t part =
            (rest < 0 ? rest + per_second : rest) * (nanoseconds_per_second / per_second);
        to = part % 1000 != 0        ? marked<9>(to, '.', part)
             : part % 1'000'000 != 0 ? marked<6>(to, '.', part / 1000)
                                     : marked<3>(to, '.', part / 1'000'000);
    }
    if (!style_.zone) {
        return std::fill_n(to, style_.origin == Origin::offset ? 1 : 0, 'Z');
    }
    // Local mean times, as most zones kept before 1900, have seconds too.
    const std::uint32_t size = std::abs(offset);
    to = marked<2>(marked<2>(to, offset < 0 ? '-' : '+', size / 3600), ':', size / 60 % 60);
    return size % 60 != 0 ? marked<2>(to, ':', size % 60) : to;
}

} // namespace windrow::io
