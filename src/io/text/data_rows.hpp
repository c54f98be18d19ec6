// The records of a table that are data: not comments, and not the header once more.
#pragma once

#include <span>

#include "src/io/text/dialect.hpp"

namespace windrow::io {

// A record that starts with # is a comment unless it could be a row.
bool is_comment(std::span<const Cell> cells, const Dialect& dialect);

class DataRows {
public:
    // With `timed`, rows in which everything is missing are left out, as they have no time either.
    DataRows(std::string_view text, const Dialect& dialect, bool timed)
        : records_(text, dialect.separator), dialect_(dialect), timed_(timed),
          first_name_(dialect.header.empty() ? std::string_view() : dialect.header[0]) {}

    // Appends a cell for each column. Returns false at the end. Throws TextError.
    bool next(std::vector<Cell>& cells) {
        while (const std::size_t count = records_.next(cells)) {
            const std::string_view first = cells[cells.size() - count].text;
            const bool ordinary = count == dialect_.names.size() && !first.empty() &&
                                  first[0] != '#' && first[0] != '\xef' && first != first_name_;
            if (ordinary || keep(cells, count)) {
                return true;
            }
        }
        return false;
    }

    // Where the latest row began.
    std::int64_t line() const { return records_.line(); }
    std::int64_t lines_read() const { return records_.lines_read(); }
    std::string_view rest() const { return records_.rest(); }

private:
    // Gives the last `count` cells the table's width, or removes them.
    bool keep(std::vector<Cell>& cells, std::size_t count) const;
    bool is_header(std::span<const Cell> cells) const;

    Records records_;
    const Dialect& dialect_;
    bool timed_;
    std::string_view first_name_;
};

// One column of rows whose cells lie back to back.
struct ColumnCells {
    const Cell* first;
    std::size_t stride;
    std::int64_t rows;

    ColumnCells(const std::vector<Cell>& cells, std::size_t width, std::size_t column)
        : first(cells.empty() ? nullptr : &cells[column]), stride(width),
          rows(static_cast<std::int64_t>(cells.size() / width)) {}

    const Cell& operator[](std::int64_t row) const { return first[row * stride]; }
    // For numbers and times, which may also have spaces inside their quotes.
    std::string_view bare(std::int64_t row) const {
        const Cell& cell = (*this)[row];
        return cell.quoted ? trimmed(cell.text) : cell.text;
    }
};

} // namespace windrow::io
