// What the files of the Arrow module share.
#pragma once

#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/result.h>
#include <arrow/type_traits.h>

#include "src/io/arrow/arrow_module.hpp"

namespace windrow::io {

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

Failure unreadable(const ArrowInput& input, std::string_view why);

// Runs `work`, and blames the input for what Arrow throws or reports.
template <class Work> auto reading(const ArrowInput& input, const Work& work) {
    try {
        return work();
    } catch (const Failure&) {
        throw;
    } catch (const std::bad_alloc&) {
        throw Failure(Cause::data, "{} is damaged, or has a batch of rows too large for --memory",
                      input.name);
    } catch (const std::exception& error) {
        throw unreadable(input, error.what());
    }
}

std::vector<StoredField> stored_fields(const arrow::Schema& schema);

constexpr bool is_bytes(arrow::Type::type id) {
    return arrow::is_base_binary_like(id) || arrow::is_binary_view_like(id) ||
           id == arrow::Type::FIXED_SIZE_BINARY;
}
// For an array of such a type.
std::string_view bytes_at(const arrow::Array& array, std::int64_t row);

// What lies behind the `strings` of a column of Kind::arrow.
struct KeptArray final : Strings {
    std::size_t bytes() const override { return size; }

    std::shared_ptr<arrow::Array> array;
    std::size_t size = 0;
};

// The wanted columns, of record batches that hold each of their fields once, in the file's order.
class Projection {
public:
    Projection() = default;
    explicit Projection(std::vector<Wanted> wanted);

    const std::vector<int>& fields() const { return fields_; }
    Batch decode(const arrow::RecordBatch& batch) const;

private:
    std::vector<Wanted> wanted_;
    std::vector<int> fields_;
};

std::unique_ptr<Table> parquet_table(const ArrowInput& input);
std::unique_ptr<Table> ipc_table(const ArrowInput& input);
std::unique_ptr<ArrowEncoder> make_encoder(Container container,
                                           const std::vector<OutputColumn>& columns,
                                           const ArrowEncoder::Sink& sink);

} // namespace windrow::io
