// Collects a column of times, from dates or from counts since 1970.
#include "src/io/text/column_parser.hpp"
#include "src/io/text/number_spelling.hpp"
#include "src/io/time/scanner.hpp"

namespace windrow::io {
namespace {

__extension__ using Wide = __int128;

// The years 1 to 9999.
constexpr Span calendar_seconds{-62'135'596'800, 253'402'300'800};

// `plain` times `scale`, without the rounding of a float. Digits below 1 are dropped, and anything
// huge becomes 10^25. Null unless `plain` is like -12.5 or 1.7e9.
std::optional<Wide> scaled(std::string_view plain, std::int64_t scale) {
    constexpr Wide huge = Wide{1'000'000'000'000'000} * 10'000'000'000;
    const bool negative = consume(plain, "-");
    Wide value = 0;
    std::int64_t exponent = 0;
    bool fraction = false;
    bool digits = false;
    for (; !plain.empty() && plain[0] != 'e'; plain.remove_prefix(1)) {
        if (plain[0] == '.' && !fraction) {
            fraction = true;
        } else if (!is_digit(plain[0])) {
            return std::nullopt;
        } else if (digits = true; value < huge) {
            value = 10 * value + (plain[0] - '0');
            exponent -= fraction ? 1 : 0;
        } else {
            exponent += fraction ? 0 : 1;
        }
    }
    int written = 0;
    if (!digits || (consume(plain, "e") && !parse_number(plain, written))) {
        return std::nullopt;
    }
    for (exponent += written; scale > 1; scale /= 10) {
        ++exponent;
    }
    for (; exponent > 0 && value != 0 && value < huge; --exponent) {
        value *= 10;
    }
    for (; exponent < 0 && value != 0; ++exponent) {
        value /= 10;
    }
    return negative ? -value : value;
}

class TimeParser final : public ColumnParser {
public:
    using ColumnParser::ColumnParser;

    void add(const ColumnCells& cells) override {
        const bool counts = origin_ == Origin::epoch;
        const bool iso = !counts && column_.role != Role::clock && !notation_.time_format &&
                         options_.missing.empty();
        for (std::int64_t row = 0; row < cells.rows; ++row, ++rows_) {
            if (iso && add_iso(cells[row].text)) {
                continue;
            }
            const std::string_view cell = cells[row].bare();
            const bool marked = !options_.missing.empty() && is_marked(cell, options_.missing, '.');
            if (!(marked ? add_missing(cell) : counts ? add_count(cell) : add_date(cell))) {
                return;
            }
        }
    }

private:
    // The usual case. Returns false for a cell that needs more care.
    [[gnu::flatten]] bool add_iso(std::string_view cell) {
        SpelledTime time;
        return cell.size() > iso_date_length &&
               (std::memcmp(cell.data(), date_.data(), iso_date_length) == 0 || turn_to(cell)) &&
               read_iso_clock(cell.substr(iso_date_length), time) &&
               time.has_offset == (origin_ == Origin::offset) &&
               (nanoseconds_per_tick_ == 1 || time.nanosecond == 0) &&
               store(Wide{midnight_ + time.second_of_day - time.offset} * per_second_ +
                     time.nanosecond);
    }

    // Makes the cell's date the present one, if it has any.
    [[gnu::noinline]] bool turn_to(std::string_view cell) {
        SpelledTime time;
        const auto midnight = read_iso_date(cell, time) ? time.seconds({}) : std::nullopt;
        if (midnight) {
            date_ = cell.substr(0, iso_date_length);
            midnight_ = *midnight;
        }
        return midnight.has_value();
    }

    bool add_date(std::string_view cell) {
        const std::optional<SpelledTime> time = time_in(cell, column_, options_);
        if (!time) {
            return is_missing(cell) ? add_missing(cell) : refuse(cell, why_no_time(cell));
        }
        const std::optional<DateOrder> order = notation_.date_order;
        const std::optional<std::int64_t> seconds =
            time->seconds(order.value_or(DateOrder::day_first));
        const bool year = time->unordered && time->seconds(DateOrder::year_first);
        if (time->unordered && !order &&
            (year || seconds != time->seconds(DateOrder::month_first))) {
            return refuse(cell,
                          year ? "does not tell the day from the month and the year; say "
                                 "--day-first, --month-first, --year-first or --time-format"
                               : "does not tell the day from the month; say --day-first, "
                                 "--month-first or --time-format",
                          true);
        }
        if (time->unordered && order && !seconds) {
            return refuse(cell, fmt::format("is not a date where the {} comes first; see "
                                            "--day-first, --month-first and --year-first",
                                            std::array{"day", "month", "year"}.at(
                                                static_cast<std::size_t>(*order))));
        }
        if (!seconds) {
            return refuse(cell, "is not a date in the calendar; check --time-format");
        }
        int ticks = time->nanosecond;
        if (nanoseconds_per_tick_ > 1 && ticks > 0) {
            if (ticks % nanoseconds_per_tick_ != 0) {
                return refuse(cell, "is finer than the column's resolution; say --time-unit ns");
            }
            ticks /= nanoseconds_per_tick_;
        }
        return (time->has_offset == (origin_ == Origin::offset) || mark_other_origin(cell)) &&
               (store(Wide{*seconds} * per_second_ + ticks) ||
                refuse_as_far(cell, "; say --time-unit us"));
    }

    std::string why_no_time(std::string_view cell) const {
        if (notation_.time_format) {
            return fmt::format("does not match --time-format '{}'", shown(*notation_.time_format));
        }
        if (double days = 0;
            parse_number(cell, days) && days > 20'000 && days < 80'000 && !notation_.time_unit) {
            return "is a number; if it is a spreadsheet's count of days, save the column as dates, "
                   "and if it counts from 1970, give --time-unit";
        }
        if (number_in(cell, 0)) {
            return notation_.time_unit
                       ? "is a number among dates"
                       : "is a number; say what it counts since 1970 with --time-unit "
                         "s, ms, us or ns, or give --time-format";
        }
        return column_.role == Role::clock
                   ? "is not a time of day in any known spelling; give --time-format"
               : spelled_clock(cell) ? "has no date; say --time DATE,TIME if another column has "
                                       "it, or give --time-format to count from 1970-01-01"
               : spelled_time(cell, true) ? "may have minutes or a fraction of an hour after its "
                                            "point; give --time-format, or --strict for a fraction"
               : options_.strict          ? "is not a time in ISO 8601; give --time-format"
                                 : "is not a time in any known spelling; give --time-format";
    }

    bool mark_other_origin(std::string_view cell) {
        if (!is_timed(column_.role)) {
            return refuse(cell, "and the column's first time differ in having an offset");
        }
        const bool usual = origin_ == Origin::offset;
        if (!result_.had_offset) {
            result_.had_offset = runtime::allocate(capacity_);
            std::fill_n(result_.had_offset.get(), capacity_, static_cast<std::byte>(usual));
        }
        result_.had_offset.get()[rows_] = static_cast<std::byte>(!usual);
        return true;
    }

    bool add_count(std::string_view cell) {
        const std::int64_t scale = per_second_ / notation_.time_unit.value_or(1);
        const char decimal = notation_.decimal;
        std::optional<Wide> ticks;
        if (std::int64_t whole = 0; parse_number(cell, whole)) {
            ticks = Wide{whole} * scale;
        } else if (decimal == '.') {
            ticks = scaled(cell, scale);
        }
        if (!ticks) {
            const std::string plain = spelled_number(cell, decimal != 0 ? decimal : '.').plain;
            if (decimal == 0 && plain != spelled_number(cell, ',').plain) {
                return refuse_for_decimal(cell);
            }
            ticks = scaled(plain, scale);
        }
        if (!ticks) {
            return is_missing(cell) ? add_missing(cell)
                                    : refuse(cell, "is not a number, as the first time was");
        }
        if (*ticks < Wide{calendar_seconds.lo} * per_second_ ||
            *ticks >= Wide{calendar_seconds.hi} * per_second_) {
            return refuse(cell, "lies outside the years 1 to 9999; is --time-unit right?");
        }
        return store(*ticks) || refuse_as_far(cell, "");
    }

    // False if they do not fit.
    bool store(Wide ticks) {
        constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
        result_.array.as<std::int64_t>()[rows_] = static_cast<std::int64_t>(ticks);
        return ticks > -most && ticks < most;
    }

    bool refuse_as_far(std::string_view cell, const char* remedy) {
        return refuse(cell, fmt::format("lies outside the years 1678 to 2261, which is all that "
                                        "nanoseconds reach{}",
                                        remedy));
    }

    bool add_missing(std::string_view cell) {
        if (is_timed(column_.role)) {
            return refuse(cell, "is a missing time, and every row needs one; for rows below the "
                                "table, say --footer N");
        }
        return set_missing();
    }

    Origin origin_ = notation_.type.time.origin;
    std::int64_t per_second_ = notation_.type.time.ticks_per_second;
    int nanoseconds_per_tick_ = static_cast<int>(nanoseconds_per_second / per_second_);
    std::string date_ = "1970-01-01T"; // which most rows share with the one before
    std::int64_t midnight_ = 0;
};

} // namespace

std::unique_ptr<ColumnParser> time_parser(const Request& column, const Layout& layout,
                                          std::int64_t capacity) {
    return std::make_unique<TimeParser>(column, layout, capacity);
}

} // namespace windrow::io
