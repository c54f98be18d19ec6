#include "src/io/text/data_rows.hpp"

#include "src/io/text/number_spelling.hpp"

namespace windrow::io {

Row trimmed_row(Row row, const Layout& layout) {
    while (row.size() > layout.width() && row.back().text.empty() && !layout.options.strict) {
        row = row.first(row.size() - 1);
    }
    return row;
}

Hashed judge_hash(Row row, const Layout& layout) {
    const std::string_view first = row[0].text;
    const bool fits = row.size() == layout.width();
    if (layout.options.comment || row[0].quoted || !first.starts_with('#') || is_missing(first) ||
        is_sheet_error(first) ||
        (fits && first.size() > 1 && first.find_first_not_of('#') == first.npos)) {
        return Hashed::row;
    }
    bool typed = false;
    bool misfit = !fits;
    for (std::size_t i = 0; i < row.size(); ++i) {
        const CellKind kind = kind_of(trimmed(row[i].text.substr(i == 0 ? 1 : 0)), layout.options);
        typed |= is_typed(kind);
        misfit |= fits && i > 0 && kind == CellKind::word && is_typed(layout.kinds[i]);
    }
    const bool spaced = first == "#" || first.starts_with("# ");
    if (is_typed(layout.kinds[0])) {
        // #1002 may be an order's number, but no one writes a time that way.
        return typed && !misfit && !spaced && layout.kinds[0] != CellKind::time ? Hashed::doubtful
                                                                                : Hashed::comment;
    }
    return !typed && (spaced || misfit) ? Hashed::comment
           : !spaced                    ? Hashed::row
           : misfit                     ? Hashed::comment
                                        : Hashed::doubtful;
}

bool swallows_rows(std::string_view text, const Layout& layout) {
    int rows = 0;
    while (layout.options.bad_rows != BadRows::error && layout.width() > 1 && rows < 2 &&
           !text.empty()) {
        text.remove_prefix(first_line(text));
        const std::string_view line = text.substr(0, first_line(text));
        rows = first_record(line, layout.separator).cells.size() == layout.width() ? rows + 1 : 0;
    }
    return rows == 2;
}

RowLabel label_in(Row row, const Layout& layout) {
    for (const std::size_t i : layout.label_columns) {
        const Label label = i < row.size() && !(row[i].quoted && layout.own_quoting)
                                ? label_of(row[i].text)
                                : Label::none;
        // Further right, only a total stands out among the names of measures.
        if (label == Label::total || (label != Label::none && (i == 0 || row[0].text.empty()))) {
            return {label, i};
        }
    }
    return {};
}

bool is_surely_summary(Row row, const Layout& layout) {
    const auto [label, column] = label_in(row, layout);
    if (layout.options.skip_totals && label != Label::none && label != Label::statistic) {
        return true;
    }
    if (layout.options.footer == 0 || layout.width() < 2 || !is_typed(layout.kinds[0]) ||
        layout.keys[0]) {
        return false;
    }
    // sar has "Average:" in the user's language.
    const bool in_place_of_time = layout.kinds[0] == CellKind::time &&
                                  row.size() == layout.width() && row[0].text.ends_with(':');
    // Numbers may be codes, beside names such as Max.
    const bool foreign = label <= Label::mean || layout.kinds[0] == CellKind::time;
    return (label != Label::none && foreign && column == 0) ||
           (in_place_of_time && is_typed(kind_of(row.back().text, layout.options)));
}

DataRows::DataRows(std::string_view text, const Layout& layout, bool timed)
    : records_(text, layout.separator), layout_(layout), width_(layout.width()), timed_(timed) {
    for (std::size_t c = 0; c < suspect_.size(); ++c) {
        suspect_[c] = c == '#' || c == 0xef || layout.options.skip_totals ||
                      (c >= 'A' && is_typed(layout.kinds[0]));
    }
    for (const std::vector<std::string>& row : layout.head_rows) {
        suspect_[static_cast<unsigned char>(row[0][0])] = true;
        if (kind_of(row[0], layout.options) == CellKind::time) {
            suspect_.fill(true);
        }
    }
}

bool DataRows::next(std::vector<Cell>& cells) {
    const std::size_t had = cells.size();
    try {
        while (const std::size_t count = records_.next(cells)) {
            if (records_.lines_read() > line() + 2 && swallows_rows(records_.latest(), layout_)) {
                throw TextError(line(), ": a quote is opened here and never closed").of_one_row();
            }
            const std::string_view first = cells[had].text;
            if ((count == width_ && !first.empty() &&
                 !suspect_[static_cast<unsigned char>(first[0])]) ||
                keep(cells, count)) {
                return true;
            }
        }
        return false;
    } catch (const TextError&) {
        // A stray quote may have swallowed good rows.
        cells.resize(had);
        records_.skip_line();
        throw;
    }
}

bool DataRows::fill(std::span<Cell> cells, std::vector<std::int32_t>& lines) {
    // Where rows are seldom usual, trying each would double the work.
    std::vector<Cell> other;
    for (std::size_t pause = 1; !cells.empty();) {
        const auto line = static_cast<std::int32_t>(records_.lines_read());
        const std::size_t usual = records_.next_usual(cells, width_, suspect_);
        lines.resize(lines.size() + usual);
        std::iota(lines.end() - static_cast<std::ptrdiff_t>(usual), lines.end(), line);
        cells = cells.subspan(usual * width_);
        pause = usual > 0 ? 1 : 2 * pause;
        for (std::size_t row = 0; row < pause && !cells.empty(); ++row) {
            other.clear();
            if (!next(other)) {
                return false;
            }
            std::ranges::copy(other, cells.begin());
            cells = cells.subspan(width_);
            lines.push_back(static_cast<std::int32_t>(records_.line()));
        }
    }
    return true;
}

// Tools such as sar put the present time into each header.
bool DataRows::repeats_head(Row row) const {
    const auto same = [&](const std::string& known, const Cell& cell) {
        std::string_view text = cell.text;
        consume(text, byte_order_mark);
        return text == known || (&cell == row.data() && !known.empty() && is_digit(known[0]) &&
                                 contains(known, ":"));
    };
    while (!row.empty() && row.back().text.empty()) {
        row = row.first(row.size() - 1);
    }
    return std::ranges::any_of(layout_.head_rows, [&](const std::vector<std::string>& known) {
        return std::equal(known.begin(), known.end(), row.begin(), row.end(), same);
    });
}

bool DataRows::is_left_out(Row row) {
    const TextOptions& options = layout_.options;
    const auto all = [&](auto holds) {
        return std::ranges::all_of(row, [&](const Cell& cell) { return holds(cell.text); });
    };
    if (is_blank_line(row) ||
        (row.size() < width_ && all([](auto text) { return text.empty(); }))) {
        if (!options.blank_lines) {
            throw TextError(records_.line(), " is blank; say --blank-lines skip{}",
                            width_ == 1 ? ", or --blank-lines missing if it is a missing value"
                                        : "");
        }
        return options.blank_lines == BlankLines::skip;
    }
    const Hashed hashed = judge_hash(row, layout_);
    if (hashed == Hashed::doubtful) {
        throw TextError(records_.line(),
                        ", which starts with '{}', may be a row or a "
                        "comment; say --comment none or --comment '#'",
                        shown(row[0].text));
    }
    if (repeats_head(row)) {
        return true;
    }
    const bool summary = is_surely_summary(row, layout_);
    if (summary && !remark_ && !options.skip_totals) {
        remark_ = TextError(
            records_.line(),
            ", '{}', is skipped as a summary, as are others like it (--no-footer overrides)",
            shown(row[0].text));
    }
    const bool left_out =
        summary || hashed == Hashed::comment || (timed_ && !options.strict && all(is_missing));
    dropped_ |= left_out;
    return left_out;
}

bool DataRows::keep(std::vector<Cell>& cells, std::size_t count) {
    const std::size_t start = cells.size() - count;
    const Row row = trimmed_row({&cells[start], count}, layout_);
    const bool kept = !is_left_out(row);
    if (kept && row.size() != width_) {
        throw TextError(records_.line(), " has {} field{}, but the {} has {}; {}", row.size(),
                        row.size() == 1 ? "" : "s", layout_.has_header ? "header" : "first row",
                        width_, layout_.width_advice)
            .of_one_row();
    }
    cells.resize(start + (kept ? width_ : 0));
    return kept;
}

} // namespace windrow::io
