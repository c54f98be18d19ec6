// Columns that a file has by its path: one for each folder called name=value, and --file-column.
#pragma once

#include "src/io/reader.hpp"

namespace windrow::io {

class PathColumns {
public:
    PathColumns(const std::vector<std::string>& paths, const ReadOptions& options);

    // Gives up those that the first file has itself, since its cells may be finer than a folder's
    // name. The others hide any later file's.
    void yield_to(const Reader& reader);
    // Whether any row of that file could meet ReadOptions::may_match. It has the columns `own`.
    bool may_match(const std::string& path, const std::vector<Field>& own) const;
    // That test, for the parts of a file, whose own columns these may hide.
    RowTest test_within_files() const;
    // The same reader, with these columns after its own.
    std::unique_ptr<Reader> added_to(std::unique_ptr<Reader> reader, const std::string& path) const;

private:
    // One for each field; null for a missing one.
    std::vector<std::optional<std::string>> values_in(const std::string& path) const;

    std::optional<std::string> file_column_;
    RowTest may_match_;
    Layout layout_; // for the parsers, which need only its options
    std::vector<Field> fields_;
};

} // namespace windrow::io
