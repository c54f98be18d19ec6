// Turns a decoded column of a Table into what its role asks for.
#pragma once

#include "src/io/typed/stored_times.hpp"

namespace windrow::io {

class StoredColumn {
public:
    // Throws if the field cannot take the role.
    StoredColumn(StoredField field, Role role, const ReadOptions& options, const std::string& file,
                 const LookAhead& look);

    const std::string& name() const { return field_.name; }
    Role role() const { return role_; }
    const ColumnType& type() const { return type_; }
    // Whether to ask the table for an inexact number's text.
    bool as_text() const { return field_.inexact && role_ != Role::value; }

    // Thread-safe. Throws BadCell. As the time has no gaps, its `valid` is Delivery::had_offset.
    Array in_role(const Array& array, std::int64_t rows) const;
    Array without_rows() const;

private:
    StoredField field_;
    Role role_;
    ColumnType type_;
    std::optional<ParsedTimes> parsed_;
};

} // namespace windrow::io
