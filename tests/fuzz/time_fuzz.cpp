// Any text is a time or is not, with or without a format; and the calendar agrees with timegm.
//
// Instrument: src/io/time/spelling.cpp src/io/time/pattern.cpp src/io/text/time_parser.cpp
// Instrument: src/io/text/number_spelling.cpp
#include <ctime>

#include "src/io/text/column_parser.hpp"
#include "src/io/time/spelling.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace windrow::fuzzing {
namespace {

using namespace io;

void check(const std::optional<SpelledTime>& time) {
    if (!time) {
        return;
    }
    require(time->second_of_day >= 0 && time->second_of_day <= 86400, "the clock is in the day");
    require(time->nanosecond >= 0 && time->nanosecond < 1'000'000'000, "a fraction is below 1");
    std::tm parts{};
    parts.tm_year = time->year - 1900;
    parts.tm_mon = time->month - 1;
    parts.tm_mday = time->day;
    const std::int64_t midnight = timegm(&parts);
    const bool exists = parts.tm_mon == time->month - 1 && parts.tm_mday == time->day;
    require(
        time->seconds(DateOrder::month_first) ==
            (exists ? std::optional(midnight + time->second_of_day - time->offset) : std::nullopt),
        "the date is that of timegm");
}

void fuzz(std::string_view text) {
    const std::string_view cell = text.substr(0, text.find('\n'));
    check(spelled_time(cell));
    check(spelled_time(cell, true));
    check(spelled_clock(cell));
    if (cell.size() < text.size()) {
        const std::string format(text.substr(cell.size() + 1));
        try {
            check_time_format(format);
            check(formatted_time(cell, format));
            split_time_format(format);
        } catch (const Failure& failure) {
            require(failure.cause() == Cause::usage, "a bad format is bad usage");
        }
    }
    const std::vector<Cell> cells{{cell}};
    const Layout layout;
    for (const Origin origin : {Origin::wall, Origin::epoch}) {
        Request column{0, Role::time};
        column.notation.decimal = "\0.,"[text.size() % 3];
        column.notation.type = {
            Kind::time,
            Type::i64,
            {text.size() % 2 == 0 ? 1'000'000 : nanoseconds_per_second, origin}};
        column.notation.time_unit = 1000;
        time_parser(column, layout, 1)->add({cells, 1, 0});
    }
}

} // namespace
} // namespace windrow::fuzzing

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    windrow::fuzzing::fuzz({reinterpret_cast<const char*>(data), size});
    return 0;
}
