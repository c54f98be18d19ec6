// What the files of the Arrow module share.
#pragma once

#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/result.h>
#include <arrow/type_traits.h>
#include <arrow/util/key_value_metadata.h>

#include "src/io/arrow/arrow_files.hpp"

namespace windrow::io {

using Id = arrow::Type;
using ArrowArray = std::shared_ptr<arrow::Array>;
using DataType = std::shared_ptr<arrow::DataType>;

// runtime::allocate.
runtime::Bytes host_bytes(std::size_t size);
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

// The start of a message from Arrow, fit for a terminal.
std::string printable(std::string_view text);

// Runs `work`, and blames the input for what it throws, or Arrow reports.
template <class Work> auto reading(const ArrowInput& input, const Work& work) {
    try {
        return work();
    } catch (const Failure&) {
        throw;
    } catch (const std::bad_alloc&) {
        throw Failure(Cause::data, "{} is damaged, or has a batch of rows too large for --memory",
                      input.name);
    } catch (const std::exception& error) {
        throw Failure(Cause::data, "{} is damaged, or is no {} file that windrow can read: {}",
                      input.name, input.container == Container::parquet ? "Parquet" : "Arrow",
                      printable(error.what()));
    }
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
    std::size_t bytes() const override { return size; }

    ArrowArray array;
    std::size_t size = 0;
};

// What the tables of Parquet and of IPC have in common.
class ArrowTable : public Table {
public:
    const std::vector<StoredField>& fields() const final { return fields_; }
    void select(std::vector<Wanted> wanted, Appetite appetite) final;
    Piece next() final {
        return reading(input_, [this] { return next_piece(); });
    }

protected:
    explicit ArrowTable(ArrowInput input) : input_(std::move(input)) {}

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

    const ArrowInput input_;
    std::shared_ptr<arrow::Schema> schema_;
    std::vector<int> included_; // each wanted field once, in the file's order
    Appetite appetite_;

private:
    std::vector<StoredField> fields_;
    std::vector<Wanted> wanted_;
};

std::unique_ptr<Table> parquet_table(const ArrowInput& input);
std::unique_ptr<Table> ipc_table(const ArrowInput& input);
std::unique_ptr<ArrowEncoder> make_encoder(Container container,
                                           const std::vector<OutputColumn>& columns,
                                           const ArrowEncoder::Sink& sink);

} // namespace windrow::io
