#include "src/io/text/block_parser.hpp"

namespace windrow::io {
namespace {

// Rows are split this many cells at a time, which then go column by column while they are in cache.
constexpr std::size_t cells_per_round = 1024;

} // namespace

std::int64_t RowLines::operator[](std::int64_t row) const {
    const auto after = std::partition_point(steps_.begin(), steps_.end(),
                                            [&](const Step& step) { return step.row <= row; });
    return row + std::prev(after)->ahead;
}

ParsedBlock parse_block(std::string_view text, const Dialect& dialect,
                        const std::vector<ColumnPlan>& plans) {
    const std::size_t width = dialect.names.size();
    // No row is shorter than its separators.
    const std::int64_t capacity =
        std::min(count_line_ends(text), std::ssize(text) / std::ssize(dialect.names) + 1);
    std::vector<std::unique_ptr<ColumnParser>> parsers;
    bool timed = false;
    for (const ColumnPlan& plan : plans) {
        parsers.push_back(column_parser(plan, dialect.options, capacity));
        timed |= plan.role == Role::time;
    }

    ParsedBlock block;
    DataRows rows(text, dialect, timed);
    std::vector<Cell> cells;
    for (bool more = true; more;) {
        cells.clear();
        const std::int64_t first = block.rows;
        try {
            while (cells.size() < cells_per_round && (more = rows.next(cells))) {
                block.row_lines.add(block.rows++, rows.line());
            }
        } catch (const TextError& error) {
            block.error = error;
            cells.resize((block.rows - first) * width);
            more = false;
        }
        for (std::size_t i = 0; i < plans.size(); ++i) {
            if (!parsers[i]->result().refusal) {
                parsers[i]->add({cells, width, plans[i].field});
            }
        }
    }
    block.lines = rows.lines_read();
    for (const auto& parser : parsers) {
        block.columns.push_back(std::move(parser->result()));
    }
    return block;
}

} // namespace windrow::io
