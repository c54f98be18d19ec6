// The rows of Arrow arrays, as the engine takes them.
#pragma once

#include <map>

#include "src/api/plans.hpp"

namespace windrow::api {

// One struct array of the schema that `plan` was made from. Both must outlive it.
class ImportedBatch {
public:
    // `first` is the number of its first row, for messages. With `copies`, no rows that it gives
    // refer to the array. Throws if that does not fit the schema, of the other table if it is `at`.
    ImportedBatch(const windrow_plan& plan, const ArrowArray& batch, std::int64_t first,
                  bool copies, bool at = false);

    std::int64_t rows() const { return batch_.length; }
    // Whether all its columns can be read where they are.
    bool is_native() const;
    // In the plan's order. Thread-safe.
    Batch read(Span rows) const;

private:
    const ArrowArray& child(const ArrowColumn& column) const {
        return *batch_.children[column.child];
    }
    Array read(std::size_t input, Span rows) const;

    const windrow_plan& plan_;
    const ArrowArray& batch_;
    std::int64_t first_;
    bool copies_;
    bool at_;
    std::map<std::size_t, Array> dictionaries_; // by input
};

} // namespace windrow::api
