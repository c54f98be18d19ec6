#include "src/io/stored_column.hpp"

#include <cmath>
#include <memory_resource>
#include <unordered_map>

#include "src/io/cells.hpp"
#include "src/io/text.hpp"

namespace windrow::io {
namespace {

constexpr std::int64_t microseconds_per_second = 1'000'000;

// A zone that this machine does not know costs only the way that the times are shown.
std::optional<Zone> known_zone(const std::string& name) {
    try {
        return name.empty() || name == "UTC" ? std::nullopt : std::optional(Zone(name));
    } catch (const Failure&) {
        return std::nullopt;
    }
}

template <class T>
std::optional<std::int64_t> ticks_of(T stored, TimeScale scale, std::int64_t ticks_per_second) {
    std::int64_t ticks = 0;
    if constexpr (std::is_floating_point_v<T>) {
        const long double exact = static_cast<long double>(stored) * scale.factor;
        return std::abs(exact) < 0x1p63L - 1 ? std::optional(std::llround(exact)) : std::nullopt;
    } else if (__builtin_mul_overflow(stored, scale.factor, &ticks)) {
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

Array scaled(const Array& array, std::int64_t rows, TimeScale scale, const TimeStyle& style) {
    if (array.type == Type::i64 && scale.factor == 1 && scale.divisor == 1 && !scale.months) {
        return array;
    }
    Array times = Array::allocate(Type::i64, rows);
    times.valid = array.valid;
    ops::visit(array.type, [&]<class T>(T /*type*/) {
        for (std::int64_t i = 0; i < rows; ++i) {
            const T stored = is_present(array, i) ? array.as<T>()[i] : 0;
            const auto ticks = ticks_of(stored, scale, style.ticks_per_second);
            if (!ticks) {
                throw BadCell{i, {}, fmt::format("the time {} is too far from 1970", stored)};
            }
            times.as<std::int64_t>()[i] = *ticks;
        }
    });
    return times;
}

// Validity bytes that tell NaN from the other floats.
Array flagged(Array array, std::int64_t rows) {
    array.valid = runtime::allocate(rows);
    ops::visit(array.type, [&]<class T>(T /*type*/) {
        std::transform(array.as<T>(), array.as<T>() + rows, array.validity(),
                       [](T x) { return !std::isnan(x); });
    });
    return array;
}

Array with_distinct_strings(const Array& text, std::int64_t rows) {
    Array keys = Array::allocate(Type::u32, rows);
    keys.valid = text.valid;
    const auto distinct = std::make_shared<Strings>();
    std::pmr::monotonic_buffer_resource arena;
    std::pmr::unordered_map<std::string_view, std::uint32_t> positions(&arena);
    for (std::int64_t i = 0; i < rows; ++i) {
        std::uint32_t& position = keys.as<std::uint32_t>()[i] = 0;
        if (is_present(text, i)) {
            const auto [found, is_new] = positions.try_emplace(text_at(text, i), distinct->size());
            position = is_new ? distinct->add(found->first) : found->second;
        }
    }
    keys.strings = distinct;
    return keys;
}

} // namespace

StoredColumn::StoredColumn(StoredField field, Role role, const ReadOptions& options,
                           const std::string& file)
    : field_(std::move(field)), role_(role) {
    if (!field_.type || (role == Role::value && field_.type->kind != Kind::number) ||
        (role == Role::time && field_.type->kind == Kind::text)) {
        throw Failure(Cause::data, "{}, column '{}' cannot be {}: {}", file, shown(field_.name),
                      role == Role::value  ? "aggregated"
                      : role == Role::time ? "the time"
                      : role == Role::key  ? "a key"
                                           : "copied",
                      field_.description);
    }
    type_ = *field_.type;
    if (role == Role::key || role == Role::copy) {
        type_ = field_.inexact ? ColumnType{Kind::text, Type::u32} : type_;
        type_.time.zone = known_zone(field_.zone);
    } else if (role == Role::time && type_.kind == Kind::number) {
        if (!options.time_unit) {
            throw Failure(Cause::usage,
                          "the times in column '{}' of {} are numbers: give --time-unit s, ms, us "
                          "or ns",
                          shown(field_.name), file);
        }
        const std::int64_t ticks = std::max(*options.time_unit, microseconds_per_second);
        field_.scale = {ticks / *options.time_unit};
        type_ = {Kind::time, Type::i64, {ticks, Origin::epoch}};
    }
}

Array StoredColumn::in_role(const Array& array, std::int64_t rows, std::int64_t first_row) const {
    Array result = array;
    if (ops::is_float(array.type)) {
        result.valid = nullptr;
        result = role_ == Role::key || role_ == Role::time ? flagged(result, rows) : result;
    }
    try {
        if (role_ == Role::time && result.valid) {
            const std::uint8_t* const gap =
                std::find(result.validity(), result.validity() + rows, 0);
            if (gap != result.validity() + rows) {
                throw BadCell{gap - result.validity(), {}, "the time is missing"};
            }
            result.valid = nullptr;
        }
        if (type_.kind == Kind::time) {
            return scaled(result, rows, field_.scale, type_.time);
        }
    } catch (const BadCell& cell) {
        throw BadCell{first_row + cell.row, field_.name, cell.why};
    }
    return role_ == Role::key && type_.kind == Kind::text ? with_distinct_strings(result, rows)
                                                          : result;
}

Array StoredColumn::without_rows() const {
    Array array = Array::allocate(type_.type, 0);
    array.strings = type_.kind == Kind::text ? std::make_shared<Strings>() : nullptr;
    return array;
}

} // namespace windrow::io
