// Reads Parquet. Each row group is a piece, decoded page by page.
#include <unistd.h>

#include <arrow/array/array_base.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/io/file.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/metadata.h>
#include <parquet/size_statistics.h>
#include <parquet/statistics.h>

#include "src/io/arrow/module/parts.hpp"

namespace windrow::io {
namespace {

// A column's page, before and after decompression, and its dictionary.
constexpr std::int64_t cursor_bytes = std::int64_t{3} << 20;
constexpr std::int64_t most_batch_rows = 1 << 17;

std::int64_t bytes_of(const Batch& batch) {
    std::int64_t bytes = 0;
    for (const Array& array : batch.columns) {
        bytes += 9 * batch.rows + (array.strings ? std::int64_t(array.strings->bytes()) : 0);
    }
    return bytes;
}

class ParquetTable final : public ArrowTable {
public:
    using ArrowTable::ArrowTable;

    void prune(const std::function<bool(const BoundsOf&)>& may_match) override {
        std::int64_t row = 0;
        std::erase_if(groups_, [&](int index) {
            const auto group = metadata_->RowGroup(index);
            const Span rows{row, row + group->num_rows()};
            row = rows.hi;
            const bool goes =
                !may_match([&](std::size_t field) { return bounds_of(*group, field); });
            pruned.insert(pruned.end(), goes ? 1 : 0, rows);
            length = length.value_or(0) - (goes ? rows.size() : 0);
            return goes;
        });
    }

private:
    // Statistics that Arrow cannot make sense of are as good as none.
    std::optional<Array> bounds_of(const parquet::RowGroupMetaData& group, std::size_t field) const
        try {
        const parquet::arrow::SchemaField& own = reader_->manifest().schema_fields.at(field);
        const auto known =
            own.is_leaf() ? group.ColumnChunk(own.column_index)->statistics() : nullptr;
        if (!known || !known->HasMinMax()) {
            return std::nullopt;
        }
        std::shared_ptr<arrow::Scalar> least;
        std::shared_ptr<arrow::Scalar> most;
        check(parquet::arrow::StatisticsAsScalars(*known, &least, &most));
        const ArrowArray both = checked(
            arrow::Concatenate({checked(arrow::MakeArrayFromScalar(*least, 1, arrow_pool())),
                                checked(arrow::MakeArrayFromScalar(*most, 1, arrow_pool()))},
                               arrow_pool()));
        const bool text = arrow::is_string(both->type_id());
        return decode(text ? both : cast(both, schema_->field(int(field))->type()), {field});
    } catch (const std::exception&) {
        return std::nullopt;
    }

    void open() override {
        file_ =
            checked(arrow::io::ReadableFile::Open(dup(source.file().descriptor()), arrow_pool()));
        reader_ = new_reader(nullptr, 1, {});
        metadata_ = reader_->parquet_reader()->metadata();
        check(reader_->GetSchema(&schema_));
        arrow::FieldVector own;
        for (const parquet::arrow::SchemaField& field : reader_->manifest().schema_fields) {
            own.push_back(field.is_leaf() ? amended(field) : field.field);
        }
        schema_ = arrow::schema(own, schema_->metadata());
        describe();
        length = 0;
        std::uint64_t explained = metadata_->size();
        for (int i = 0; i < metadata_->num_row_groups(); ++i) {
            const auto group = metadata_->RowGroup(i);
            if (group->num_rows() < 0 || group->num_rows() >= ops::endless - *length) {
                throw std::runtime_error(
                    fmt::format("a row group claims {} rows", group->num_rows()));
            }
            *length += group->num_rows();
            groups_.push_back(i);
            for (int k = 0; k < group->num_columns() && !metadata_->is_encryption_algorithm_set();
                 ++k) {
                explained += group->ColumnChunk(k)->total_compressed_size();
            }
        }
        const std::uint64_t size = checked(file_->GetSize());
        refuse_joined(*file_, size - std::min(explained, size), "PAR1PAR1\x15");
    }

    struct Cursor {
        std::int64_t rows_left;
        std::int64_t allowance; // of decoded bytes at a time
        std::unique_ptr<parquet::arrow::FileReader> reader = {};
        std::unique_ptr<arrow::RecordBatchReader> batches = {};
    };

    // With what Arrow drops of a column's type.
    std::shared_ptr<arrow::Field> amended(const parquet::arrow::SchemaField& leaf) const {
        const parquet::ColumnDescriptor& column = *metadata_->schema()->Column(leaf.column_index);
        // Spark, Hive and Impala write INT96 in UTC, and have no way to say so.
        if (column.physical_type() == parquet::Type::INT96) {
            return leaf.field->WithType(arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"));
        }
        return column.logical_type()->is_interval() ? marked(*leaf.field, interval_mark)
                                                    : leaf.field;
    }

    void rewind() override {
        appetite_.batch_rows = std::min(appetite_.batch_rows, most_batch_rows);
        leaves_.clear();
        const parquet::SchemaDescriptor& tree = *metadata_->schema();
        for (int leaf = 0; leaf < tree.num_columns(); ++leaf) {
            const int field = tree.group_node()->FieldIndex(*tree.GetColumnRoot(leaf));
            if (std::ranges::binary_search(included_, field)) {
                leaves_.push_back(leaf);
            }
        }
        // A group belongs to the part that has its middle.
        const Span own = in_part(length.value_or(0));
        next_group_ = end_group_ = 0;
        for (std::int64_t row = 0; const int index : groups_) {
            const std::int64_t rows = metadata_->RowGroup(index)->num_rows();
            next_group_ += row + rows / 2 < own.lo ? 1 : 0;
            end_group_ += row + rows / 2 < own.hi ? 1 : 0;
            passed_over += row + rows / 2 < own.lo ? rows : 0;
            row += rows;
        }
    }

    // Whether it is a column of text that no output takes as it is.
    bool is_plain_text(int leaf) const {
        const parquet::SchemaDescriptor& tree = *metadata_->schema();
        const std::size_t field = tree.group_node()->FieldIndex(*tree.GetColumnRoot(leaf));
        return tree.GetColumnRoot(leaf)->is_primitive() &&
               tree.Column(leaf)->logical_type()->is_string() &&
               std::ranges::none_of(appetite_.columns, [&](const Wanted& column) {
                   return column.field == field && column.as_it_is;
               });
    }

    // Each task has a reader of its own. None of them uses Arrow's thread pools.
    std::unique_ptr<parquet::arrow::FileReader>
    new_reader(std::shared_ptr<parquet::FileMetaData> metadata, std::int64_t batch_rows,
               const std::vector<int>& coded) const {
        parquet::ReaderProperties pages(arrow_pool());
        pages.enable_buffered_stream();
        pages.set_buffer_size(64 << 10);
        pages.set_page_checksum_verification(true);
        parquet::ArrowReaderProperties arrays(false);
        arrays.set_pre_buffer(false);
        arrays.set_batch_size(batch_rows);
        for (const int leaf : coded) {
            arrays.set_read_dictionary(leaf, true);
        }
        arrays.set_arrow_extensions_enabled(true); // for UUID and JSON
        // As nanoseconds, the years 1 and 9999 that Spark's files often hold would wrap around.
        arrays.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
        parquet::arrow::FileReaderBuilder builder;
        check(builder.Open(file_, pages, std::move(metadata)));
        return checked(builder.memory_pool(arrow_pool())->properties(arrays)->Build());
    }

    Piece next_piece() override {
        if (next_group_ == end_group_) {
            return {{true}};
        }
        const int index = groups_[next_group_++];
        const auto group = metadata_->RowGroup(index);
        const std::int64_t rows = group->num_rows();
        std::int64_t row_bytes = 1;
        std::int64_t page_bytes = 0;
        std::vector<int> coded;
        for (const int leaf : leaves_) {
            const auto chunk = group->ColumnChunk(leaf);
            std::int64_t bytes = chunk->total_uncompressed_size();
            page_bytes += std::clamp<std::int64_t>(bytes, 0, cursor_bytes);
            // Text takes four bytes or more where it is not a code.
            if (is_plain_text(leaf) && chunk->has_dictionary_page() && bytes < 4 * rows) {
                coded.push_back(leaf);
            }
            if (const auto sizes = chunk->size_statistics()) {
                bytes = sizes->unencoded_byte_array_data_bytes.value_or(bytes);
            }
            const bool text = chunk->type() == parquet::Type::BYTE_ARRAY;
            row_bytes += text ? 24 + std::clamp<std::int64_t>(bytes / (rows + 1), 0, 1 << 30) : 9;
        }
        const std::int64_t batch_rows = appetite_.rows_of(4 * row_bytes);
        const std::int64_t allowance = std::min(rows, appetite_.memory / 8 / row_bytes) * row_bytes;
        const auto work = [this, index, rows, allowance, batch_rows, coded] {
            return reading([&] {
                auto reader = new_reader(metadata_, batch_rows, coded);
                auto batches = checked(reader->GetRecordBatchReader({index}, leaves_));
                return advance(std::make_shared<Cursor>(
                    Cursor{rows, allowance, std::move(reader), std::move(batches)}));
            });
        };
        // The rest of a group is decoded while its start is delivered, hence twice.
        return {{next_group_ == end_group_},
                work,
                2 * (allowance + std::min(rows, batch_rows) * row_bytes) + page_bytes};
    }

    Decoded advance(const std::shared_ptr<Cursor>& cursor) const {
        Decoded decoded;
        for (std::int64_t bytes = 0; cursor->rows_left > 0;) {
            if (bytes > cursor->allowance) {
                decoded.rest = [this, cursor] { return reading([&] { return advance(cursor); }); };
                break;
            }
            const auto batch = checked(cursor->batches->Next());
            if (!batch || batch->num_rows() == 0 || batch->num_rows() > cursor->rows_left) {
                throw std::runtime_error("a row group does not have the rows that it claims");
            }
            check(batch->Validate());
            cursor->rows_left -= batch->num_rows();
            bytes += bytes_of(decoded.batches.emplace_back(decode(*batch)));
        }
        return decoded;
    }

    std::shared_ptr<arrow::io::ReadableFile> file_;
    std::unique_ptr<parquet::arrow::FileReader> reader_;
    std::shared_ptr<parquet::FileMetaData> metadata_;
    std::vector<int> leaves_;
    std::vector<int> groups_; // that are read
    std::size_t next_group_ = 0;
    std::size_t end_group_ = 0;
};

} // namespace

std::unique_ptr<ArrowTable> parquet_table(const Source& source, Format format,
                                          std::int64_t memory) {
    return std::make_unique<ParquetTable>(source, format, memory);
}

} // namespace windrow::io
