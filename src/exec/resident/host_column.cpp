#include "src/exec/resident/host_column.hpp"

#include "codelets/missing.hpp"

namespace windrow::engine {
namespace {

// The rest of the chunk that has `row`.
std::pair<std::int64_t, Array> chunk_from(const HostColumn& column, std::int64_t row) {
    const auto& [rows, array] = *std::partition_point(
        column.begin(), column.end(), [&](const auto& chunk) { return chunk.first.hi <= row; });
    return {rows.hi - row, array.from(row - rows.lo)};
}

void write_rows(const Array& from, Span outputs, const HostColumn& to) {
    for (std::int64_t row = outputs.lo; row < outputs.hi;) {
        const auto [room, array] = chunk_from(to, row);
        const std::int64_t count = std::min(room, outputs.hi - row);
        copy_rows(from, row - outputs.lo, count, array, 0);
        row += count;
    }
}

} // namespace

std::int64_t rows_of(const HostColumn& column) {
    return column.empty() ? 0 : column.back().first.hi;
}

std::vector<HostColumn> on_host(const std::vector<std::vector<Slice>>& columns) {
    const auto pointer = [](const runtime::Handle& handle) {
        return handle ? starpu_data_handle_to_pointer(handle.get(), STARPU_MAIN_RAM) : nullptr;
    };
    std::vector<HostColumn> all;
    for (const std::vector<Slice>& column : columns) {
        HostColumn& chunks = all.emplace_back();
        for (const Slice& chunk : column) {
            chunks.emplace_back(
                chunk.span, Array::borrow(chunk.type, pointer(chunk.values), pointer(chunk.valid)));
        }
    }
    return all;
}

std::vector<Batch> batches_of(const std::vector<HostColumn>& inputs) {
    std::vector<Batch> batches;
    for (std::int64_t row = 0; row < rows_of(inputs.front()); row += batches.back().rows) {
        Batch& batch = batches.emplace_back(Batch{ops::endless, {}});
        for (const HostColumn& column : inputs) {
            const auto [rows, array] = chunk_from(column, row);
            batch.rows = std::min(batch.rows, rows);
            batch.columns.push_back(array);
        }
    }
    return batches;
}

Stream::Sink sink_into(std::vector<HostColumn> results) {
    return [results = std::move(results)](Results done) {
        if (done.outputs.empty()) {
            return;
        }
        done.labels.resize(results.size() - done.arrays.size());
        done.labels.insert(done.labels.end(), done.arrays.begin(), done.arrays.end());
        for (std::size_t i = 0; i < results.size(); ++i) {
            write_rows(done.labels[i], done.outputs.overlap({0, rows_of(results[i])}), results[i]);
        }
    };
}

void make_missing_from(std::int64_t row, const HostColumn& column) {
    while (row < rows_of(column)) {
        const auto [count, array] = chunk_from(column, row);
        ops::make_missing({array.as<std::uint64_t>(), array.validity(), count, array.type});
        row += count;
    }
}

} // namespace windrow::engine
