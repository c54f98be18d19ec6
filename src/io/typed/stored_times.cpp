#include "src/io/typed/stored_times.hpp"

#include <fmt/compile.h>

#include "src/io/cells.hpp"
#include "src/io/text/column_plans.hpp"
#include "src/io/time/spelling.hpp"

namespace windrow::io {
namespace {

template <class T>
std::optional<std::int64_t> ticks_of(T stored, TimeScale scale, std::int64_t ticks_per_second) {
    std::int64_t ticks = 0;
    if (__builtin_mul_overflow(stored, scale.factor, &ticks)) {
        return std::nullopt;
    }
    if (scale.months) {
        if (ticks < -(1 << 30) || ticks > 1 << 30) {
            return std::nullopt;
        }
        const cctz::civil_second start(cctz::civil_month() + ticks);
        return ticks_of(start - cctz::civil_second(), {ticks_per_second}, ticks_per_second);
    }
    return scale.divisor == 1 ? ticks : divide_down(ticks, scale.divisor);
}

// A column as the cells of a text file. A float has the digits that it prints with, so 0.1 seconds
// are 100 milliseconds exactly.
class Spelling {
public:
    Spelling(const Array& stored, std::int64_t rows) {
        cells_.reserve(rows);
        digits_.resize(stored.strings ? 0 : rows * longest_number);
        char* next = digits_.data();
        for (std::int64_t i = 0; i < rows; ++i) {
            if (!is_present(stored, i) || stored.strings) {
                cells_.push_back({is_present(stored, i) ? trimmed(text_at(stored, i)) : ""});
                continue;
            }
            const char* const start = next;
            next = ops::visit(stored.type, [&]<class T>(T /*type*/) {
                return fmt::format_to(next, FMT_COMPILE("{}"), stored.as<T>()[i]);
            });
            cells_.push_back({{start, next}});
        }
    }

    ColumnCells cells() const { return {cells_, 1, 0}; }

private:
    std::vector<char> digits_;
    std::vector<Cell> cells_;
};

bool allows_either_order(const ColumnCells& cells) {
    for (std::int64_t row = 0; row < cells.rows; ++row) {
        if (spelled_time(cells.bare(row)).value_or(SpelledTime{}).either_order) {
            return true;
        }
    }
    return false;
}

} // namespace

Array scaled_times(const Array& stored, std::int64_t rows, TimeScale scale,
                   const TimeStyle& style) {
    if (stored.type == Type::i64 && scale.factor == 1 && scale.divisor == 1 && !scale.months) {
        return stored;
    }
    Array times = Array::allocate(Type::i64, rows);
    times.valid = stored.valid;
    ops::visit(stored.type, [&]<class T>(T /*type*/) {
        if constexpr (std::is_integral_v<T>) {
            for (std::int64_t i = 0; i < rows; ++i) {
                const T count = is_present(stored, i) ? stored.as<T>()[i] : 0;
                const auto ticks = ticks_of(count, scale, style.ticks_per_second);
                if (!ticks) {
                    throw BadCell{i, fmt::format("the time {} is too far from 1970", count)};
                }
                times.as<std::int64_t>()[i] = *ticks;
            }
        }
    });
    return times;
}

ParsedTimes::ParsedTimes(const ReadOptions& options, const LookAhead& look)
    : options_(options.text), plan_{0, ColumnPlan::Form::time, Role::time} {
    if (options_.time_format) {
        check_time_format(*options_.time_format);
    }
    plan_.time_unit = options.time_unit;
    bool sampled = false;
    bool in_doubt = false; // about the order of day and month
    DateOrderEvidence order;
    look([&](const Batch& batch) {
        const Array& stored = batch.columns[0];
        if (!sampled && batch.rows > 0) {
            const Spelling sample(stored, std::min(batch.rows, Table::glance_rows));
            plan_.time = time_style(sample.cells(), options_, options.time_unit);
            in_doubt = stored.strings && !options_.day_first && !options_.time_format &&
                       allows_either_order(sample.cells());
            sampled = true;
        }
        for (std::int64_t i = 0; in_doubt && i < batch.rows; ++i) {
            order.see(is_present(stored, i) ? trimmed(text_at(stored, i)) : "");
            in_doubt = !order.day_first().has_value();
        }
        return !sampled || in_doubt;
    });
    std::optional<bool> day_first = options_.day_first ? options_.day_first : order.day_first();
    plan_.convention = {'.', !day_first && order.suggests_day_first() ? true : day_first};
}

// True for integers that the parser would only multiply.
bool ParsedTimes::can_scale(const Array& stored, std::int64_t rows) const {
    if (stored.strings || ops::is_float(stored.type) || plan_.time.origin != Origin::epoch) {
        return false;
    }
    constexpr double safe_seconds = 9e9;
    const double limit = safe_seconds * static_cast<double>(plan_.time_unit.value_or(1));
    return ops::visit(stored.type, [&]<class T>(T /*type*/) {
        return std::all_of(stored.as<T>(), stored.as<T>() + rows,
                           [=](T count) { return std::abs(static_cast<double>(count)) < limit; });
    });
}

ParsedColumn ParsedTimes::parse(const Array& stored, std::int64_t rows) const {
    if (can_scale(stored, rows)) {
        const TimeScale scale{style().ticks_per_second / plan_.time_unit.value_or(1)};
        return {scaled_times(stored, rows, scale, style())};
    }
    const auto parser = time_parser(plan_, options_, rows);
    constexpr std::int64_t step = 4096;
    for (std::int64_t first = 0; first < rows; first += step) {
        parser->add(Spelling(stored.from(first), std::min(step, rows - first)).cells());
        if (const std::optional<Refusal>& refusal = parser->result().refusal) {
            throw BadCell{refusal->row, refusal->why};
        }
    }
    return parser->result();
}

} // namespace windrow::io
