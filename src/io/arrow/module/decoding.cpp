// From Arrow's types and arrays to ours.
#include <charconv>
#include <cmath>
#include <set>

#include <arrow/array/array_binary.h>
#include <arrow/array/array_dict.h>
#include <arrow/buffer.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>
#include <arrow/extension_type.h>
#include <arrow/scalar.h>
#include <arrow/util/byte_size.h>
#include <nlohmann/json.hpp>

#include "src/io/arrow/module/parts.hpp"

namespace windrow::io {
namespace {

constexpr std::int64_t microseconds_per_second = 1'000'000;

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
    const Id::type id = type.id();
    const bool wide = type.bit_width() == 64;
    if (arrow::is_decimal(id)) {
        const auto& decimal = static_cast<const arrow::DecimalType&>(type);
        return decimal.scale() == 0 && decimal.precision() <= 18 ? Type::i64 : Type::f64;
    }
    if (arrow::is_floating(id) || id == Id::NA) {
        return wide || id == Id::NA ? Type::f64 : Type::f32;
    }
    if (arrow::is_unsigned_integer(id)) {
        return wide ? Type::u64 : Type::u32;
    }
    if (arrow::is_integer(id) || arrow::is_date(id) || id == Id::TIMESTAMP || id == Id::DURATION ||
        id == Id::BOOL) {
        return wide ? Type::i64 : Type::i32;
    }
    return std::nullopt;
}

bool has_mark(const arrow::Field& field, const char* mark) {
    return field.metadata() && field.metadata()->Contains(mark);
}

StoredField stored_field(const std::shared_ptr<arrow::Field>& field) {
    const DataType type = plain(field->type());
    const Id::type id = type->id();
    const std::optional<Type> element = element_type(*type);
    StoredField stored{{field->name()}};
    Evidence& evidence = stored.evidence;
    ColumnType& own = evidence.stored.emplace();
    own.kind = element ? Kind::number : Kind::text;
    own.type = element.value_or(Type::u32);
    // The name of an extension does not tell what it is stored as.
    own.arrow = {field->type()->ToString() + type->ToString(), field};
    evidence.nested = arrow::is_nested(id);
    stored.aside = has_mark(*field, index_mark) ? "it is pandas' index" : "";
    stored.inexact = arrow::is_decimal(id) && element == Type::f64 &&
                     static_cast<const arrow::DecimalType&>(*type).precision() > 15;
    stored.bytes = !arrow::is_string(id) && id != Id::STRING_VIEW && !arrow::is_nested(id) &&
                   !has_mark(*field, interval_mark);
    constexpr std::array<std::int64_t, 4> nanoseconds{nanoseconds_per_second, 1'000'000, 1000,
                                                      1}; // by arrow::TimeUnit
    if (id == Id::DURATION) {
        evidence.duration_unit =
            nanoseconds.at(static_cast<const arrow::DurationType&>(*type).unit());
    } else if (id == Id::TIMESTAMP) {
        const auto& timestamp = static_cast<const arrow::TimestampType&>(*type);
        const std::int64_t tick = nanoseconds.at(timestamp.unit());
        stored.scale.factor = std::max<std::int64_t>(tick / 1000, 1);
        evidence.zone = timestamp.timezone();
        own.time.ticks_per_second = tick == 1 ? nanoseconds_per_second : microseconds_per_second;
        own.time.origin = evidence.zone.empty() ? Origin::wall : Origin::offset;
    } else if (arrow::is_date(id)) {
        stored.scale.factor = id == Id::DATE64 ? 1000 : seconds_per_day * microseconds_per_second;
        own.time = {microseconds_per_second, Origin::wall, {}, true};
    }
    if (own.time.dates || id == Id::TIMESTAMP) {
        own.kind = Kind::time;
        own.type = Type::i64;
    }
    evidence.not_numeric = own.kind == Kind::number ? "" : "its type is " + shown(type->ToString());
    return stored;
}

Array kept_column(const ArrowArray& from) {
    const auto kept = std::make_shared<KeptArray>();
    kept->array = from;
    kept->size = arrow::util::ReferencedBufferSize(*from).ValueOr(16 * from->length());
    const Array positions{Type::u32, Array::allocate(Type::u32, from->length()).values, {}, kept};
    std::iota(positions.as<std::uint32_t>(), positions.as<std::uint32_t>() + from->length(), 0);
    return positions;
}

std::string cell_text(const arrow::Array& array, std::int64_t row) {
    return checked(array.GetScalar(row))->ToString();
}

// Rounds correctly, as the same digits in a CSV file do. Arrow does so only for small integers.
void decode_decimals(const arrow::Array& from, double* to) {
    const auto& type = static_cast<const arrow::DecimalType&>(*from.type());
    const auto whole = checked(arrow::DecimalType::Make(type.id(), type.precision(), 0));
    const ArrowArray unscaled = cast(checked(from.View(whole)), arrow::float64());
    const auto* const digits = unscaled->data()->GetValues<double>(1);
    const double power = std::pow(10, type.scale());
    const bool exact_power = type.scale() >= 0 && type.scale() <= 22;
    for (std::int64_t i = 0; i < from.length(); ++i) {
        to[i] = digits[i] / power;
        if (!exact_power || std::abs(digits[i]) >= 0x1p53) {
            const std::string text = cell_text(from, i);
            to[i] = NAN;
            std::from_chars(text.data(), text.data() + text.size(), to[i]);
        }
    }
}

template <class T> Array number_column(ArrowArray from, Type type) {
    if (from->type_id() == Id::DICTIONARY) {
        from = storage(cast(from, static_cast<arrow::DictionaryType&>(*from->type()).value_type()));
    }
    const std::int64_t rows = from->length();
    const Array to = Array::allocate(type, rows, from->null_count() > 0);
    const bool decimal = arrow::is_decimal(from->type_id());
    if (decimal && type == Type::f64) {
        decode_decimals(*from, to.as<double>());
    } else {
        if (decimal || from->type()->bit_width() != 8 * sizeof(T)) {
            from = cast(from, arrow::CTypeTraits<T>::type_singleton());
        }
        std::copy_n(from->data()->GetValues<T>(1), rows, to.as<T>());
    }
    for (std::int64_t i = 0; to.valid && i < rows; ++i) {
        to.validity()[i] = from->IsValid(i) ? 1 : 0;
        to.as<T>()[i] = to.validity()[i] ? to.as<T>()[i] : std::numeric_limits<T>::quiet_NaN();
    }
    return to;
}

std::string uuid_text(std::string_view bytes) {
    std::string text;
    for (std::size_t i = 0; i < bytes.size(); ++i) {
        text += i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "";
        text += fmt::format("{:02x}", static_cast<unsigned char>(bytes[i]));
    }
    return text;
}

std::uint32_t add_text(Strings& strings, const arrow::Array& from, std::int64_t row,
                       bool interval) {
    const std::optional<std::string_view> bytes = bytes_at(from, row);
    if (!bytes) {
        return strings.add(cell_text(from, row));
    }
    if (std::array<std::uint32_t, 3> parts{}; interval && bytes->size() == sizeof parts) {
        std::memcpy(parts.data(), bytes->data(), sizeof parts);
        return strings.add(fmt::format("P{}M{}DT{}S", parts[0], parts[1], parts[2] / 1e3));
    }
    const bool uuid = from.type_id() == Id::FIXED_SIZE_BINARY && bytes->size() == 16;
    return uuid ? strings.add(uuid_text(*bytes)) : strings.add(*bytes);
}

Array text_column(const arrow::Array& from, bool interval) {
    const auto strings = std::make_shared<Strings>();
    Array text = Array::allocate(Type::u32, from.length(), true);
    text.strings = strings;
    for (std::int64_t i = 0; i < from.length(); ++i) {
        text.validity()[i] = from.IsValid(i) ? 1 : 0;
        text.as<std::uint32_t>()[i] =
            from.IsValid(i) ? add_text(*strings, from, i, interval) : strings->add("");
    }
    return text;
}

// Rows of one code share a string. Arrow could not look those up for the views that Polars writes.
Array coded_text_column(const arrow::DictionaryArray& from, bool interval) {
    constexpr std::uint32_t unseen = UINT32_MAX;
    check(from.indices()->ValidateFull());
    const ArrowArray codes = cast(from.indices(), arrow::int32());
    const auto* const code_of = codes->data()->GetValues<std::uint32_t>(1);
    const ArrowArray values = storage(from.dictionary());
    const std::int64_t rows = from.length();
    const std::int64_t count = values->length();
    const bool gaps = codes->null_count() > 0 || values->null_count() > 0;
    const auto strings = std::make_shared<Strings>();
    Array text = Array::allocate(Type::u32, rows, gaps);
    text.strings = strings;
    auto* const positions = text.as<std::uint32_t>();
    std::vector<std::uint32_t> known(count <= 4 * rows ? count : 0, unseen);
    const std::uint32_t nothing = gaps ? strings->add("") : 0;
    for (std::int64_t i = 0; i < rows; ++i) {
        const bool coded = !gaps || codes->IsValid(i);
        if (coded && code_of[i] >= count) {
            throw std::runtime_error("an index lies outside its dictionary");
        }
        if (gaps && (text.validity()[i] = coded && values->IsValid(code_of[i]) ? 1 : 0) == 0) {
            positions[i] = nothing;
            continue;
        }
        std::uint32_t own = unseen;
        std::uint32_t& position = known.empty() ? own : known[code_of[i]];
        positions[i] = position != unseen
                           ? position
                           : position = add_text(*strings, *values, code_of[i], interval);
    }
    return text;
}

} // namespace

ArrowArray cast(const ArrowArray& array, const DataType& type) {
    arrow::compute::ExecContext context(arrow_pool());
    return checked(
        arrow::compute::Cast(*array, type, arrow::compute::CastOptions::Safe(), &context));
}

const ArrowArray& storage(const ArrowArray& array) {
    return array->type_id() == Id::EXTENSION
               ? storage(static_cast<const arrow::ExtensionArray&>(*array).storage())
               : array;
}

std::optional<std::string_view> bytes_at(const arrow::Array& array, std::int64_t row) {
    const Id::type id = array.type_id();
    return arrow::is_binary_like(id) ? static_cast<const arrow::BinaryArray&>(array).GetView(row)
           : arrow::is_large_binary_like(id)
               ? static_cast<const arrow::LargeBinaryArray&>(array).GetView(row)
           : arrow::is_binary_view_like(id)
               ? static_cast<const arrow::BinaryViewArray&>(array).GetView(row)
           : id == Id::FIXED_SIZE_BINARY
               ? static_cast<const arrow::FixedSizeBinaryArray&>(array).GetView(row)
               : std::optional<std::string_view>();
}

// Whoever wrote the file chose the size of its record batches, so they may take several times the
// reader's share of the memory.
ArrowTable::ArrowTable(Source from, Format format, std::int64_t memory)
    : Table(std::move(from)), format_(format),
      batch_memory_(memory > 0 ? 6 * std::min(memory, ops::endless) : ops::endless) {
    if ((format != Format::arrows || source.raw().is_file()) &&
        (!source.is_file() || source.offset() != 0)) {
        source.spool();
    }
}

void ArrowTable::describe() {
    const auto pandas = nlohmann::json::parse(
        schema_->metadata() ? schema_->metadata()->Get("pandas").ValueOr("") : "", nullptr, false);
    const auto index =
        pandas.contains("index_columns") ? pandas["index_columns"] : nlohmann::json::array();
    for (const auto& field : schema_->fields()) {
        const bool is_index = field->name().starts_with("__index_level_") ||
                              std::find(index.begin(), index.end(), field->name()) != index.end();
        fields.push_back(stored_field(is_index ? marked(*field, index_mark) : field));
    }
}

void ArrowTable::refuse_joined(arrow::io::RandomAccessFile& file, std::int64_t unexplained,
                               std::string_view seam) const {
    constexpr std::int64_t step = 1 << 20;
    for (std::int64_t at = 0; at < unexplained; at += step) {
        const std::int64_t count = std::min(step, unexplained - at) + std::ssize(seam);
        if (contains(std::string_view(*checked(file.ReadAt(at, count))), seam)) {
            throw Failure(Cause::data,
                          "{} is several files joined end to end, which its format does not allow; "
                          "give them one by one",
                          source.name());
        }
    }
}

void ArrowTable::select(Appetite appetite) {
    appetite_ = std::move(appetite);
    std::set<int> wanted;
    std::ranges::transform(appetite_.columns, std::inserter(wanted, wanted.end()), &Wanted::field);
    included_.assign(wanted.begin(), wanted.end());
    reading([this] { rewind(); });
}

Array ArrowTable::decode(const ArrowArray& array, Wanted wanted) const {
    if (wanted.as_it_is) {
        return kept_column(array);
    }
    if (const auto type = element_type(*plain(array->type())); type && !wanted.as_text) {
        return ops::visit(
            *type, [&]<class T>(T /*type*/) { return number_column<T>(storage(array), *type); });
    }
    const arrow::Array& stored = *storage(array);
    const bool interval = has_mark(*schema_->field(wanted.field), interval_mark);
    return stored.type_id() == Id::DICTIONARY
               ? coded_text_column(static_cast<const arrow::DictionaryArray&>(stored), interval)
               : text_column(stored, interval);
}

Batch ArrowTable::decode(const arrow::RecordBatch& batch) const {
    Batch decoded{batch.num_rows(), {}};
    for (const Wanted& column : appetite_.columns) {
        const auto found = std::ranges::lower_bound(included_, int(column.field));
        decoded.columns.push_back(decode(batch.columns().at(found - included_.begin()), column));
    }
    return decoded;
}

} // namespace windrow::io
