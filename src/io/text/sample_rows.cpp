#include "src/io/text/sample_rows.hpp"

#include <utility>

#include "src/io/text/number_spelling.hpp"
#include "src/io/time/spelling.hpp"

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

SampleRows sample_rows(std::string_view text, Separator separator, const TextOptions& options) {
    SampleRows rows;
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

std::size_t next_typed(const SampleRows& rows, std::size_t row) {
    while (row < rows.size() && rows[row].typed == 0) {
        ++row;
    }
    return row;
}

CellKind column_kind(const SampleRows& rows, std::size_t first, std::size_t column) {
    std::size_t values = 0;
    std::size_t numbers = 0;
    std::size_t times = 0;
    for (std::size_t row = first; row < rows.size(); ++row) {
        const CellKind kind = rows[row].kind(column);
        // The last row may be a footer, and one that starts with # a comment.
        const bool aside = values > 0 && (row + 1 == rows.size() || rows[row].text[0] == '#');
        values += is_typed(kind) || (kind == CellKind::word && !aside) ? 1 : 0;
        numbers += kind == CellKind::number ? 1 : 0;
        times += kind == CellKind::time ? 1 : 0;
    }
    return values == 0                ? CellKind::empty
           : 3 * numbers > 2 * values ? CellKind::number
           : 3 * times > 2 * values   ? CellKind::time
                                      : CellKind::word;
}

bool is_ruler(const SampleRow& row) {
    return (contains(row.text, "---") || contains(row.text, "===") || contains(row.text, ":-")) &&
           row.text.find_first_not_of("-=+|:,; \t\r\n") == std::string_view::npos;
}

bool is_dashes(const SampleRow& row) {
    return row.used > 0 && std::all_of(row.cells.begin(), row.cells.end(), [](const Cell& cell) {
               return cell.text.empty() || cell.text == "-";
           });
}

bool fits(const SampleRow& header, const SampleRow& row) {
    return row.cells.size() >= header.used && row.used <= header.cells.size();
}

bool has_word_above_typed(const SampleRow& upper, const SampleRow& lower) {
    for (std::size_t i = 0; i < upper.used; ++i) {
        if (upper.kinds[i] == CellKind::word && is_typed(lower.kind(i))) {
            return true;
        }
    }
    return false;
}

} // namespace windrow::io
