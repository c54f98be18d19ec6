// Collects a column of times, from dates or from counts since 1970.
#include <bit>

#include "src/core/decimal.hpp"
#include "src/io/text/column_parser.hpp"
#include "src/io/time/scanner.hpp"

namespace windrow::io {
namespace {

__extension__ using Wide = __int128;

// The years 1 to 9999.
constexpr Span calendar_seconds{-62'135'596'800, 253'402'300'800};

class TimeParser final : public ColumnParser {
public:
    using ColumnParser::ColumnParser;

    void add(const ColumnCells& cells) override {
        const bool counts = origin_ == Origin::epoch;
        const bool iso = !counts && column_.role != Role::clock && !notation_.time_format &&
                         options_.missing.empty();
        for (std::int64_t row = 0; row < cells.rows; ++row, ++rows_) {
            const std::string_view cell = cells[row].bare();
            if (!((iso && add_iso(cell)) ||
                  (is_marked(cell, options_.missing, '.') ? add_missing(cell)
                   : counts                               ? add_count(cell)
                                                          : add_date(cell)))) {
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
        if (time->interval && column_.role == Role::copy) {
            return refuse(cell, no_copy);
        }
        const std::optional<DateOrder> order = notation_.date_order;
        const std::optional<std::int64_t> seconds =
            time->seconds(order.value_or(DateOrder::day_first));
        const bool year = time->unordered && !order && time->seconds(DateOrder::year_first);
        if (year ||
            (time->unordered && !order && seconds != time->seconds(DateOrder::month_first))) {
            return refuse(cell,
                          fmt::format("does not tell the day from the month{} --day-first, "
                                      "--month-first or --time-format",
                                      year ? " and the year; say --year-first," : "; say"),
                          true);
        }
        if (!seconds) {
            const char* const first =
                std::array{"day", "month", "year"}.at(std::size_t(order.value_or(DateOrder{})));
            return refuse(cell, !time->unordered || !order
                                    ? "is not a date in the calendar; check --time-format"
                                    : fmt::format("is not a date where the {} comes first; see "
                                                  "--day-first, --month-first and --year-first",
                                                  first));
        }
        if (time->nanosecond % nanoseconds_per_tick_ != 0) {
            return refuse(cell, "is finer than the column's resolution; say --time-unit ns");
        }
        return (time->has_offset == (origin_ == Origin::offset) || mark_other_origin(cell)) &&
               (store(Wide{*seconds} * per_second_ + time->nanosecond / nanoseconds_per_tick_) ||
                refuse_as_far(cell));
    }

    std::string why_no_time(std::string_view cell) const {
        if (notation_.time_format) {
            return fmt::format("does not match --time-format '{}'", shown(*notation_.time_format));
        }
        if (const std::optional<double> count = number_in(cell, 0)) {
            return notation_.time_unit ? "is a number among dates"
                   : *count > 20'000 && *count < 80'000
                       ? "is a number; if it is a spreadsheet's count of days, save the column as "
                         "dates, and if it counts from 1970, give --time-unit"
                       : "is a number; say what it counts since 1970 with --time-unit s, ms, us or "
                         "ns, or give --time-format";
        }
        if (column_.role != Role::clock && spelled_clock(cell)) {
            return "has no date; say --time DATE,TIME if another column has it, or give "
                   "--time-format to count from 1970-01-01";
        }
        return column_.role != Role::clock && spelled_time(cell, true)
                   ? "may have minutes or a fraction after its point; give --time-format, or "
                     "--strict for a fraction"
                   : fmt::format("is not a time in {}; give --time-format",
                                 options_.strict ? "ISO 8601" : "any known spelling");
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
        std::int64_t whole = 0;
        std::optional<Wide> ticks = parse_number(cell, whole)  ? Wide{whole} * scale
                                    : notation_.decimal == '.' ? scaled_decimal(cell, scale)
                                                               : std::nullopt;
        if (!ticks) {
            const std::optional<SpelledNumber> number = spelled(cell);
            if (!number) {
                return false;
            }
            ticks = scaled_decimal(number->unit.empty() ? number->plain : "", scale);
        }
        if (!ticks) {
            return is_missing(cell) ? add_missing(cell)
                                    : refuse(cell, "is not a number, as the first time was");
        }
        if (*ticks < Wide{calendar_seconds.lo} * per_second_ ||
            *ticks >= Wide{calendar_seconds.hi} * per_second_) {
            return refuse(cell, "lies outside the years 1 to 9999; is --time-unit right?");
        }
        return store(*ticks) || refuse_as_far(cell);
    }

    // False if they do not fit.
    bool store(Wide ticks) {
        constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
        result_.array.as<std::int64_t>()[rows_] = static_cast<std::int64_t>(ticks);
        return ticks > -most && ticks < most;
    }

    bool refuse_as_far(std::string_view cell) {
        return refuse(
            cell, "lies outside the years 1678 to 2261 that nanoseconds reach; see --time-unit");
    }

    bool add_missing(std::string_view cell) {
        return !is_timed(column_.role) ? set_missing()
                                       : refuse(cell, "is a missing time, and every row needs one; "
                                                      "for rows below the table, say --footer N");
    }

    Origin origin_ = notation_.type.time.origin;
    std::int64_t per_second_ = notation_.type.time.ticks_per_second;
    int nanoseconds_per_tick_ = static_cast<int>(nanoseconds_per_second / per_second_);
    std::string date_ = "1970-01-01T"; // which most rows share with the one before
    std::int64_t midnight_ = 0;
};

} // namespace

MakeParser& time_parser = make_parser<TimeParser>;

} // namespace windrow::io
