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

// Under --bad-rows: whether the record at the start of `text`, which opens a quote, goes on with
// two lines that look like rows. That quote is then taken for a stray one.
bool swallows_rows(std::string_view text, const Layout& layout);

struct RowLabel {
    Label label = Label::none;
    std::size_t column = 0;

    bool operator==(const RowLabel&) const = default;
};

// The cell that calls the row a summary, if any does.
RowLabel label_in(Row row, const Layout& layout);

// A summary that cannot be data, as its label stands among numbers or times, or by --skip-totals.
bool is_surely_summary(Row row, const Layout& layout);

// Gives the rows of some text as cells.
class RowSplitter {
public:
    virtual ~RowSplitter() = default;

    // Fills `cells` with whole rows, and appends the line of each. Returns false if the rows end
    // first. Throws TextError, and can go on if that is of a bad row.
    virtual bool fill(std::span<Cell> cells, std::vector<std::int32_t>& lines) = 0;

    // The cells of a row, and which of them is for a request.
    virtual std::size_t width() const = 0;
    virtual std::size_t column_of(std::size_t request, std::size_t field) const = 0;
    // As in ColumnCells, for the cells so far.
    virtual bool is_padded() const = 0;
    virtual std::int64_t lines_read() const = 0;
    // Whether anything was left out, other than a blank line or a repetition.
    virtual bool dropped() const = 0;
    // On the first thing of that kind that the user may not expect.
    const std::optional<TextError>& remark() const { return remark_; }

protected:
    std::optional<TextError> remark_;
};

class DataRows final : public RowSplitter {
public:
    // With `timed`, rows in which everything is missing are left out, as they have no time either.
    DataRows(std::string_view text, const Layout& layout, bool timed);

    // Appends a cell for each column. Returns false at the end. Throws as fill() does.
    bool next(std::vector<Cell>& cells);
    bool fill(std::span<Cell> cells, std::vector<std::int32_t>& lines) override;

    std::size_t width() const override { return width_; }
    std::size_t column_of(std::size_t /*request*/, std::size_t field) const override {
        return field;
    }
    bool is_padded() const override { return rest().size() >= sizeof(std::uint64_t); }
    std::int64_t lines_read() const override { return records_.lines_read(); }
    bool dropped() const override { return dropped_; }
    std::int64_t line() const { return records_.line(); }
    std::string_view rest() const { return records_.rest(); }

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

    ColumnCells from(std::int64_t row) const {
        ColumnCells rest = *this;
        rest.rows -= row;
        rest.first += rest.rows > 0 ? row * stride : 0;
        return rest;
    }
    const Cell& operator[](std::int64_t row) const { return first[row * stride]; }
};

} // namespace windrow::io
