// From Arrow's types and arrays to ours.
#include <charconv>
#include <cmath>
#include <cstring>
#include <numeric>

#include <arrow/array/array_binary.h>
#include <arrow/array/array_dict.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>
#include <arrow/extension_type.h>
#include <arrow/scalar.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/key_value_metadata.h>
#include <nlohmann/json.hpp>

#include "src/io/arrow/module/parts.hpp"
#include "src/io/strings.hpp"

namespace windrow::io {
namespace {

using Id = arrow::Type;
using ArrowArray = std::shared_ptr<arrow::Array>;
using DataType = std::shared_ptr<arrow::DataType>;

constexpr std::int64_t microseconds_per_second = 1'000'000;

std::string printable(std::string_view text) {
    std::string line(trimmed(text.substr(0, std::min<std::size_t>(text.find('\n'), 300))));
    std::replace_if(
        line.begin(), line.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
    return line;
}

// What the values are, under any dictionary or extension.
DataType plain(const DataType& type) {
    if (type->id() == Id::DICTIONARY) {
        return plain(static_cast<const arrow::DictionaryType&>(*type).value_type());
    }
    if (type->id() == Id::EXTENSION) {
        return plain(static_cast<const arrow::ExtensionType&>(*type).storage_type());
    }
    return type;
}

// Null for what can only be text.
std::optional<Type> element_type(const arrow::DataType& type) {
    if (arrow::is_decimal(type.id())) {
        const auto& decimal = static_cast<const arrow::DecimalType&>(type);
        return decimal.scale() == 0 && decimal.precision() <= 18 ? Type::i64 : Type::f64;
    }
    switch (type.id()) {
    case Id::BOOL:
    case Id::INT8:
    case Id::INT16:
    case Id::INT32:
    case Id::DATE32:
        return Type::i32;
    case Id::UINT8:
    case Id::UINT16:
    case Id::UINT32:
        return Type::u32;
    case Id::INT64:
    case Id::DURATION:
    case Id::TIMESTAMP:
    case Id::DATE64:
        return Type::i64;
    case Id::UINT64:
        return Type::u64;
    case Id::HALF_FLOAT:
    case Id::FLOAT:
        return Type::f32;
    case Id::DOUBLE:
    case Id::NA:
        return Type::f64;
    default:
        return std::nullopt;
    }
}

StoredField stored_field(const std::shared_ptr<arrow::Field>& field) {
    const DataType type = plain(field->type());
    const Id::type id = type->id();
    const std::optional<Type> element = element_type(*type);
    StoredField stored{field->name(), "its type is " + printable(type->ToString()), {}, true};
    ColumnType& own = stored.type.emplace();
    own.kind = element ? Kind::number : Kind::text;
    own.type = element.value_or(Type::u32);
    own.arrow = {field->type()->ToString(), field};
    stored.inexact = arrow::is_decimal(id) && element == Type::f64 &&
                     static_cast<const arrow::DecimalType&>(*type).precision() > 15;
    stored.bytes = !arrow::is_string(id) && id != Id::STRING_VIEW && !arrow::is_nested(id);
    constexpr std::array<std::int64_t, 4> nanoseconds{nanoseconds_per_second, 1'000'000, 1000,
                                                      1}; // by arrow::TimeUnit
    if (id == Id::DURATION) {
        stored.duration_unit =
            nanoseconds.at(static_cast<const arrow::DurationType&>(*type).unit());
    } else if (id == Id::TIMESTAMP) {
        const auto& timestamp = static_cast<const arrow::TimestampType&>(*type);
        const std::int64_t tick = nanoseconds.at(timestamp.unit());
        stored.scale.factor = std::max<std::int64_t>(tick / 1000, 1);
        stored.zone = timestamp.timezone();
        own.time.ticks_per_second = tick == 1 ? nanoseconds_per_second : microseconds_per_second;
        own.time.origin = stored.zone.empty() ? Origin::wall : Origin::offset;
    } else if (id == Id::DATE32 || id == Id::DATE64) {
        stored.scale.factor = id == Id::DATE64 ? 1000 : seconds_per_day * microseconds_per_second;
        own.time = {microseconds_per_second, Origin::wall, {}, true};
    }
    if (own.time.dates || id == Id::TIMESTAMP) {
        own.kind = Kind::time;
        own.type = Type::i64;
    }
    return stored;
}

Array kept_column(const ArrowArray& from) {
    const auto kept = std::make_shared<KeptArray>();
    kept->array = from;
    kept->size = arrow::util::ReferencedBufferSize(*from).ValueOr(16 * from->length());
    const Array positions{Type::u32, host_bytes(from->length() * sizeof(std::uint32_t)), nullptr,
                          kept};
    std::iota(positions.as<std::uint32_t>(), positions.as<std::uint32_t>() + from->length(), 0);
    return positions;
}

ArrowArray cast(const ArrowArray& array, const DataType& type) {
    arrow::compute::ExecContext context(arrow_pool());
    return checked(
        arrow::compute::Cast(*array, type, arrow::compute::CastOptions::Safe(), &context));
}

ArrowArray storage(const ArrowArray& array) {
    return array->type_id() == Id::EXTENSION
               ? storage(static_cast<const arrow::ExtensionArray&>(*array).storage())
               : array;
}

std::string cell_text(const arrow::Array& array, std::int64_t row) {
    return checked(array.GetScalar(row))->ToString();
}

// Null if it needs more than 64 bits.
std::optional<std::int64_t> unscaled(std::string_view bytes) {
    std::int64_t value = (bytes.back() & 0x80) != 0 ? -1 : 0;
    const std::string_view rest = bytes.substr(std::min(bytes.size(), sizeof value));
    const bool negative = value < 0;
    std::memcpy(&value, bytes.data(), bytes.size() - rest.size());
    const bool fits = (value < 0) == negative &&
                      rest.find_first_not_of(negative ? '\xff' : '\0') == std::string_view::npos;
    return fits ? std::optional(value) : std::nullopt;
}

// Rounds correctly, as the same digits in a CSV file do. Arrow's own conversion does not.
void decode_decimals(const arrow::FixedSizeBinaryArray& from, const Array& to) {
    const int scale = static_cast<const arrow::DecimalType&>(*from.type()).scale();
    const bool exact_power = scale >= 0 && scale <= 22;
    double power = 1;
    for (int i = 0; exact_power && i < scale; ++i) {
        power *= 10;
    }
    for (std::int64_t i = 0; i < from.length(); ++i) {
        const auto digits = from.IsNull(i) ? 0 : unscaled(from.GetView(i));
        if (to.type == Type::i64) {
            check(digits ? arrow::Status() : arrow::Status::Invalid("a decimal is too long"));
            to.as<std::int64_t>()[i] = digits.value_or(0);
        } else if (digits && exact_power && std::abs(static_cast<double>(*digits)) < 0x1p53) {
            to.as<double>()[i] = static_cast<double>(*digits) / power;
        } else {
            const std::string text = cell_text(from, i);
            to.as<double>()[i] = NAN;
            std::from_chars(text.data(), text.data() + text.size(), to.as<double>()[i]);
        }
    }
}

void decode_numbers(ArrowArray from, const Array& to) {
    const std::int64_t size = ops::size_of(to.type);
    if (arrow::is_decimal(from->type_id())) {
        decode_decimals(static_cast<const arrow::FixedSizeBinaryArray&>(*from), to);
    } else if (from->type_id() != Id::NA && from->length() > 0) {
        if (from->type()->bit_width() != 8 * size) {
            from = cast(from, to.type == Type::f32 ? arrow::float32() : arrow::int32());
        }
        std::memcpy(to.values.get(), from->data()->buffers[1]->data() + from->offset() * size,
                    from->length() * size);
    }
    ops::visit(to.type, [&]<class T>(T /*type*/) {
        for (std::int64_t i = 0; to.valid && i < from->length(); ++i) {
            to.as<T>()[i] =
                to.validity()[i] != 0 ? to.as<T>()[i] : std::numeric_limits<T>::quiet_NaN();
        }
    });
}

std::string uuid_text(std::string_view bytes) {
    std::string text;
    for (std::size_t i = 0; i < bytes.size(); ++i) {
        text += i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "";
        text += fmt::format("{:02x}", static_cast<unsigned char>(bytes[i]));
    }
    return text;
}

std::uint32_t add_text(Strings& strings, const arrow::Array& from, std::int64_t row) {
    if (!is_bytes(from.type_id())) {
        return strings.add(cell_text(from, row));
    }
    const std::string_view bytes = bytes_at(from, row);
    return from.type_id() == Id::FIXED_SIZE_BINARY && bytes.size() == 16
               ? strings.add(uuid_text(bytes))
               : strings.add(bytes);
}

// Looks up a dictionary itself, as Arrow cannot for the string views that Polars writes.
Array text_column(const ArrowArray& from) {
    const std::int64_t rows = from->length();
    const auto* const codes = from->type_id() == Id::DICTIONARY
                                  ? static_cast<const arrow::DictionaryArray*>(from.get())
                                  : nullptr;
    if (codes != nullptr) {
        check(codes->indices()->ValidateFull());
    }
    const ArrowArray values = codes != nullptr ? storage(codes->dictionary()) : from;
    const auto strings = std::make_shared<Strings>();
    Array text{Type::u32, host_bytes(rows * sizeof(std::uint32_t)), host_bytes(rows), strings};
    for (std::int64_t i = 0; i < rows; ++i) {
        bool present = codes == nullptr || codes->indices()->IsValid(i);
        const std::int64_t at = codes != nullptr && present ? codes->GetValueIndex(i) : i;
        if (present && (at < 0 || at >= values->length())) {
            throw std::runtime_error("an index lies outside its dictionary");
        }
        present = present && values->IsValid(at);
        text.validity()[i] = present ? 1 : 0;
        text.as<std::uint32_t>()[i] = present ? add_text(*strings, *values, at) : strings->add("");
    }
    return text;
}

Array number_column(ArrowArray from, Type type) {
    if (from->type_id() == Id::DICTIONARY) {
        from = storage(cast(from, static_cast<arrow::DictionaryType&>(*from->type()).value_type()));
    }
    Array array{type, host_bytes(from->length() * ops::size_of(type)), nullptr};
    if (from->null_count() > 0) {
        array.valid = host_bytes(from->length());
        for (std::int64_t i = 0; i < from->length(); ++i) {
            array.validity()[i] = from->IsValid(i) ? 1 : 0;
        }
    }
    decode_numbers(from, array);
    return array;
}

} // namespace

std::string_view bytes_at(const arrow::Array& array, std::int64_t row) {
    const Id::type id = array.type_id();
    return arrow::is_binary_like(id) ? static_cast<const arrow::BinaryArray&>(array).GetView(row)
           : arrow::is_large_binary_like(id)
               ? static_cast<const arrow::LargeBinaryArray&>(array).GetView(row)
           : arrow::is_binary_view_like(id)
               ? static_cast<const arrow::BinaryViewArray&>(array).GetView(row)
               : static_cast<const arrow::FixedSizeBinaryArray&>(array).GetView(row);
}

Failure unreadable(const ArrowInput& input, std::string_view why) {
    return {Cause::data, "{} is damaged, or is no {} that windrow can read: {}", input.name,
            input.container == Container::parquet ? "Parquet file" : "Arrow file", printable(why)};
}

std::vector<StoredField> stored_fields(const arrow::Schema& schema) {
    std::vector<StoredField> fields;
    const auto pandas = nlohmann::json::parse(
        schema.metadata() ? schema.metadata()->Get("pandas").ValueOr("") : "", nullptr, false);
    const auto index =
        pandas.contains("index_columns") ? pandas["index_columns"] : nlohmann::json::array();
    for (const auto& field : schema.fields()) {
        const bool is_index = field->name().starts_with("__index_level_") ||
                              std::find(index.begin(), index.end(), field->name()) != index.end();
        fields.emplace_back(stored_field(field)).aside = is_index ? "it is pandas' index" : "";
    }
    return fields;
}

Projection::Projection(std::vector<Wanted> wanted) : wanted_(std::move(wanted)) {
    for (const Wanted& column : wanted_) {
        fields_.push_back(static_cast<int>(column.field));
    }
    std::sort(fields_.begin(), fields_.end());
    fields_.erase(std::unique(fields_.begin(), fields_.end()), fields_.end());
}

Batch Projection::decode(const arrow::RecordBatch& batch) const {
    Batch decoded{batch.num_rows(), {}};
    for (const Wanted& column : wanted_) {
        const auto found = std::lower_bound(fields_.begin(), fields_.end(), int(column.field));
        const ArrowArray& array = batch.columns().at(found - fields_.begin());
        const std::optional<Type> type = element_type(*plain(array->type()));
        decoded.columns.push_back(column.form == Wanted::as_it_is ? kept_column(array)
                                  : type && column.form == Wanted::decoded
                                      ? number_column(storage(array), *type)
                                      : text_column(storage(array)));
    }
    return decoded;
}

} // namespace windrow::io
