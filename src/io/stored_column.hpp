// Turns a decoded column of a Table into what its role asks for.
#pragma once

#include "src/io/reader.hpp"
#include "src/io/table.hpp"

namespace windrow::io {

// Thrown by a task, which does not know where in the input its rows are.
struct BadCell {
    std::int64_t row;
    std::string column;
    std::string why;
};

class StoredColumn {
public:
    // Throws if the field cannot take the role.
    StoredColumn(StoredField field, Role role, const ReadOptions& options, const std::string& file);

    const ColumnType& type() const { return type_; }
    // Whether to ask the table for an inexact number's text.
    bool as_text() const { return field_.inexact && type_.kind == Kind::text; }

    // Thread-safe. `first_row` is added to the row of a BadCell.
    Array in_role(const Array& array, std::int64_t rows, std::int64_t first_row) const;
    Array without_rows() const;

private:
    StoredField field_;
    Role role_;
    ColumnType type_;
};

} // namespace windrow::io
