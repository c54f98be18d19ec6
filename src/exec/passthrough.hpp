// Input columns that go beside the results of a rolling window, kept until those come.
#pragma once

#include <deque>
#include <functional>

#include "src/exec/stream.hpp"

namespace windrow::engine {

class Passthrough {
public:
    // `first` is the number of its first row.
    void add(std::int64_t first, Batch batch);

    // Calls `write` with the rows of `results`, in as many batches as they came in: the input's
    // columns, and then the results.
    void join(const Results& results, const std::function<void(Batch)>& write) const;
    // Lets go of the rows before `passed`.
    void release(std::int64_t passed);

    std::int64_t bytes() const { return bytes_; }

private:
    struct Held {
        Span rows;
        std::vector<Array> columns;
        std::int64_t bytes;
    };

    std::deque<Held> held_;
    std::int64_t passed_ = 0;
    std::int64_t bytes_ = 0;
};

// The memory that a batch takes.
std::int64_t bytes_in(const Batch& batch);

} // namespace windrow::engine
