// Copies batches together, with only the text that their rows have.
#pragma once

#include <functional>

#include "src/runtime/arrange.hpp"

namespace windrow::engine {

// What a row takes, but for its text.
std::int64_t fixed_row_bytes(const Batch& batch);

class BatchBuilder {
public:
    // Takes room for about that many rows at once.
    explicit BatchBuilder(std::int64_t expected = 0) : expected_(expected) {}

    void append(const Batch& batch);
    Batch batch() const;
    std::int64_t rows() const { return rows_; }
    std::int64_t bytes() const { return bytes_; }

private:
    std::int64_t expected_;
    std::vector<ArrayBuilder> columns_;
    std::vector<std::shared_ptr<Strings>> texts_; // null for numbers
    std::int64_t rows_ = 0;
    std::int64_t bytes_ = 0;
};

// The `rows` rows that `open` gives for the parts. Those of a lone part are not copied.
template <class Parts, class Open = std::identity>
Batch concatenated(std::int64_t rows, const Parts& parts, const Open& open = {}) {
    if (parts.size() == 1) {
        return open(parts.front());
    }
    BatchBuilder all(rows);
    for (const auto& part : parts) {
        all.append(open(part));
    }
    return all.batch();
}

} // namespace windrow::engine
