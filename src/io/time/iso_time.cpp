#include "src/io/time/iso_time.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include <fmt/compile.h>

namespace windrow::io {
namespace {

template <int count> char* digits(char* to, std::uint32_t value) {
    for (int i = count; i-- > 0; value /= 10) {
        to[i] = static_cast<char>('0' + value % 10);
    }
    return to + count;
}

template <int count> char* marked(char* to, char mark, std::uint32_t value) {
    *to = mark;
    return digits<count>(to + 1, value);
}

char* fraction(char* to, std::uint32_t nanoseconds) {
    if (nanoseconds % 1000 != 0) {
        return marked<9>(to, '.', nanoseconds);
    }
    if (nanoseconds % 1'000'000 != 0) {
        return marked<6>(to, '.', nanoseconds / 1000);
    }
    return nanoseconds != 0 ? marked<3>(to, '.', nanoseconds / 1'000'000) : to;
}

// Local mean times, as most zones kept before 1900, have seconds too.
char* zone_offset(char* to, std::int64_t offset) {
    const std::uint32_t seconds = std::abs(offset);
    to = marked<2>(to, offset < 0 ? '-' : '+', seconds / 3600);
    to = marked<2>(to, ':', seconds / 60 % 60);
    return seconds % 60 != 0 ? marked<2>(to, ':', seconds % 60) : to;
}

struct Quotient {
    std::int64_t whole;
    std::int64_t rest; // never negative
};

Quotient divided(std::int64_t a, std::int64_t b) {
    return {divide_down(a, b), a % b < 0 ? a % b + b : a % b};
}

} // namespace

char* IsoTime::write(char* to, std::int64_t ticks) {
    const Quotient seconds = divided(ticks, style_.ticks_per_second);
    const std::int64_t offset =
        style_.zone ? style_.zone->offset_at(std::clamp(seconds.whole, -ops::endless, ops::endless))
                    : 0;
    const Quotient utc = divided(seconds.whole, seconds_per_day);
    const Quotient local = divided(utc.rest + offset, seconds_per_day);
    const std::uint32_t clock = local.rest;

    to = write_date(to, utc.whole + local.whole);
    to = marked<2>(to, 'T', clock / 3600);
    to = marked<2>(to, ':', clock / 60 % 60);
    to = marked<2>(to, ':', clock % 60);
    if (seconds.rest != 0) {
        to = fraction(to, seconds.rest * nanoseconds_per_second / style_.ticks_per_second);
    }
    if (style_.zone) {
        return zone_offset(to, offset);
    }
    return style_.origin == Origin::offset ? std::fill_n(to, 1, 'Z') : to;
}

char* IsoTime::write_date(char* to, std::int64_t day) {
    if (day != day_) {
        const cctz::civil_day date = cctz::civil_day(1970, 1, 1) + day;
        char* end = date.year() >= 0 && date.year() <= 9999
                        ? digits<4>(date_.data(), date.year())
                        : fmt::format_to(date_.data(), FMT_COMPILE("{:+05}"), date.year());
        end = marked<2>(marked<2>(end, '-', date.month()), '-', date.day());
        date_size_ = end - date_.data();
        day_ = day;
    }
    std::memcpy(to, date_.data(), date_.size());
    return to + date_size_;
}

} // namespace windrow::io
