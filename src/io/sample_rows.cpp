#include "src/io/sample_rows.hpp"

#include <utility>

#include "src/io/number_spelling.hpp"
#include "src/io/time_spelling.hpp"

namespace windrow::io {
namespace {

constexpr std::size_t most_rows = 200;
constexpr std::size_t most_cells = 3 * max_columns;

// Returns the number of lines that it took.
std::int64_t split(std::string_view text, Separator separator, SampleRow& row) {
    try {
        Records records(text, separator);
        records.next(row.cells);
        row.text = text.substr(0, text.size() - records.rest().size());
        return records.lines_read();
    } catch (const TextError&) {
        if (row.cells.size() >= max_columns) {
            throw TextError{row.lines.lo, fmt::format(" has more than {} columns", max_columns)};
        }
        row.text = text.substr(0, first_line(text));
        row.cells = {{row.text}};
        return 1;
    }
}

void classify(SampleRow& row, const TextOptions& options) {
    for (const Cell& cell : row.cells) {
        const CellKind kind = row.kinds.emplace_back(kind_of(trimmed(cell.text), options));
        row.used = kind == CellKind::empty ? row.used : row.kinds.size();
        row.words += kind == CellKind::word ? 1 : 0;
        row.typed += is_typed(kind) ? 1 : 0;
    }
}

// "#ff0000,3" and "#N/A" are rows.
bool is_comment(std::string_view line, const SampleRow& row) {
    return line.starts_with("```") ||
           (line.starts_with('#') && row.kind(0) == CellKind::word &&
            (row.typed == 0 || row.cells[0].text == "#" || contains(row.cells[0].text, " ") ||
             row.cells[0].text.ends_with(':')));
}

} // namespace

CellKind kind_of(std::string_view cell, const TextOptions& options) {
    if (cell.empty()) {
        return CellKind::empty;
    }
    if (options.time_format && spelled_time(cell, *options.time_format)) {
        return CellKind::time;
    }
    if (is_missing(cell)) {
        return CellKind::missing;
    }
    if (plain_number(cell, '.') || plain_number(cell, ',')) {
        return CellKind::number;
    }
    if (is_marked(cell, options.missing, '.')) {
        return CellKind::missing;
    }
    return spelled_time(cell) || is_clock(cell) ? CellKind::time : CellKind::word;
}

std::vector<SampleRow> sample_rows(std::string_view text, Separator separator,
                                   const TextOptions& options) {
    std::vector<SampleRow> rows;
    std::string_view comment;
    bool gap = false;
    std::size_t cells = 0;
    for (std::int64_t at = 0; !text.empty() && rows.size() < most_rows && cells < most_cells;) {
        std::string_view line = text.substr(0, first_line(text));
        if (line.find_first_not_of(separator.mark == '\t' ? " \r\n" : " \t\r\n") == line.npos) {
            gap = true;
            comment = {};
            ++at;
            text.remove_prefix(line.size());
            continue;
        }
        SampleRow row;
        row.lines.lo = at;
        // A stray quote in a comment must not swallow the lines below.
        row.lines.hi = at + split(line.starts_with('#') ? line : text, separator, row);
        classify(row, options);
        at = row.lines.hi;
        text.remove_prefix(row.text.size());
        if (is_comment(line, row)) {
            comment = line;
            continue;
        }
        row.comment = std::exchange(comment, {});
        row.after_gap = std::exchange(gap, row.used == 0);
        cells += row.cells.size();
        rows.push_back(std::move(row));
    }
    return rows;
}

} // namespace windrow::io
