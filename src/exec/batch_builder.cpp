#include "src/exec/batch_builder.hpp"

namespace windrow::engine {

std::int64_t fixed_row_bytes(const Batch& batch) {
    std::size_t bytes = 0;
    for (const Array& array : batch.columns) {
        bytes += ops::size_of(array.type) + (array.valid ? 1 : 0) +
                 (array.strings ? sizeof(std::size_t) : 0);
    }
    return static_cast<std::int64_t>(bytes);
}

void BatchBuilder::append(const Batch& batch) {
    columns_.resize(batch.columns.size());
    texts_.resize(batch.columns.size());
    for (std::size_t c = 0; c < columns_.size(); ++c) {
        const Array& from = batch.columns[c];
        columns_[c].expect(expected_);
        columns_[c].append(from, batch.rows);
        if (from.strings && !texts_[c]) {
            texts_[c] = std::make_shared<Strings>();
        }
        std::uint32_t* const positions = columns_[c].array().as<std::uint32_t>();
        for (std::int64_t row = 0; from.strings && row < batch.rows; ++row) {
            const bool present = !from.valid || from.validity()[row] != 0;
            const std::string_view text = present ? (*from.strings)[positions[rows_ + row]] : "";
            positions[rows_ + row] = texts_[c]->add(text);
            bytes_ += std::ssize(text);
        }
    }
    rows_ += batch.rows;
    bytes_ += batch.rows * fixed_row_bytes(batch);
}

Batch BatchBuilder::batch() const {
    Batch all{rows_, {}};
    for (std::size_t c = 0; c < columns_.size(); ++c) {
        all.columns.emplace_back(columns_[c].array()).strings = texts_[c];
    }
    return all;
}

} // namespace windrow::engine
