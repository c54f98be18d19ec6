#include "src/io/typed/stored_column.hpp"

#include <cmath>
#include <memory_resource>
#include <unordered_map>

#include <fmt/compile.h>

#include "src/io/time/iso_time.hpp"
#include "src/runtime/failure.hpp"

namespace windrow::io {
namespace {

template <class T>
std::optional<std::int64_t> ticks_of(T stored, TimeScale scale, std::int64_t ticks_per_second) {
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
Array scaled(const Array& stored, std::int64_t rows, TimeScale scale,
             std::int64_t ticks_per_second = 1) {
    if (stored.type == Type::i64 && scale.factor == 1 && scale.divisor == 1 && !scale.months) {
        return stored;
    }
    Array times = Array::allocate(Type::i64, rows);
    times.valid = stored.valid;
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

} // namespace

Spelling::Spelling(const Array& stored, std::int64_t rows, const std::optional<TimeStyle>& style)
    : digits_(stored.strings ? 0 : rows * IsoTime::longest) {
    cells.reserve(rows);
    IsoTime clock(style.value_or(TimeStyle{}));
    char* next = digits_.data();
    for (std::int64_t i = 0; i < rows; ++i) {
        if (!is_present(stored, i) || stored.strings) {
            cells.push_back({is_present(stored, i) ? text_at(stored, i) : "", true});
            continue;
        }
        const char* const start = next;
        next = style ? clock.write(next, stored.as<std::int64_t>()[i])
                     : ops::visit(stored.type, [&]<class T>(T /*type*/) {
                           return fmt::format_to(next, FMT_COMPILE("{}"), stored.as<T>()[i]);
                       });
        cells.push_back({{start, next}});
    }
}

StoredColumn::StoredColumn(StoredField field, Request request, const TextOptions& options)
    : field_(std::move(field)), stored_(field_.type.value()), request_(std::move(request)) {
    layout_.options = options;
    request_.notation.decimal = '.';
}

Wanted StoredColumn::wanted() const {
    return {request_.field, request_.notation.type.kind == Kind::arrow       ? Wanted::as_it_is
                            : field_.inexact && request_.role != Role::value ? Wanted::as_text
                                                                             : Wanted::decoded};
}

Array StoredColumn::convert(Array array, std::int64_t rows) const {
    const ColumnType& type = request_.notation.type;
    if (type.kind == Kind::arrow) {
        return array;
    }
    if (ops::is_float(array.type)) {
        array.valid = request_.role == Role::value ||
                              (type.kind == Kind::number && request_.role == Role::copy)
                          ? nullptr
                          : runtime::allocate(rows);
        ops::visit(array.type, [&]<class T>(T /*type*/) {
            std::transform(array.as<T>(), array.as<T>() + (array.valid ? rows : 0),
                           array.validity(), [](T x) { return !std::isnan(x); });
        });
    }
    if (is_timed(request_.role) && array.valid) {
        const std::uint8_t* const gap = std::find(array.validity(), array.validity() + rows, 0);
        if (gap != array.validity() + rows) {
            throw BadCell{gap - array.validity(), "the time is missing, and every row needs one"};
        }
        array.valid = nullptr;
    }
    if (stored_.kind == Kind::time) {
        array = scaled(array, rows, field_.scale, stored_.time.ticks_per_second);
    }
    if (type.kind == Kind::text) {
        return as_text(array, rows);
    }
    if (type.kind == Kind::time && stored_.kind != Kind::time) {
        return parsed_times(array, rows);
    }
    const std::int64_t factor = type.kind == Kind::time
                                    ? type.time.ticks_per_second / stored_.time.ticks_per_second
                                    : request_.notation.factor;
    return factor > 1 ? scaled(array, rows, {factor}) : array;
}

// In UTF-8, and for a key with each text once.
Array StoredColumn::as_text(const Array& stored, std::int64_t rows) const {
    const Spelling spelling(
        stored, rows, stored_.kind == Kind::time ? std::optional(stored_.time) : std::nullopt);
    const auto strings = std::make_shared<Strings>();
    const Array text{Type::u32, runtime::allocate(rows * sizeof(std::uint32_t)), stored.valid,
                     strings};
    std::optional<Converter> converter;
    if (field_.bytes && layout_.options.encoding) {
        converter.emplace(*layout_.options.encoding, "UTF-8");
    }
    std::pmr::monotonic_buffer_resource arena;
    std::pmr::unordered_map<std::string_view, std::uint32_t> keys(&arena);
    for (std::int64_t i = 0; i < rows; ++i) {
        const std::string_view cell = spelling.cells[i].text;
        if (request_.role == Role::key) {
            const auto [found, is_new] = keys.try_emplace(cell, strings->size());
            if (text.as<std::uint32_t>()[i] = found->second; !is_new) {
                continue;
            }
        }
        const std::optional<std::string> recoded = converter ? (*converter)(cell) : std::nullopt;
        if (converter ? !recoded : !is_utf8(cell)) {
            throw BadCell{i, fmt::format("'{}' {}", shown(cell),
                                         converter      ? "does not match --encoding"
                                         : field_.bytes ? not_utf8
                                                        : "is not Unicode")};
        }
        text.as<std::uint32_t>()[i] = strings->add(recoded ? std::string_view(*recoded) : cell);
    }
    return text;
}

// Numbers and text go by the rules for a text file.
Array StoredColumn::parsed_times(const Array& stored, std::int64_t rows) const {
    constexpr double safe_seconds = 9e9;
    const TimeStyle& style = request_.notation.type.time;
    const std::int64_t unit = request_.notation.time_unit.value_or(1);
    if (!stored.strings && !ops::is_float(stored.type) && style.origin == Origin::epoch &&
        ops::visit(stored.type, [&]<class T>(T /*type*/) {
            return std::all_of(stored.as<T>(), stored.as<T>() + rows, [=](T count) {
                return std::abs(static_cast<double>(count)) <
                       safe_seconds * static_cast<double>(unit);
            });
        })) { // the parser would only multiply them
        return scaled(stored, rows, {style.ticks_per_second / unit});
    }
    const auto parser = time_parser(request_, layout_, rows);
    constexpr std::int64_t step = 4096;
    for (std::int64_t first = 0; first < rows; first += step) {
        parser->add({Spelling(stored.from(first), std::min(step, rows - first)).cells, 1, 0});
        if (const std::optional<Refusal>& refusal = parser->result().refusal) {
            throw BadCell{refusal->row, refusal->why};
        }
    }
    return {Type::i64, parser->result().array.values, parser->result().had_offset};
}

Array StoredColumn::without_rows() const {
    const ColumnType& type = request_.notation.type;
    Array array = Array::allocate(type.type, 0);
    array.strings = type.kind == Kind::text ? std::make_shared<Strings>() : nullptr;
    return array;
}

} // namespace windrow::io
