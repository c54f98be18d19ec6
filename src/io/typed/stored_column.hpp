// Turns a decoded column of a Table into what its notation asks for.
#pragma once

#include <cmath>

#include <fmt/compile.h>

#include "src/io/text/column_parser.hpp"
#include "src/io/time/iso_time.hpp"
#include "src/io/typed/table.hpp"

namespace windrow::io {

// A column as the cells of a text file, whose `digits` the caller keeps. A float has those that it
// prints with, so 0.1 seconds are 100 milliseconds exactly. Times need their `style`.
inline std::vector<Cell> as_cells(const Array& stored, std::int64_t rows, std::vector<char>& digits,
                                  const std::optional<TimeStyle>& style = {}) {
    std::vector<Cell> cells;
    cells.reserve(rows);
    digits.resize(stored.strings ? 0 : rows * IsoTime::longest);
    IsoTime clock(style.value_or(TimeStyle{}));
    char* next = digits.data();
    for (std::int64_t i = 0; i < rows; ++i) {
        if (!is_present(stored, i) || stored.strings) {
            cells.push_back(
                {is_present(stored, i) ? text_at(stored, i) : "", false, is_present(stored, i)});
            continue;
        }
        const char* const start = next;
        next = style ? clock.write(next, stored.as<std::int64_t>()[i])
                     : ops::visit(stored.type, [&]<class T>(T /*type*/) {
                           return fmt::format_to(next, FMT_COMPILE("{}"), stored.as<T>()[i]);
                       });
        cells.push_back({{start, next}});
    }
    return cells;
}

class StoredColumn {
public:
    // The field has a type.
    StoredColumn(StoredField field, Request request, const TextOptions& options)
        : field_(std::move(field)), stored_(field_.evidence.stored.value()),
          request_(std::move(request)) {
        layout_.options = options;
        layout_.options.missing.resize(is_timed(request_.role) ? options.missing.size() : 0);
        request_.notation.decimal = '.';
    }

    const std::string& name() const { return field_.name; }
    Role role() const { return request_.role; }

    // Thread-safe. Throws BadCell. As a time has no gaps, its `valid` is Delivery::had_offset.
    Array convert(Array array, std::int64_t rows) const {
        const ColumnType& type = request_.notation.type;
        if (type.kind == Kind::arrow) {
            return array;
        }
        if (ops::is_float(array.type)) {
            const bool stays_float = request_.role == Role::value ||
                                     (request_.role == Role::copy && type.kind == Kind::number);
            array.valid = stays_float ? nullptr : runtime::allocate(rows);
            ops::visit(array.type, [&]<class T>(T /*type*/) {
                std::transform(array.as<T>(), array.as<T>() + (array.valid ? rows : 0),
                               array.validity(), [](T x) { return !std::isnan(x); });
            });
        }
        if (is_timed(request_.role) && array.valid) {
            const std::uint8_t* const gap = std::find(array.validity(), array.validity() + rows, 0);
            if (gap != array.validity() + rows) {
                throw BadCell{gap - array.validity(),
                              "the time is missing, and every row needs one"};
            }
            array.valid = nullptr;
        }
        if (stored_.kind == Kind::time) {
            array = scaled(array, rows, field_.scale, stored_.time.ticks_per_second);
        }
        if (array.strings && field_.bytes && layout_.options.encoding) {
            array = recoded(array);
        }
        const std::int64_t unit = request_.notation.time_unit.value_or(1);
        if (type.time.origin == Origin::epoch && are_near_counts(array, rows, unit)) {
            return scaled(array, rows, {type.time.ticks_per_second / unit});
        }
        if (type.kind == Kind::text && are_shared_words(array, rows)) {
            return array;
        }
        if (type.kind == Kind::text || type.kind != stored_.kind) {
            return parsed(array, rows);
        }
        const std::int64_t factor = type.kind == Kind::time
                                        ? type.time.ticks_per_second / stored_.time.ticks_per_second
                                        : request_.notation.factor;
        return factor > 1 ? scaled(array, rows, {factor}) : array;
    }

    // Appends every cell in those rows that convert() refuses.
    void find_flaws(const Array& array, Span rows, std::vector<BadCell>& flaws) const {
        constexpr std::int64_t step = 256; // each flaw costs a look at so many
        for (std::vector<Span> open{rows}; !open.empty();) {
            const Span part = open.back().overlap({open.back().lo, open.back().lo + step});
            open.back().lo = part.hi;
            open.resize(open.size() - (open.back().empty() ? 1 : 0));
            try {
                part.empty() ? Array{} : convert(array.from(part.lo), part.size());
            } catch (const BadCell& cell) {
                const std::int64_t row = part.lo + cell.row;
                flaws.push_back({row, cell.why, name(), is_timed(role())});
                open.insert(open.end(), {{row + 1, part.hi}, {part.lo, row}});
            }
        }
    }

private:
    template <class T>
    static std::optional<std::int64_t> ticks_of(T stored, TimeScale scale,
                                                std::int64_t ticks_per_second) {
        std::int64_t ticks = 0;
        if (__builtin_mul_overflow(stored, scale.factor, &ticks) ||
            (scale.months && std::abs(ticks / (1 << 30)) > 0)) {
            return std::nullopt;
        }
        if (scale.months) {
            const cctz::civil_second start(cctz::civil_month() + ticks);
            return ticks_of(start - cctz::civil_second(), {ticks_per_second}, ticks_per_second);
        }
        return scale.divisor == 1 ? ticks : divide_down(ticks, scale.divisor);
    }

    // Of integers that count times or durations.
    static Array scaled(const Array& stored, std::int64_t rows, TimeScale scale,
                        std::int64_t ticks_per_second = 1) {
        if (stored.type == Type::i64 && scale.factor == 1 && scale.divisor == 1 && !scale.months) {
            return stored;
        }
        Array times = Array::allocate(Type::i64, rows);
        times.valid = stored.valid;
        if (stored.type == Type::i64 && !stored.valid && scale.divisor == 1 && !scale.months) {
            bool overflow = false;
            std::transform(stored.as<std::int64_t>(), stored.as<std::int64_t>() + rows,
                           times.as<std::int64_t>(),
                           [&, factor = scale.factor](std::int64_t count) {
                               overflow |= __builtin_mul_overflow(count, factor, &count);
                               return count;
                           });
            if (!overflow) {
                return times;
            }
        }
        ops::visit(stored.type, [&]<class T>(T /*type*/) {
            if constexpr (std::is_integral_v<T>) {
                for (std::int64_t i = 0; i < rows; ++i) {
                    const T count = is_present(stored, i) ? stored.as<T>()[i] : 0;
                    const auto ticks = ticks_of(count, scale, ticks_per_second);
                    if (!ticks) {
                        throw BadCell{i, fmt::format("{} is too far from 1970, or too long, for 64 "
                                                     "bits in the finest unit of the input",
                                                     count)};
                    }
                    times.as<std::int64_t>()[i] = *ticks;
                }
            }
        });
        return times;
    }

    // True for text that the parser would only copy.
    static bool are_shared_words(const Array& stored, std::int64_t rows) {
        bool valid = stored.strings && stored.strings->size() < rows;
        for (std::uint32_t i = 0; valid && i < stored.strings->size(); ++i) {
            valid = is_utf8((*stored.strings)[i]);
        }
        return valid;
    }

    // True for integers that the parser of times would only multiply.
    static bool are_near_counts(const Array& stored, std::int64_t rows, std::int64_t per_second) {
        const double limit = 9e9 * static_cast<double>(per_second);
        return !stored.strings && !ops::is_float(stored.type) &&
               ops::visit(stored.type, [&]<class T>(T /*type*/) {
                   return std::all_of(stored.as<T>(), stored.as<T>() + rows, [=](T count) {
                       return std::abs(static_cast<double>(count)) < limit;
                   });
               });
    }

    Array recoded(Array bytes) const {
        Converter converter(layout_.options.encoding.value_or(""), "UTF-8");
        const auto strings = std::make_shared<Strings>();
        for (std::uint32_t i = 0; i < bytes.strings->size(); ++i) {
            strings->add(converter((*bytes.strings)[i]).value_or("\xff"));
        }
        bytes.strings = strings;
        return bytes;
    }

    // By the rules for a text file.
    Array parsed(const Array& stored, std::int64_t rows) const {
        constexpr std::int64_t step = 4096;
        const auto parser = column_parser(request_, layout_, rows);
        const auto style = stored_.kind == Kind::time ? std::optional(stored_.time) : std::nullopt;
        std::vector<char> digits;
        for (std::int64_t first = 0; first < rows; first += step) {
            parser->add(
                {as_cells(stored.from(first), std::min(step, rows - first), digits, style), 1, 0});
            if (const std::optional<Refusal>& refusal = parser->result().refusal) {
                throw BadCell{refusal->row, refusal->why};
            }
        }
        Array result = parser->result().array;
        result.valid = is_timed(request_.role) ? parser->result().had_offset : result.valid;
        return result;
    }

    StoredField field_;
    ColumnType stored_;
    Request request_;
    Layout layout_; // for the parsers, which need only its options
};

} // namespace windrow::io
