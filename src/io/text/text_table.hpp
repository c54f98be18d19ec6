// A text input that has been opened: its layout, its first rows, and the way to the others.
#pragma once

#include "src/io/text/data_rows.hpp"
#include "src/io/text/text_blocks.hpp"

namespace windrow::io {

class TextTable {
public:
    // Reads as much as it takes to find the layout. Throws a Failure.
    TextTable(Source source, const ReadOptions& options);
    TextTable(const TextTable&) = delete;
    TextTable& operator=(const TextTable&) = delete;

    const Source& source() const { return source_; }
    const Dialect& dialect() const { return dialect_; }
    std::size_t width() const { return dialect_.names.size(); }

    // The first rows, by which columns are judged.
    std::string_view sample() const { return sample_; }
    ColumnCells sample(std::size_t field) const { return {sample_cells_, width(), field}; }

    // True if blocks() may be called more than once.
    bool repeatable() const { return source_.raw().is_file() || source_.drained(); }
    // All the data, from its start.
    TextBlocks blocks() const { return {source_.fork(), dialect_, block_bytes_}; }
    // How many blocks may be in flight.
    std::size_t depth() const { return depth_; }

    // "FILE line N", for a line counted from 0.
    std::string place(std::int64_t line) const;
    // For an error in text that starts after `lines` lines.
    Failure failure(const TextError& error, std::int64_t lines) const;

private:
    std::string_view find_dialect(const ReadOptions& options);
    void keep_sample(std::string_view text);

    Source source_; // at the start of the data
    Dialect dialect_;
    std::string sample_;
    std::vector<Cell> sample_cells_;
    std::size_t block_bytes_;
    std::size_t depth_;
};

} // namespace windrow::io
