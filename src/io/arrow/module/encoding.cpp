// Gathers rows into Arrow arrays, and writes those as row groups or record batches.
#include <bit>
#include <cmath>

#include <arrow/array/array_nested.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/writer.h>
#include <arrow/util/compression.h>
#include <parquet/arrow/writer.h>

#include "src/io/arrow/module/parts.hpp"

namespace windrow::io {
namespace {

// A group ends after this many bytes of numbers, or of text.
constexpr std::int64_t group_bytes = std::int64_t{8} << 20;
constexpr std::int64_t most_ipc_rows = 1 << 16;

// Arrow spells an offset only as +HH:MM.
std::string zone_name(const TimeStyle& style) {
    if (!style.zone) {
        return style.origin == Origin::offset ? "UTC" : "";
    }
    const std::string& name = style.zone->name();
    if (name.starts_with('+') || name.starts_with('-')) {
        return name.substr(0, 3) + ":" + (name.size() > 3 ? name.substr(name.size() - 2) : "00");
    }
    return name;
}

DataType arrow_type(const OutputColumn& column) {
    if (column.kind == Kind::text) {
        return arrow::utf8();
    }
    if (column.kind == Kind::time) {
        const std::int64_t ticks = column.time.ticks_per_second;
        return arrow::timestamp(ticks == 1           ? arrow::TimeUnit::SECOND
                                : ticks == 1000      ? arrow::TimeUnit::MILLI
                                : ticks == 1'000'000 ? arrow::TimeUnit::MICRO
                                                     : arrow::TimeUnit::NANO,
                                zone_name(column.time));
    }
    return ops::visit(column.type,
                      []<class T>(T /*type*/) { return arrow::CTypeTraits<T>::type_singleton(); });
}

// Of a row's text, or roughly of its list.
std::int64_t varying_bytes(const Array& column, Kind kind, std::int64_t row) {
    if (kind == Kind::text) {
        return is_present(column, row) ? std::ssize(text_at(column, row)) : 0;
    }
    const arrow::Array& array = *storage(static_cast<const KeptArray&>(*column.strings).array);
    const std::int64_t at = column.as<std::uint32_t>()[row];
    return array.IsNull(at) ? 0
           : array.type_id() == Id::LIST
               ? 8 * static_cast<const arrow::ListArray&>(array).value_length(at)
           : array.type_id() == Id::LARGE_LIST
               ? 8 * static_cast<const arrow::LargeListArray&>(array).value_length(at)
               : std::ssize(bytes_at(array, at).value_or(""));
}

// Parquet's writer takes no dictionary of views, which is how Polars stores categories.
void replace_coded_views(arrow::ArrayData& data) {
    if (data.type->id() == Id::DICTIONARY &&
        arrow::is_binary_view_like(data.dictionary->type->id())) {
        const auto& type = static_cast<const arrow::DictionaryType&>(*data.type);
        const DataType values =
            type.value_type()->id() == Id::STRING_VIEW ? arrow::utf8() : arrow::binary();
        data.dictionary = cast(arrow::MakeArray(data.dictionary), values)->data();
        data.type = arrow::dictionary(type.index_type(), values, type.ordered());
    }
    for (const auto& child : data.child_data) {
        replace_coded_views(*child);
    }
}

bool has_dictionary(const arrow::DataType& type) {
    return type.id() == Id::DICTIONARY || std::ranges::any_of(type.fields(), [](const auto& field) {
               return has_dictionary(*field->type());
           });
}

// Gathers one column's rows for a group.
class ColumnBuilder {
public:
    // With `extends`, each group's dictionaries start with those before, as an Arrow file needs.
    ColumnBuilder(Kind kind, const DataType& type, bool extends)
        : kind_(kind), type_(type), extends_(extends && has_dictionary(*type)) {
        // A builder copies only what the rows use, but would lose the order of a dictionary.
        if (!has_dictionary(*type)) {
            const DataType stored = kind == Kind::time ? arrow::int64() : type;
            builder_ = arrow::MakeBuilder(stored, arrow_pool()).ValueOr(nullptr);
        }
    }

    void append(const Array& from, Span rows) {
        if (kind_ == Kind::arrow) {
            append_kept(from, rows);
        } else if (kind_ == Kind::text) {
            auto& texts = static_cast<arrow::StringBuilder&>(*builder_);
            for (std::int64_t i = rows.lo; i < rows.hi; ++i) {
                check(is_present(from, i) ? texts.Append(text_at(from, i)) : texts.AppendNull());
            }
        } else {
            ops::visit(from.type, [&]<class T>(T /*type*/) {
                auto& numbers =
                    static_cast<typename arrow::CTypeTraits<T>::BuilderType&>(*builder_);
                check(numbers.Reserve(rows.size()));
                for (std::int64_t i = rows.lo; i < rows.hi; ++i) {
                    const bool present =
                        from.valid ? is_present(from, i) : !std::isnan(from.as<T>()[i]);
                    present ? numbers.UnsafeAppend(from.as<T>()[i]) : numbers.UnsafeAppendNull();
                }
            });
        }
    }

    std::shared_ptr<arrow::ArrayData> take() {
        const auto array =
            checked(builder_ ? builder_->Finish() : arrow::Concatenate(slices_, arrow_pool()));
        slices_.assign(extends_ ? 1 : 0, array->Slice(0, 0));
        array->data()->type = type_;
        return array->data();
    }

private:
    void append_kept(const Array& from, Span rows) {
        const auto& array = static_cast<const KeptArray&>(*from.strings).array;
        const auto* const at = from.as<std::uint32_t>();
        for (std::int64_t first = rows.lo, end = first; first < rows.hi; first = end) {
            while (++end < rows.hi && at[end] == at[end - 1] + 1) {
            }
            if (builder_) {
                check(builder_->AppendArraySlice(*array->data(), at[first], end - first));
            } else {
                slices_.push_back(array->Slice(at[first], end - first));
            }
        }
    }

    Kind kind_;
    DataType type_;
    bool extends_;
    std::unique_ptr<arrow::ArrayBuilder> builder_; // or else
    arrow::ArrayVector slices_;
};

// Holds Arrow's output until it can be passed on, so that no exception of ours goes through Arrow.
// The base class keeps count of the bytes.
struct Outbox final : arrow::io::MockOutputStream {
    using MockOutputStream::Write;
    arrow::Status Write(const void* from, std::int64_t count) override {
        bytes.append(static_cast<const char*>(from), count);
        return MockOutputStream::Write(from, count);
    }

    std::string bytes;
};

class Encoder final : public Writer {
public:
    Encoder(Format format, const std::vector<OutputColumn>& columns, ByteSink sink)
        : sink_(std::move(sink)),
          group_rows_(std::bit_ceil(group_bytes / 16 / columns.size() + 1)) {
        arrow::FieldVector fields;
        for (const OutputColumn& column : columns) {
            if (column.kind == Kind::text || column.kind == Kind::arrow) {
                texts_.emplace_back(fields.size(), column.kind);
            }
            const auto* const kept = static_cast<const arrow::Field*>(column.arrow.field.get());
            fields.push_back(column.kind == Kind::arrow
                                 ? kept->WithName(column.name)->WithNullable(true)
                                 : arrow::field(column.name, arrow_type(column)));
            builders_.emplace_back(column.kind, fields.back()->type(), format == Format::arrow);
        }
        schema_ = arrow::schema(std::move(fields));
        if (format == Format::parquet) {
            open_parquet();
            return;
        }
        group_rows_ = std::min(group_rows_, most_ipc_rows);
        arrow::ipc::IpcWriteOptions options;
        options.use_threads = false;
        options.emit_dictionary_deltas = format == Format::arrow;
        options.memory_pool = arrow_pool();
        ipc_ = checked(format == Format::arrow
                           ? arrow::ipc::MakeFileWriter(outbox_, schema_, options)
                           : arrow::ipc::MakeStreamWriter(outbox_, schema_, options));
    }

    void write(Batch batch) override {
        for (Span rows{}; rows.hi < batch.rows;) {
            for (rows.lo = rows.hi; rows.hi < batch.rows && !is_full(); ++rows.hi, ++rows_) {
                for (const auto& [index, kind] : texts_) {
                    text_bytes_ += varying_bytes(batch.columns[index], kind, rows.hi);
                }
            }
            for (std::size_t i = 0; i < builders_.size(); ++i) {
                builders_[i].append(batch.columns[i], rows);
            }
            if (is_full()) {
                write_group();
            }
        }
    }

    void finish() override {
        if (rows_ > 0) {
            write_group();
        }
        check(ipc_ ? ipc_->Close() : parquet_->Close());
        sink_(outbox_->bytes);
    }

private:
    void open_parquet() {
        parquet::WriterProperties::Builder pages;
        pages.memory_pool(arrow_pool())->enable_page_checksum()->disable_dictionary();
        if (arrow::util::Codec::IsAvailable(arrow::Compression::SNAPPY)) {
            pages.compression(arrow::Compression::SNAPPY);
        }
        for (const auto& [index, kind] : texts_) {
            pages.enable_dictionary(schema_->field(static_cast<int>(index))->name());
        }
        // The Arrow schema keeps the names of the zones.
        parquet_ = checked(parquet::arrow::FileWriter::Open(
            *schema_, arrow_pool(), outbox_, pages.build(),
            parquet::ArrowWriterProperties::Builder().store_schema()->build()));
    }

    bool is_full() const { return rows_ == group_rows_ || text_bytes_ >= group_bytes; }

    void write_group() {
        arrow::ArrayDataVector arrays;
        for (ColumnBuilder& builder : builders_) {
            arrays.push_back(builder.take());
        }
        if (ipc_) {
            check(ipc_->WriteRecordBatch(*arrow::RecordBatch::Make(schema_, rows_, arrays)));
        } else {
            check(parquet_->NewRowGroup());
            for (const auto& column : arrays) {
                replace_coded_views(*column);
                check(parquet_->WriteColumnChunk(*arrow::MakeArray(column)));
            }
        }
        rows_ = text_bytes_ = 0;
        sink_(outbox_->bytes);
        outbox_->bytes.clear();
    }

    ByteSink sink_;
    std::shared_ptr<arrow::Schema> schema_;
    std::vector<std::pair<std::size_t, Kind>> texts_; // columns whose rows may vary in size
    std::vector<ColumnBuilder> builders_;
    std::int64_t group_rows_;
    std::int64_t rows_ = 0; // in the builders
    std::int64_t text_bytes_ = 0;
    std::shared_ptr<Outbox> outbox_ = std::make_shared<Outbox>();
    std::shared_ptr<arrow::ipc::RecordBatchWriter> ipc_;
    std::unique_ptr<parquet::arrow::FileWriter> parquet_;
};

} // namespace

std::unique_ptr<Writer> make_encoder(Format format, const std::vector<OutputColumn>& columns,
                                     const ByteSink& sink) {
    return std::make_unique<Encoder>(format, columns, sink);
}

} // namespace windrow::io
