// The records of a table that are data: not comments, and not its head once more.
#pragma once

#include "src/io/text/layout.hpp"

namespace windrow::io {

using Row = std::span<const Cell>;

// By itself, a line that starts with # may be either.
enum class Hashed { row, comment, doubtful };
Hashed judge_hash(Row row, const Layout& layout);

// Without the empty cells that lie beyond the table's width.
Row trimmed_row(Row row, const Layout& layout);

struct RowLabel {
    Label label = Label::none;
    std::size_t column = 0;

    bool operator==(const RowLabel&) const = default;
};

// The cell that calls the row a summary, if any does.
RowLabel label_in(Row row, const Layout& layout);

// A summary that cannot be data, as its label stands among numbers or times, or by --skip-totals.
bool is_surely_summary(Row row, const Layout& layout);

class DataRows {
public:
    // With `timed`, rows in which everything is missing are left out, as they have no time either.
    DataRows(std::string_view text, const Layout& layout, bool timed);

    // Appends a cell for each column. Returns false at the end. Throws TextError.
    bool next(std::vector<Cell>& cells) {
        while (const std::size_t count = records_.next(cells)) {
            const std::string_view first = cells[cells.size() - count].text;
            if ((count == width_ && !first.empty() &&
                 !suspect_[static_cast<unsigned char>(first[0])]) ||
                keep(cells, count)) {
                return true;
            }
        }
        return false;
    }

    // Fills `cells` with whole rows, and appends the line of each. Returns false if the rows end
    // first. Throws TextError.
    bool fill(std::span<Cell> cells, std::vector<std::int32_t>& lines);

    const Records& records() const { return records_; }
    // Whether any line was left out, other than a blank one or a repetition.
    bool dropped() const { return dropped_; }
    // The first summary that was left out.
    const std::optional<TextError>& remark() const { return remark_; }

private:
    // Gives the last `count` cells the table's width, or removes them.
    bool keep(std::vector<Cell>& cells, std::size_t count);
    bool is_left_out(Row row);
    bool repeats_head(Row row) const;

    Records records_;
    const Layout& layout_;
    std::size_t width_;
    bool timed_;
    bool dropped_ = false;
    ByteSet suspect_ = {}; // first bytes of rows that need a closer look
    std::optional<TextError> remark_;
};

// One column of rows whose cells lie back to back.
struct ColumnCells {
    const Cell* first;
    std::size_t stride;
    std::int64_t rows;
    bool padded = false; // eight bytes can be read from the start of each

    ColumnCells(std::span<const Cell> cells, std::size_t width, std::size_t column)
        : first(cells.empty() ? nullptr : &cells[column]), stride(width),
          rows(static_cast<std::int64_t>(cells.size() / width)) {}

    const Cell& operator[](std::int64_t row) const { return first[row * stride]; }
};

} // namespace windrow::io
