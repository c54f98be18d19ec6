// Gathers rows into Arrow arrays, and writes those as row groups or record batches.
#include <bit>
#include <cmath>

#include <arrow/array/array_nested.h>
#include <arrow/array/builder_base.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/buffer_builder.h>
#include <arrow/io/interfaces.h>
#include <arrow/ipc/writer.h>
#include <arrow/type_traits.h>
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

std::shared_ptr<arrow::DataType> arrow_type(const OutputColumn& column) {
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

// What lies under a null is zero, whatever the batch had there.
class ColumnBuilder {
public:
    void append(const Array& from, Span rows, bool text) {
        check(present_.Reserve(rows.size()));
        check(values_.Reserve((rows.size() + 1) * std::int64_t(ops::size_of(from.type))));
        if (text) {
            append_text(from, rows);
            return;
        }
        ops::visit(from.type, [&]<class T>(T /*type*/) {
            for (std::int64_t i = rows.lo; i < rows.hi; ++i) {
                const bool present =
                    from.valid ? is_present(from, i) : !std::isnan(from.as<T>()[i]);
                const T value = present ? from.as<T>()[i] : 0;
                present_.UnsafeAppend(present);
                values_.UnsafeAppend(&value, sizeof value);
            }
        });
    }

    std::shared_ptr<arrow::ArrayData> take(const std::shared_ptr<arrow::DataType>& type) {
        const std::int64_t rows = present_.length();
        const std::int64_t nulls = present_.false_count();
        const bool text = type->id() == arrow::Type::STRING;
        if (text) {
            append_offset();
        }
        arrow::BufferVector buffers(text ? 3 : 2);
        buffers[0] = checked(present_.Finish(false));
        buffers[1] = checked(values_.Finish(false));
        if (text) {
            buffers[2] = checked(text_.Finish(false));
        }
        return arrow::ArrayData::Make(type, rows, std::move(buffers), nulls);
    }

private:
    void append_offset() {
        const auto offset = static_cast<std::int32_t>(text_.length());
        values_.UnsafeAppend(&offset, sizeof offset);
    }

    void append_text(const Array& from, Span rows) {
        for (std::int64_t i = rows.lo; i < rows.hi; ++i) {
            present_.UnsafeAppend(is_present(from, i));
            append_offset();
            if (is_present(from, i) && !text_at(from, i).empty()) {
                check(text_.Append(text_at(from, i)));
            }
        }
    }

    arrow::TypedBufferBuilder<bool> present_{arrow_pool()};
    arrow::BufferBuilder values_{arrow_pool()}; // for text, its offsets
    arrow::BufferBuilder text_{arrow_pool()};
};

// Of a row's text, or roughly of its list.
std::int64_t varying_bytes(const arrow::Array& array, std::int64_t row) {
    const arrow::Type::type id = array.type_id();
    return array.IsNull(row) ? 0
           : is_bytes(id)    ? std::ssize(bytes_at(array, row))
           : id == arrow::Type::LIST
               ? 8 * static_cast<const arrow::ListArray&>(array).value_length(row)
           : id == arrow::Type::LARGE_LIST
               ? 8 * static_cast<const arrow::LargeListArray&>(array).value_length(row)
               : 0;
}

bool has_dictionary(const arrow::DataType& type) {
    return type.id() == arrow::Type::DICTIONARY ||
           std::any_of(type.fields().begin(), type.fields().end(),
                       [](const auto& field) { return has_dictionary(*field->type()); });
}

// Gathers the rows of a column of Kind::arrow.
class KeptRows {
public:
    void append(const Array& from, Span rows) {
        const auto& array = static_cast<const KeptArray&>(*from.strings).array;
        const auto* const positions = from.as<std::uint32_t>();
        for (std::int64_t first = rows.lo, end = first; first < rows.hi; first = end) {
            while (++end < rows.hi && positions[end] == positions[end - 1] + 1) {
            }
            slices_.push_back(array->Slice(positions[first], end - first));
        }
    }

    // With `extend`, its dictionaries start with those of the group before, as an Arrow file needs.
    std::shared_ptr<arrow::ArrayData> take(const std::shared_ptr<arrow::DataType>& type,
                                           bool extend) {
        std::shared_ptr<arrow::Array> array;
        // A builder copies only what the rows use, but would lose the order of a dictionary.
        if (const auto builder = arrow::MakeBuilder(type, arrow_pool());
            builder.ok() && !has_dictionary(*type)) {
            for (const auto& slice : slices_) {
                check((*builder)->AppendArraySlice(*slice->data(), 0, slice->length()));
            }
            array = checked((*builder)->Finish());
        } else {
            array = checked(arrow::Concatenate(slices_, arrow_pool()));
        }
        slices_.assign(extend && has_dictionary(*type) ? 1 : 0, array->Slice(0, 0));
        return array->data();
    }

private:
    arrow::ArrayVector slices_;
};

// Holds Arrow's output until it can be passed on, so that no exception of ours goes through Arrow.
class Outbox final : public arrow::io::OutputStream {
public:
    arrow::Status Close() override { return {}; }
    bool closed() const override { return false; }
    arrow::Result<std::int64_t> Tell() const override { return sent_ + std::ssize(bytes_); }

    using OutputStream::Write;
    arrow::Status Write(const void* bytes, std::int64_t count) override {
        bytes_.append(static_cast<const char*>(bytes), count);
        return {};
    }

    void send(const ArrowEncoder::Sink& sink) {
        sink(bytes_);
        sent_ += std::ssize(bytes_);
        bytes_.clear();
    }

private:
    std::string bytes_;
    std::int64_t sent_ = 0;
};

class Encoder final : public ArrowEncoder {
public:
    Encoder(Container container, const std::vector<OutputColumn>& columns, Sink sink)
        : sink_(std::move(sink)), container_(container), builders_(columns.size()),
          kept_(columns.size()), group_rows_(std::bit_ceil(group_bytes / 16 / columns.size() + 1)) {
        arrow::FieldVector fields;
        for (const OutputColumn& column : columns) {
            if (column.kind == Kind::text || column.kind == Kind::arrow) {
                texts_.push_back(fields.size());
            }
            const auto* const kept = static_cast<const arrow::Field*>(column.arrow.field.get());
            fields.push_back(column.kind == Kind::arrow
                                 ? kept->WithName(column.name)->WithNullable(true)
                                 : arrow::field(column.name, arrow_type(column)));
            kinds_.push_back(column.kind);
        }
        schema_ = arrow::schema(std::move(fields));
        if (container == Container::parquet) {
            open_parquet();
            return;
        }
        group_rows_ = std::min(group_rows_, most_ipc_rows);
        arrow::ipc::IpcWriteOptions options;
        options.use_threads = false;
        options.emit_dictionary_deltas = container == Container::ipc_file;
        options.memory_pool = arrow_pool();
        ipc_ = checked(container == Container::ipc_file
                           ? arrow::ipc::MakeFileWriter(outbox_, schema_, options)
                           : arrow::ipc::MakeStreamWriter(outbox_, schema_, options));
    }

    void write(const Batch& batch) override {
        for (Span rows{}; rows.hi < batch.rows;) {
            for (rows.lo = rows.hi; rows.hi < batch.rows && !is_full(); ++rows.hi, ++rows_) {
                for (const std::size_t index : texts_) {
                    const Array& text = batch.columns[index];
                    text_bytes_ +=
                        kinds_[index] == Kind::arrow
                            ? varying_bytes(*static_cast<const KeptArray&>(*text.strings).array,
                                            text.as<std::uint32_t>()[rows.hi])
                        : is_present(text, rows.hi) ? std::ssize(text_at(text, rows.hi))
                                                    : 0;
                }
            }
            for (std::size_t i = 0; i < kinds_.size(); ++i) {
                if (kinds_[i] == Kind::arrow) {
                    kept_[i].append(batch.columns[i], rows);
                } else {
                    builders_[i].append(batch.columns[i], rows, kinds_[i] == Kind::text);
                }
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
        outbox_->send(sink_);
    }

private:
    void open_parquet() {
        parquet::WriterProperties::Builder pages;
        pages.memory_pool(arrow_pool())->enable_page_checksum()->disable_dictionary();
        if (arrow::util::Codec::IsAvailable(arrow::Compression::SNAPPY)) {
            pages.compression(arrow::Compression::SNAPPY);
        }
        for (const std::size_t index : texts_) {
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
        for (int i = 0; i < schema_->num_fields(); ++i) {
            const auto& type = schema_->field(i)->type();
            arrays.push_back(kinds_[i] == Kind::arrow
                                 ? kept_[i].take(type, container_ == Container::ipc_file)
                                 : builders_[i].take(type));
        }
        const auto group = arrow::RecordBatch::Make(schema_, rows_, std::move(arrays));
        if (ipc_) {
            check(ipc_->WriteRecordBatch(*group));
        } else {
            check(parquet_->NewRowGroup());
            for (const auto& column : group->columns()) {
                check(parquet_->WriteColumnChunk(*column));
            }
        }
        rows_ = text_bytes_ = 0;
        outbox_->send(sink_);
    }

    Sink sink_;
    Container container_;
    std::shared_ptr<arrow::Schema> schema_;
    std::vector<Kind> kinds_;
    std::vector<std::size_t> texts_; // columns whose rows may vary in size
    std::vector<ColumnBuilder> builders_;
    std::vector<KeptRows> kept_;
    std::int64_t group_rows_;
    std::int64_t rows_ = 0; // in the builders
    std::int64_t text_bytes_ = 0;
    std::shared_ptr<Outbox> outbox_ = std::make_shared<Outbox>();
    std::shared_ptr<arrow::ipc::RecordBatchWriter> ipc_;
    std::unique_ptr<parquet::arrow::FileWriter> parquet_;
};

} // namespace

std::unique_ptr<ArrowEncoder> make_encoder(Container container,
                                           const std::vector<OutputColumn>& columns,
                                           const ArrowEncoder::Sink& sink) {
    return std::make_unique<Encoder>(container, columns, sink);
}

} // namespace windrow::io
