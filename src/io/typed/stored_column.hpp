// Turns a decoded column of a Table into what its notation asks for.
#pragma once

#include "src/io/text/column_parser.hpp"
#include "src/io/typed/table.hpp"

namespace windrow::io {

// A column as the cells of a text file. A float has the digits that it prints with, so 0.1 seconds
// are 100 milliseconds exactly. Times need their `style`.
class Spelling {
public:
    Spelling(const Array& stored, std::int64_t rows, const std::optional<TimeStyle>& style = {});
    Spelling(const Spelling&) = delete;

    std::vector<Cell> cells;

private:
    std::vector<char> digits_;
};

class StoredColumn {
public:
    // The field has a type.
    StoredColumn(StoredField field, Request request, const TextOptions& options);

    const std::string& name() const { return field_.name; }
    Role role() const { return request_.role; }
    Wanted wanted() const;

    // Thread-safe. Throws BadCell. As a time has no gaps, its `valid` is Delivery::had_offset.
    Array convert(Array array, std::int64_t rows) const;
    Array without_rows() const;

private:
    Array recoded(Array bytes) const;
    Array parsed(const Array& stored, std::int64_t rows) const;

    StoredField field_;
    ColumnType stored_;
    Request request_;
    Layout layout_; // for the parsers, which need only its options
};

} // namespace windrow::io
