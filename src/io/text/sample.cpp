#include "src/io/text/sample.hpp"

#include <map>
#include <utility>

namespace windrow::io {
namespace {

constexpr std::size_t most_rows = 200;
constexpr std::size_t most_cells = 3 * max_columns;

SampleRow classified(Record record, std::int64_t line, const TextOptions& options) {
    SampleRow row{std::move(record), line};
    for (const Cell& cell : row.cells) {
        const CellKind kind = row.kinds.emplace_back(kind_of(trimmed(cell.text), options));
        row.used = kind == CellKind::empty ? row.used : row.kinds.size();
        row.words += kind == CellKind::word ? 1 : 0;
        row.typed += is_typed(kind) ? 1 : 0;
    }
    return row;
}

// "#ff0000,3" and "#N/A" are rows.
bool is_comment(const SampleRow& row, const TextOptions& options) {
    const std::string_view first = row.cells.empty() ? "" : row.cells[0].text;
    return options.comment ? row.cells.empty()
                           : row.text.starts_with("```") ||
                                 (row.text.starts_with('#') && row.kind(0) == CellKind::word &&
                                  (row.typed == 0 || first == "#" || contains(first, " ") ||
                                   first.ends_with(':')));
}

} // namespace

Sample::Sample(std::string_view text, std::int64_t line, bool whole, Separator separator,
               const TextOptions& options)
    : options(options), separator(separator) {
    const std::string_view sign = options.comment ? separator.comment : "#";
    std::string_view comment;
    bool gap = false;
    for (std::size_t cells = 0; !text.empty() && rows.size() < most_rows && cells < most_cells;) {
        // A stray quote in a comment must not swallow the lines below.
        const bool signed_line = !sign.empty() && text.starts_with(sign);
        SampleRow row = classified(
            first_record(text.substr(0, signed_line ? first_line(text) : text.size()), separator),
            line, options);
        line += row.lines;
        text.remove_prefix(row.text.size());
        if (is_blank_line(row.cells)) {
            gap = true;
            comment = {};
        } else if (is_comment(row, options)) {
            comment = signed_line ? row.text.substr(sign.size()) : "";
        } else {
            row.comment = std::exchange(comment, {});
            row.after_gap = std::exchange(gap, row.used == 0);
            cells += row.cells.size();
            rows.push_back(std::move(row));
        }
    }
    complete = whole && text.empty();
    for (std::int64_t left = complete ? options.footer.value_or(0) : 0; left > 0 && rows.size() > 1;
         rows.pop_back()) {
        left -= rows.back().used > 0 ? 1 : 0;
    }
}

std::size_t Sample::next_typed(std::size_t row) const {
    while (row < rows.size() && rows[row].typed == 0) {
        ++row;
    }
    return row;
}

CellKind Sample::column_kind(std::size_t column, std::size_t first) const {
    const auto head = std::span(rows).first(first).last(std::min<std::size_t>(first, 4));
    std::map<CellKind, std::size_t> counts;
    std::size_t values = 0;
    for (const SampleRow& row : from(first)) {
        const CellKind kind = row.kind(column);
        const auto is_same = [&](const SampleRow& above) {
            return above.kind(column) == kind && above.cells[column].text == row.cells[column].text;
        };
        // Such a word may belong to a footer, a comment, a total or a repeated header.
        const bool aside =
            kind == CellKind::word && values > 0 &&
            (&row == &rows.back() || row.text[0] == '#' ||
             label_of(row.cells[column].text) != Label::none || std::ranges::any_of(head, is_same));
        values += kind >= CellKind::word && !aside ? 1 : 0;
        ++counts[kind == CellKind::quantity && label_of(row.cells[column].text) != Label::none
                     ? CellKind::number
                     : kind];
    }
    if (3 * (counts[CellKind::number] + counts[CellKind::quantity]) > 2 * values) {
        return counts[CellKind::quantity] > 0 ? CellKind::quantity : CellKind::number;
    }
    return values == 0                               ? CellKind::empty
           : 3 * counts[CellKind::time] > 2 * values ? CellKind::time
                                                     : CellKind::word;
}

} // namespace windrow::io
