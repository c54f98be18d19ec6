// Input columns that go beside the results of a rolling window, kept until those come.
#pragma once

#include <deque>
#include <functional>

#include "src/exec/spill/batch_file.hpp"
#include "src/exec/stream.hpp"

namespace windrow::engine {

class Passthrough {
public:
    // `first` is the number of its first row.
    void add(std::int64_t first, Batch batch);

    // Calls `write` with the rows of `results`, in as many batches as they came in: the input's
    // columns, and then the results.
    void join(const Results& results, const std::function<void(Batch)>& write) const;
    // Gives some rows in one piece, and lets go of those and all before.
    Batch take(Span rows);
    // Lets go of the rows before `passed`.
    void release(std::int64_t passed);
    // Moves its rows to a temporary file, and those that are added later.
    void spill();

    std::int64_t bytes() const { return bytes_; }

private:
    struct Held {
        Span rows;
        std::vector<Array> columns;
        std::int64_t bytes;
        std::int64_t offset = 0; // in the file. Then `columns` has only their opaque strings.
    };

    void move_to_file(Held& held);
    Batch rows_of(const Held& held) const;

    std::deque<Held> held_;
    bool spills_ = false;
    std::optional<BatchFile> file_;
    std::int64_t passed_ = 0;
    std::int64_t bytes_ = 0;
};

} // namespace windrow::engine
