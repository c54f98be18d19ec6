// What the files of the Arrow module share.
#pragma once

#include <cstring>

#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/result.h>
#include <arrow/type_traits.h>
#include <arrow/util/key_value_metadata.h>

#include "src/io/arrow/arrow_files.hpp"
#include "src/io/strings.hpp"

namespace windrow::io {

using Id = arrow::Type;
using ArrowArray = std::shared_ptr<arrow::Array>;
using DataType = std::shared_ptr<arrow::DataType>;

arrow::MemoryPool* arrow_pool();

inline void check(const arrow::Status& status) {
    if (status.IsOutOfMemory()) {
        throw std::bad_alloc();
    }
    if (!status.ok()) {
        throw std::runtime_error(status.message());
    }
}

template <class T> T checked(arrow::Result<T> result) {
    check(result.status());
    return std::move(result).ValueUnsafe();
}

// Keys in the metadata of a field, and so of its copies, for what its type does not say.
constexpr const char* index_mark = "windrow:pandas_index";
constexpr const char* interval_mark = "windrow:parquet_interval";

inline auto marked(const arrow::Field& field, const char* mark) {
    return field.WithMergedMetadata(arrow::key_value_metadata({mark}, {"true"}));
}

ArrowArray cast(const ArrowArray& array, const DataType& type);
// What lies under any extension.
const ArrowArray& storage(const ArrowArray& array);

// Null unless the array holds strings or bytes.
std::optional<std::string_view> bytes_at(const arrow::Array& array, std::int64_t row);

// What lies behind the `strings` of a column of Kind::arrow.
struct KeptArray final : Strings {
    static std::shared_ptr<const Strings> from(std::string_view carried);
    std::size_t bytes() const override { return size; }
    std::string carried() const override;

    ArrowArray array;
    std::size_t size = 0;
};

// Holds Arrow's output until it can be passed on, so that no exception of ours goes through Arrow.
struct Outbox final : arrow::io::OutputStream {
    using OutputStream::Write;
    arrow::Status Write(const void* from, std::int64_t count) override {
        bytes.append(static_cast<const char*>(from), count);
        position += count;
        return arrow::Status::OK();
    }
    arrow::Result<std::int64_t> Tell() const override { return position; }
    arrow::Status Close() override { return arrow::Status::OK(); }
    bool closed() const override { return false; }

    std::string bytes;
    std::int64_t position = 0; // in the file
};

// What the tables of Parquet and of IPC have in common.
class ArrowTable : public Table {
public:
    // For the arguments of ArrowModule::table. Only a stream is read from a pipe as it comes.
    ArrowTable(Source from, Format format, std::int64_t memory);

    void begin() {
        reading([this] { open(); });
    }
    void select(Appetite appetite) final;
    Piece next() final {
        return reading([this] { return next_piece(); });
    }

protected:
    // Runs `work`, and blames the input for what it throws, or Arrow reports.
    template <class Work> std::invoke_result_t<Work> reading(const Work& work) const try {
        return work();
    } catch (const Failure&) {
        throw;
    } catch (const std::bad_alloc&) {
        throw Failure(Cause::data, "{} is damaged, or has a batch of rows too large for --memory",
                      source.name());
    } catch (const std::exception& error) {
        throw Failure(Cause::data, "{} is damaged, or is no {} file that windrow can read: {}",
                      source.name(), format_ == Format::parquet ? "Parquet" : "Arrow",
                      shown(trimmed({error.what(), std::strcspn(error.what(), "\n")}), 300));
    }

    virtual void open() = 0;
    virtual void rewind() = 0;
    virtual Piece next_piece() = 0;

    // Derives the fields from `schema_`.
    void describe();
    // Of two files that `cat` has joined, only the last footer is seen, and it leaves at least the
    // length of the first `unexplained`. The `seam` is how a file ends and the next begins.
    void refuse_joined(arrow::io::RandomAccessFile& file, std::int64_t unexplained,
                       std::string_view seam) const;
    Array decode(const ArrowArray& array, Wanted wanted) const;
    // The wanted columns, of a batch that has the `included_` fields.
    Batch decode(const arrow::RecordBatch& batch) const;

    Format format_;
    std::int64_t batch_memory_; // for record batches that must be held whole
    std::shared_ptr<arrow::Schema> schema_;
    std::vector<int> included_; // each wanted field once, in the file's order
    Appetite appetite_;
};

std::unique_ptr<ArrowTable> parquet_table(const Source&, Format, std::int64_t memory);
std::unique_ptr<ArrowTable> ipc_table(const Source&, Format, std::int64_t memory);
std::unique_ptr<Encoder> make_encoder(Format format, const std::vector<OutputColumn>& columns,
                                      const ByteSink& sink);

} // namespace windrow::io
