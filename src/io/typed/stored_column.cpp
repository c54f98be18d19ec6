#include "src/io/typed/stored_column.hpp"

#include <cmath>
#include <memory_resource>
#include <unordered_map>

#include "src/io/cells.hpp"
#include "src/io/files/encoding.hpp"

namespace windrow::io {
namespace {

// A zone that this machine does not know costs only the way that the times are shown.
std::optional<Zone> known_zone(const std::string& name) {
    try {
        return name.empty() || name == "UTC" ? std::nullopt : std::optional(Zone(name));
    } catch (const Failure&) {
        return std::nullopt;
    }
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

Array in_utf8(Array text) {
    const Strings& strings = *text.strings;
    std::uint32_t valid = 0;
    while (valid < strings.size() && is_utf8(strings[valid])) {
        ++valid;
    }
    if (valid < strings.size()) {
        const auto decoded = std::make_shared<Strings>();
        for (std::uint32_t i = 0; i < strings.size(); ++i) {
            decoded->add(as_utf8(strings[i]));
        }
        text.strings = decoded;
    }
    return text;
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
                           const std::string& file, const LookAhead& look)
    : field_(std::move(field)), role_(role) {
    if (!field_.type || (role == Role::value && field_.type->kind != Kind::number)) {
        throw Failure(Cause::data, "{}, column '{}' cannot be read: {}", file, shown(field_.name),
                      field_.description);
    }
    type_ = *field_.type;
    if (role == Role::key || role == Role::copy) {
        type_ = field_.inexact ? ColumnType{Kind::text, Type::u32} : type_;
        type_.time.zone = known_zone(field_.zone);
    } else if (role == Role::time && type_.kind != Kind::time) {
        type_ = {Kind::time, Type::i64, parsed_.emplace(options, look).style()};
    }
}

Array StoredColumn::in_role(const Array& array, std::int64_t rows) const {
    Array result = array.strings ? in_utf8(array) : array;
    if (ops::is_float(array.type)) {
        result.valid = nullptr;
        result = role_ == Role::key || role_ == Role::time ? flagged(result, rows) : result;
    }
    if (role_ == Role::time && result.valid) {
        const std::uint8_t* const gap = std::find(result.validity(), result.validity() + rows, 0);
        if (gap != result.validity() + rows) {
            throw BadCell{gap - result.validity(), "the time is missing, and every row needs one"};
        }
        result.valid = nullptr;
    }
    if (parsed_) {
        const ParsedColumn times = parsed_->parse(result, rows);
        return {Type::i64, times.array.values, times.had_offset};
    }
    if (type_.kind == Kind::time) {
        return scaled_times(result, rows, field_.scale, type_.time);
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
