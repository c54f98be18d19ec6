// Reads Parquet. Each row group is a piece, decoded page by page.
#include <unistd.h>

#include <arrow/io/file.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/metadata.h>
#include <parquet/size_statistics.h>

#include "src/io/arrow/module/parts.hpp"

namespace windrow::io {
namespace {

// A column's page, before and after decompression, and its dictionary.
constexpr std::int64_t cursor_bytes = std::int64_t{3} << 20;
constexpr std::int64_t most_batch_rows = 1 << 17;

void add_leaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
    if (field.is_leaf()) {
        leaves.push_back(field.column_index);
    }
    for (const auto& child : field.children) {
        add_leaves(child, leaves);
    }
}

std::int64_t bytes_of(const Batch& batch) {
    std::int64_t bytes = 0;
    for (const Array& array : batch.columns) {
        bytes += 9 * batch.rows + (array.strings ? std::int64_t(array.strings->bytes()) : 0);
    }
    return bytes;
}

class ParquetTable final : public Table {
public:
    explicit ParquetTable(ArrowInput input)
        : input_(std::move(input)),
          file_(checked(arrow::io::ReadableFile::Open(dup(input_.descriptor), arrow_pool()))),
          reader_(open(nullptr, 1)), metadata_(reader_->parquet_reader()->metadata()) {
        std::shared_ptr<arrow::Schema> schema;
        check(reader_->GetSchema(&schema));
        // Spark, Hive and Impala write INT96 in UTC, and have no way to say so.
        for (int i = 0; i < schema->num_fields(); ++i) {
            const parquet::arrow::SchemaField& field = reader_->manifest().schema_fields.at(i);
            if (field.is_leaf() &&
                metadata_->schema()->Column(field.column_index)->physical_type() ==
                    parquet::Type::INT96) {
                schema = checked(schema->SetField(i, schema->field(i)->WithType(arrow::timestamp(
                                                         arrow::TimeUnit::MICRO, "UTC"))));
            }
        }
        fields_ = stored_fields(*schema);
        for (int i = 0; i < metadata_->num_row_groups(); ++i) {
            const std::int64_t rows = metadata_->RowGroup(i)->num_rows();
            if (rows < 0 || rows >= ops::endless - rows_) {
                throw unreadable(input_, fmt::format("a row group claims {} rows", rows));
            }
            rows_ += rows;
        }
    }

    const std::vector<StoredField>& fields() const override { return fields_; }
    std::optional<std::int64_t> rows() const override { return rows_; }

    void select(std::vector<Wanted> wanted, Appetite appetite) override {
        projection_ = Projection(std::move(wanted));
        appetite_ = {std::min(appetite.batch_rows, most_batch_rows), appetite.memory};
        leaves_.clear();
        for (const int field : projection_.fields()) {
            add_leaves(reader_->manifest().schema_fields.at(field), leaves_);
        }
        next_group_ = 0;
    }

    Piece next() override {
        if (next_group_ == metadata_->num_row_groups()) {
            return {{}, 0, true};
        }
        return reading(input_, [this] { return piece(next_group_++); });
    }

private:
    struct Cursor {
        std::int64_t rows_left;
        std::int64_t allowance; // of decoded bytes at a time
        std::unique_ptr<parquet::arrow::FileReader> reader = {};
        std::unique_ptr<arrow::RecordBatchReader> batches = {};
    };

    // Each task has a reader of its own. None of them uses Arrow's thread pools.
    std::unique_ptr<parquet::arrow::FileReader>
    open(std::shared_ptr<parquet::FileMetaData> metadata, std::int64_t batch_rows) const {
        parquet::ReaderProperties pages(arrow_pool());
        pages.enable_buffered_stream();
        pages.set_buffer_size(64 << 10);
        pages.set_page_checksum_verification(true);
        parquet::ArrowReaderProperties arrays(false);
        arrays.set_pre_buffer(false);
        arrays.set_batch_size(batch_rows);
        // As nanoseconds, the years 1 and 9999 that Spark's files often hold would wrap around.
        arrays.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
        parquet::arrow::FileReaderBuilder builder;
        check(builder.Open(file_, pages, std::move(metadata)));
        return checked(builder.memory_pool(arrow_pool())->properties(arrays)->Build());
    }

    Piece piece(int index) const {
        const auto group = metadata_->RowGroup(index);
        const std::int64_t rows = group->num_rows();
        std::int64_t row_bytes = 1;
        std::int64_t page_bytes = 0;
        for (const int leaf : leaves_) {
            const auto chunk = group->ColumnChunk(leaf);
            std::int64_t bytes = chunk->total_uncompressed_size();
            page_bytes += std::clamp<std::int64_t>(bytes, 0, cursor_bytes);
            if (const auto sizes = chunk->size_statistics()) {
                bytes = sizes->unencoded_byte_array_data_bytes.value_or(bytes);
            }
            const bool text = chunk->type() == parquet::Type::BYTE_ARRAY;
            row_bytes += text ? 24 + std::clamp<std::int64_t>(bytes / (rows + 1), 0, 1 << 30) : 9;
        }
        const std::int64_t batch_rows = appetite_.rows_of(4 * row_bytes);
        const std::int64_t allowance = std::min(rows, appetite_.memory / 8 / row_bytes) * row_bytes;
        const auto work = [this, index, rows, allowance, batch_rows] {
            const auto cursor = std::make_shared<Cursor>(Cursor{rows, allowance});
            reading(input_, [&] {
                cursor->reader = open(metadata_, batch_rows);
                cursor->batches = checked(cursor->reader->GetRecordBatchReader({index}, leaves_));
            });
            return advance(cursor);
        };
        // The rest of a group is decoded while its start is delivered, hence twice.
        return {work, 2 * (allowance + std::min(rows, batch_rows) * row_bytes) + page_bytes,
                index + 1 == metadata_->num_row_groups()};
    }

    Decoded advance(const std::shared_ptr<Cursor>& cursor) const {
        return reading(input_, [&] {
            Decoded decoded;
            for (std::int64_t bytes = 0; cursor->rows_left > 0;) {
                if (bytes > cursor->allowance) {
                    decoded.rest = [this, cursor] { return advance(cursor); };
                    break;
                }
                const auto batch = checked(cursor->batches->Next());
                if (!batch || batch->num_rows() == 0 || batch->num_rows() > cursor->rows_left) {
                    throw unreadable(input_, "a row group does not have the rows that it claims");
                }
                check(batch->Validate());
                cursor->rows_left -= batch->num_rows();
                bytes += bytes_of(decoded.batches.emplace_back(projection_.decode(*batch)));
            }
            return decoded;
        });
    }

    ArrowInput input_;
    std::shared_ptr<arrow::io::ReadableFile> file_;
    std::unique_ptr<parquet::arrow::FileReader> reader_;
    std::shared_ptr<parquet::FileMetaData> metadata_;
    std::vector<StoredField> fields_;
    std::int64_t rows_ = 0;

    Projection projection_;
    std::vector<int> leaves_;
    Appetite appetite_;
    int next_group_ = 0;
};

} // namespace

std::unique_ptr<Table> parquet_table(const ArrowInput& input) {
    return reading(input, [&] { return std::make_unique<ParquetTable>(input); });
}

} // namespace windrow::io
