// Gathers rows into Arrow arrays, and writes those as row groups or record batches.
#include <bit>
#include <cmath>

#include <arrow/array/array_nested.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/ipc/writer.h>

#include "src/io/arrow/module/parquet_groups.hpp"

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

// Whether its rows can differ in size. A dictionary's are stored once.
bool varies(Kind kind, const arrow::DataType& type) {
    return kind == Kind::text || (kind == Kind::arrow && !arrow::is_fixed_width(type.id()));
}

class GroupEncoder final : public Encoder {
public:
    GroupEncoder(Format format, const std::vector<OutputColumn>& columns, ByteSink sink)
        : sink_(std::move(sink)), extends_(format == Format::arrow),
          group_rows_(std::bit_ceil(group_bytes / 16 / columns.size() + 1)) {
        arrow::FieldVector fields;
        for (const OutputColumn& column : columns) {
            const auto* const kept = static_cast<const arrow::Field*>(column.arrow.field.get());
            fields.push_back(column.kind == Kind::arrow
                                 ? kept->WithName(column.name)->WithNullable(true)
                                 : arrow::field(column.name, arrow_type(column)));
            if (varies(column.kind, *fields.back()->type())) {
                varying_.push_back(kinds_.size());
            }
            kinds_.push_back(column.kind);
        }
        schema_ = arrow::schema(std::move(fields));
        if (format == Format::parquet) {
            parquet_.emplace(schema_, columns, sink_);
            return;
        }
        ipc_builders_ = new_builders();
        group_rows_ = std::min(group_rows_, most_ipc_rows);
        arrow::ipc::IpcWriteOptions options;
        options.use_threads = false;
        options.emit_dictionary_deltas = extends_;
        options.memory_pool = arrow_pool();
        ipc_ = checked(extends_ ? arrow::ipc::MakeFileWriter(outbox_, schema_, options)
                                : arrow::ipc::MakeStreamWriter(outbox_, schema_, options));
    }

    std::vector<Group> add(const Batch* batch) override {
        std::vector<Group> groups;
        for (Span rows{}; batch != nullptr && rows.hi < batch->rows;) {
            rows = {rows.hi, std::min(batch->rows, rows.hi + group_rows_ - rows_)};
            for (std::int64_t row = rows.lo; !varying_.empty() && row < rows.hi; ++row) {
                for (const std::size_t c : varying_) {
                    text_bytes_ += varying_bytes(batch->columns[c], kinds_[c], row);
                }
                rows.hi = text_bytes_ >= group_bytes ? row + 1 : rows.hi;
            }
            pieces_.emplace_back(batch->columns, rows);
            rows_ += rows.size();
            if (rows_ == group_rows_ || text_bytes_ >= group_bytes) {
                groups.push_back(take_group());
            }
        }
        if (batch == nullptr && rows_ > 0) {
            groups.push_back(take_group());
        }
        return groups;
    }

    void finish() override {
        if (parquet_) {
            return parquet_->finish();
        }
        check(ipc_->Close());
        sink_(outbox_->bytes);
    }

private:
    using Pieces = std::vector<std::pair<std::vector<Array>, Span>>;

    std::vector<ColumnBuilder> new_builders() const {
        std::vector<ColumnBuilder> all;
        for (const auto& field : schema_->fields()) {
            all.emplace_back(kinds_[all.size()], field->type(), extends_);
        }
        return all;
    }

    static arrow::ArrayDataVector built(const Pieces& pieces, std::span<ColumnBuilder> builders) {
        arrow::ArrayDataVector arrays;
        for (ColumnBuilder& builder : builders) {
            for (const auto& [columns, rows] : pieces) {
                builder.append(columns[arrays.size()], rows);
            }
            arrays.push_back(builder.take());
        }
        return arrays;
    }

    // A record batch has nothing to compress, and its dictionaries follow those before.
    Group take_group() {
        text_bytes_ = 0;
        return [this, rows = std::exchange(rows_, 0),
                pieces = std::exchange(pieces_, {})]() -> Ready {
            if (!parquet_) {
                return [this, rows, pieces] {
                    check(ipc_->WriteRecordBatch(
                        *arrow::RecordBatch::Make(schema_, rows, built(pieces, ipc_builders_))));
                    sink_(std::exchange(outbox_->bytes, {}));
                };
            }
            std::vector<ColumnBuilder> builders = new_builders();
            const arrow::ArrayDataVector arrays = built(pieces, builders);
            std::ranges::for_each(arrays, [](const auto& column) { replace_coded_views(*column); });
            return parquet_->encode(*arrow::RecordBatch::Make(schema_, rows, arrays));
        };
    }

    ByteSink sink_;
    bool extends_;
    std::shared_ptr<arrow::Schema> schema_;
    std::vector<Kind> kinds_;
    std::vector<std::size_t> varying_; // columns
    std::int64_t group_rows_;

    Pieces pieces_; // of the open group
    std::int64_t rows_ = 0;
    std::int64_t text_bytes_ = 0;

    std::optional<ParquetGroups> parquet_;
    std::vector<ColumnBuilder> ipc_builders_;
    std::shared_ptr<Outbox> outbox_ = std::make_shared<Outbox>();
    std::shared_ptr<arrow::ipc::RecordBatchWriter> ipc_;
};

} // namespace

std::unique_ptr<Encoder> make_encoder(Format format, const std::vector<OutputColumn>& columns,
                                      const ByteSink& sink) {
    return std::make_unique<GroupEncoder>(format, columns, sink);
}

} // namespace windrow::io
