// An external merge sort of rows. It writes them as sorted runs, and merges those as it reads.
#pragma once

#include "src/exec/batch_builder.hpp"
#include "src/exec/spill/batch_file.hpp"
#include "src/exec/stages/series.hpp"

namespace windrow::engine {

class Sorter {
public:
    // Sorts stably by one or two columns of 64-bit integers, in about `memory` bytes.
    Sorter(std::vector<std::size_t> keys, std::int64_t memory);

    // A column may be of a wider type than before. All its rows then come out as that.
    void add(const Batch& batch);
    // The columns that will come out, without rows.
    const std::vector<Array>& like() const { return like_; }
    // Passes all rows to `take`, in order and up to `rows` at a time. Call it once.
    void drain(std::int64_t rows, const std::function<void(const Batch&)>& take);

private:
    class Merge;

    void write_run();
    void merge_runs();
    std::int64_t block_rows() const;

    std::vector<std::size_t> keys_;
    std::int64_t memory_;
    std::int64_t fan_in_; // the runs that are merged at once, each with one block in memory
    std::vector<Array> like_;
    BatchBuilder unsorted_;
    std::optional<BatchFile> file_;
    std::vector<Span> runs_;     // their offsets
    std::int64_t row_bytes_ = 1; // the most that the rows of any run take on average
};

} // namespace windrow::engine
