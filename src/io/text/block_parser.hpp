// Parses one block of a text table.
#pragma once

#include "src/io/text/column_parser.hpp"

namespace windrow::io {

// On which line of its block each row begins.
class RowLines {
public:
    void add(std::int64_t row, std::int64_t line) {
        if (line - row != steps_.back().ahead) {
            steps_.push_back({row, line - row});
        }
    }
    std::int64_t operator[](std::int64_t row) const;

private:
    struct Step {
        std::int64_t row;
        std::int64_t ahead; // from that row on, the line is this much further
    };
    std::vector<Step> steps_{{0, 0}};
};

struct ParsedBlock {
    std::int64_t rows = 0;
    std::int64_t lines = 0;
    RowLines row_lines;
    std::vector<ParsedColumn> columns;
    std::optional<TextError> error; // in the record after the last row
};

ParsedBlock parse_block(std::string_view text, const Dialect& dialect,
                        const std::vector<ColumnPlan>& plans);

} // namespace windrow::io
