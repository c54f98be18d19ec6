#include "src/api/arrow/import.hpp"

#include <charconv>
#include <cmath>

#include "src/core/decimal.hpp"
#include "src/plan/calendar.hpp"
#include "src/runtime/distinct_strings.hpp"

namespace windrow::api {
namespace {

bool has_nulls(const ArrowArray& array) {
    return array.null_count != 0 && array.n_buffers > 0 && array.buffers[0] != nullptr;
}

bool is_text(Storage storage) {
    return storage.kind == Storage::Kind::text || storage.kind == Storage::Kind::views;
}

// An array does not say what its type is, so this is all that can be checked.
void check_shape(const ArrowArray* array, Storage storage, std::int64_t rows,
                 const std::string& name) {
    using enum Storage::Kind;
    const std::int64_t buffers = storage.kind == nulls ? 0 : is_text(storage) ? 3 : 2;
    const bool sound =
        array != nullptr && array->offset >= 0 && array->length >= rows && array->n_children == 0 &&
        (storage.kind == views || storage.kind == nulls ? array->n_buffers >= buffers
                                                        : array->n_buffers == buffers) &&
        (array->n_buffers == 0 || array->buffers != nullptr) &&
        (buffers == 0 || array->length == 0 || array->buffers[1] != nullptr);
    if (!sound) {
        throw Failure(Cause::usage,
                      "the Arrow array of '{}' does not fit the plan's schema, or is too short",
                      name);
    }
}

double from_half(std::uint16_t bits) {
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    const double size = exponent == 31  ? (fraction == 0 ? INFINITY : NAN)
                        : exponent == 0 ? std::ldexp(fraction, -24)
                                        : std::ldexp(fraction + 1024, exponent - 25);
    return bits >> 15 != 0 ? -size : size;
}

// Some rows of an array, whose buffers need not be aligned.
class Cells {
public:
    Cells(const ArrowArray& array, Storage storage, Span rows)
        : array_(array), storage_(storage), first_(array.offset + rows.lo), rows_(rows.size()) {}

    // Without any change to the values.
    bool are(Type type) const {
        using enum Storage::Kind;
        return (storage_.kind == integers || storage_.kind == naturals ||
                storage_.kind == floats) &&
               std::cmp_equal(storage_.bytes, ops::size_of(type)) &&
               reinterpret_cast<std::uintptr_t>(array_.buffers[1]) % storage_.bytes == 0;
    }

    Array as_numbers(Type type, int scale, bool copies) const {
        const bool borrows = are(type) && !copies && rows_ > 0;
        Array to = borrows ? Array::borrow(type, at(0), nullptr) : Array::allocate(type, rows_);
        to.valid = validity();
        if (!borrows && rows_ > 0) {
            ops::visit(type,
                       [&]<class T>(T /*type*/) { convert(std::span(to.as<T>(), rows_), scale); });
        }
        return to;
    }

    Array as_text(const std::string& name) const {
        const auto strings = std::make_shared<DistinctStrings>();
        Array to = Array::allocate(Type::u32, rows_);
        const bool nulls = has_nulls(array_);
        for (std::int64_t row = 0; row < rows_; ++row) {
            const std::optional<std::string_view> text = nulls && !bit(0, row) ? "" : text_at(row);
            if (!text) {
                throw Failure(Cause::data,
                              "the Arrow array of '{}' has text that lies outside its buffers",
                              name);
            }
            to.as<std::uint32_t>()[row] = strings->insert(*text);
        }
        to.valid = validity();
        to.strings = strings;
        return to;
    }

private:
    const char* at(std::int64_t row) const {
        return static_cast<const char*>(array_.buffers[1]) + (first_ + row) * storage_.bytes;
    }
    template <class T> static T load(const char* from) {
        T value;
        std::memcpy(&value, from, sizeof value);
        return value;
    }
    bool bit(int buffer, std::int64_t row) const {
        const std::int64_t place = first_ + row;
        return (static_cast<const std::uint8_t*>(array_.buffers[buffer])[place / 8] >> place % 8 &
                1) != 0;
    }

    runtime::Bytes validity() const {
        if (!has_nulls(array_)) {
            return nullptr;
        }
        runtime::Bytes flags = runtime::allocate(rows_);
        for (std::int64_t row = 0; row < rows_; ++row) {
            flags.get()[row] = static_cast<std::byte>(bit(0, row));
        }
        return flags;
    }

    // The nearest double, which a division gives only if both its operands are exact.
    static double nearest(WideDecimal digits, int scale) {
        constexpr std::array powers{1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9};
        constexpr WideDecimal exact = WideDecimal{1} << 53;
        if (digits > -exact && digits < exact && scale >= 0 && scale < std::ssize(powers)) {
            return static_cast<double>(digits) / powers.at(scale);
        }
        const std::string text = fmt::format("{}e{}", digits, -scale);
        double value = 0;
        std::from_chars(text.data(), text.data() + text.size(), value);
        return value;
    }

    template <class To> void convert(std::span<To> to, int scale) const {
        const auto fill = [&](const auto& value_at) {
            for (std::int64_t row = 0; row < rows_; ++row) {
                to[row] = static_cast<To>(value_at(row)); // NOLINT(bugprone-signed-char-misuse)
            }
        };
        const auto from = [&]<class T>(T /*type*/) {
            fill([&](std::int64_t row) { return load<T>(at(row)); });
        };
        const int bytes = storage_.bytes;
        // NOLINTBEGIN(bugprone-branch-clone): it takes zeros of different types for the same
        switch (storage_.kind) {
        case Storage::Kind::bits:
            return fill([&](std::int64_t row) { return bit(1, row); });
        case Storage::Kind::integers:
            return bytes == 1   ? from(std::int8_t())
                   : bytes == 2 ? from(std::int16_t())
                   : bytes == 4 ? from(std::int32_t())
                                : from(std::int64_t());
        case Storage::Kind::naturals:
            return bytes == 1   ? from(std::uint8_t())
                   : bytes == 2 ? from(std::uint16_t())
                   : bytes == 4 ? from(std::uint32_t())
                                : from(std::uint64_t());
        case Storage::Kind::floats:
            return bytes == 2   ? fill([&](std::int64_t row) {
                return from_half(load<std::uint16_t>(at(row)));
            })
                   : bytes == 4 ? from(0.0F)
                                : from(0.0);
        case Storage::Kind::decimals:
            return fill([&](std::int64_t row) {
                const WideDecimal digits = bytes == 4   ? load<std::int32_t>(at(row))
                                           : bytes == 8 ? load<std::int64_t>(at(row))
                                                        : load<WideDecimal>(at(row));
                return std::is_integral_v<To> ? static_cast<To>(digits)
                                              : static_cast<To>(nearest(digits, scale));
            });
        default:
            std::ranges::fill(to, std::numeric_limits<To>::quiet_NaN());
        }
        // NOLINTEND(bugprone-branch-clone)
    }

    std::optional<std::string_view> text_at(std::int64_t row) const {
        if (storage_.kind == Storage::Kind::views) {
            return view_at(row);
        }
        const auto offset = [&](std::int64_t of) {
            return storage_.bytes == 4 ? load<std::int32_t>(at(of)) : load<std::int64_t>(at(of));
        };
        const Span bytes{offset(row), offset(row + 1)};
        const auto* const all = static_cast<const char*>(array_.buffers[2]);
        if (bytes.lo < 0 || bytes.size() < 0 || bytes.hi > offset(rows_) ||
            (all == nullptr && !bytes.empty())) {
            return std::nullopt;
        }
        return bytes.empty() ? "" : std::string_view(all + bytes.lo, bytes.size());
    }

    // A view is a length, and then either short text or its first bytes, a buffer and an offset.
    // The last buffer has the lengths of those.
    std::optional<std::string_view> view_at(std::int64_t row) const {
        constexpr std::int32_t most_inside = 12;
        const auto [length, start, buffer, offset] = load<std::array<std::int32_t, 4>>(at(row));
        if (length >= 0 && length <= most_inside) {
            return std::string_view(at(row) + sizeof length, length);
        }
        const auto* const lengths = static_cast<const char*>(array_.buffers[array_.n_buffers - 1]);
        if (length < 0 || offset < 0 || !Span{0, array_.n_buffers - 3}.holds(buffer) ||
            std::int64_t{offset} + length >
                load<std::int64_t>(lengths + buffer * sizeof(std::int64_t))) {
            return std::nullopt;
        }
        return std::string_view(static_cast<const char*>(array_.buffers[2 + buffer]) + offset,
                                length);
    }

    const ArrowArray& array_;
    Storage storage_;
    std::int64_t first_;
    std::int64_t rows_;
};

Array values_in(const ArrowArray& array, const ArrowColumn& of, Span rows, bool copies) {
    const Cells cells(array, of.values, rows);
    return is_text(of.values) ? cells.as_text(of.column.name)
                              : cells.as_numbers(of.column.type, of.scale, copies);
}

bool is_absent(const Array& array, std::int64_t row) {
    return array.valid && array.validity()[row] == 0;
}

// `entries` is the length of the dictionary.
Array looked_up(const Array& indices, std::int64_t rows, const Array& dictionary,
                std::int64_t entries, const std::string& name) {
    Array to = Array::allocate(dictionary.type, rows, indices.valid || dictionary.valid);
    to.strings = dictionary.strings;
    ops::visit(to.type, [&]<class T>(T /*type*/) {
        for (std::int64_t row = 0; row < rows; ++row) {
            const std::int64_t index = indices.as<std::int64_t>()[row];
            const bool null = is_absent(indices, row);
            if (!null && !Span{0, entries}.holds(index)) {
                throw Failure(Cause::data,
                              "the Arrow array of '{}' has the index {}, and a dictionary of {}",
                              name, index, entries);
            }
            to.as<T>()[row] = null ? 0 : dictionary.as<T>()[index];
            if (to.valid) {
                to.validity()[row] = null || is_absent(dictionary, index) ? 0 : 1;
            }
        }
    });
    return to;
}

// Times and durations in the query's unit, and wall times as instants.
Array as_ticks(const Array& stored, const ArrowColumn& of, Span rows) {
    const std::int64_t per_second = std::max<std::int64_t>(of.column.ticks_per_second, 1);
    const engine::Calendar calendar({per_second, of.wall_zone});
    Array to = Array::allocate(Type::i64, rows.size());
    to.valid = stored.valid;
    for (std::int64_t row = 0; row < rows.size(); ++row) {
        const auto refuse = [&](std::string_view why) {
            return Failure(Cause::data, "'{}' at row {} (from 0) is {}", of.column.name,
                           rows.lo + row, why);
        };
        std::int64_t& ticks = to.as<std::int64_t>()[row] = 0;
        if (is_absent(stored, row)) {
            continue;
        }
        if (__builtin_mul_overflow(stored.as<std::int64_t>()[row], of.factor, &ticks)) {
            throw refuse(
                "too far from 1970, or too long, for 64 bits in the finest unit of the input");
        }
        if (of.wall_zone && of.is_own_time && !of.dates) {
            const auto [earlier, later, skipped] =
                calendar.zone.instants_of(divide_down(ticks, per_second));
            if (skipped || earlier != later) {
                throw refuse(fmt::format("a time that clocks in {} {}; give the column a zone",
                                         calendar.zone.name(), skipped ? "skip" : "show twice"));
            }
        }
        ticks = engine::saturated(calendar.instant_of(ticks));
    }
    return to;
}

} // namespace

ImportedBatch::ImportedBatch(const windrow_plan& plan, const ArrowArray& batch, std::int64_t first,
                             bool copies, bool at)
    : plan_(plan), batch_(batch), first_(first), copies_(copies), at_(at) {
    const std::size_t children = plan.arrow->children.at(at ? 1 : 0);
    if (batch.release == nullptr || batch.length < 0 || batch.length >= ops::endless ||
        batch.offset < 0 || std::cmp_not_equal(batch.n_children, children) ||
        batch.children == nullptr || (batch.n_buffers > 0 && batch.buffers == nullptr)) {
        throw Failure(Cause::usage,
                      "the Arrow array is released, or is not a struct of the plan's {} columns",
                      children);
    }
    if (has_nulls(batch)) {
        throw Failure(Cause::usage,
                      "the Arrow struct has null rows; only its columns may have nulls");
    }
    for (const std::size_t input : plan.order_of(at)) {
        const ArrowColumn& of = plan.arrow->columns[input];
        const ArrowArray* const array = batch.children[of.child];
        check_shape(array, of.indices.value_or(of.values), batch.offset + batch.length,
                    of.column.name);
        if (of.indices) {
            check_shape(array->dictionary, of.values, 0, of.column.name);
            dictionaries_[input] =
                values_in(*array->dictionary, of, {0, array->dictionary->length}, false);
        }
    }
}

bool ImportedBatch::is_native() const {
    return std::ranges::all_of(plan_.order_of(at_), [&](std::size_t input) {
        const ArrowColumn& of = plan_.arrow->columns[input];
        return !of.indices && of.factor == 1 && !of.wall_zone && !has_nulls(child(of)) &&
               Cells(child(of), of.values, {}).are(of.column.type);
    });
}

Array ImportedBatch::read(std::size_t input, Span rows) const {
    const ArrowColumn& of = plan_.arrow->columns[input];
    const Span own{batch_.offset + rows.lo, batch_.offset + rows.hi};
    const Array array =
        of.indices ? looked_up(Cells(child(of), *of.indices, own).as_numbers(Type::i64, 0, false),
                               rows.size(), dictionaries_.at(input), child(of).dictionary->length,
                               of.column.name)
                   : values_in(child(of), of, own, copies_);
    return of.factor > 1 || of.wall_zone ? as_ticks(array, of, {first_ + rows.lo, first_ + rows.hi})
                                         : array;
}

Batch ImportedBatch::read(Span rows) const {
    Batch all{rows.size(), std::vector<Array>(plan_.inputs.size())};
    for (const std::size_t input : plan_.order_of(at_)) {
        if (!all.columns[input].values) {
            all.columns[input] = read(input, rows);
        }
    }
    return plan_.ordered(all, at_);
}

} // namespace windrow::api
