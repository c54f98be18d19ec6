#include "src/io/text/footer.hpp"

#include <utility>

#include "src/io/text/number_spelling.hpp"

namespace windrow::io {
namespace {

constexpr std::int64_t most_footer_rows = 30;

bool is_filled(const Cell& cell) { return !cell.text.empty(); }

// A line that cannot be split is one cell.
std::vector<Cell> cells_of(std::string_view record, const Layout& layout) {
    std::vector<Cell> cells;
    try {
        Records(record, layout.separator).next(cells);
    } catch (const TextError&) {
        cells = {{record}};
    }
    while (cells.size() > layout.width() && !is_filled(cells.back())) {
        cells.pop_back();
    }
    return cells;
}

// Blank lines, rows of bare separators and comments. windrow ends its own last row in "" to keep
// it.
bool is_void(Row row, const Layout& layout) {
    if (row.empty() || judge_hash(row, layout) == Hashed::comment) {
        return true;
    }
    if (is_blank_line(row)) {
        return layout.options.blank_lines != BlankLines::missing;
    }
    return layout.options.footer != 0 && layout.width() > 1 &&
           std::ranges::none_of(row, is_filled) && !(layout.own_quoting && row.back().quoted);
}

// "Source: the weather service", "(5 rows)". A row that was cut short must not pass for one.
bool is_note(std::string_view record, Row row, const Layout& layout) {
    const bool aligned = layout.separator.mark == Separator::blanks;
    const std::string_view line = trimmed(record.substr(0, record.find('\n')));
    const std::string_view text = aligned ? line : row[0].text;
    if (line == "```" || line == "\x1a") {
        return true;
    }
    if (layout.width() < 2 || text.empty() || is_digit(text[0]) ||
        kind_of(row[0].text, layout.options) != CellKind::word ||
        (layout.own_quoting && row.back().quoted && !is_filled(row.back()))) {
        return false;
    }
    const bool sentence = contains(text, ": ") || (text.starts_with('(') && text.ends_with(')'));
    const bool typed_start = is_typed(layout.kinds[0]);
    if (aligned) {
        return row.size() != layout.width() && (sentence || typed_start);
    }
    if (std::any_of(row.begin() + 1, row.end(), is_filled)) { // then its commas are those of prose
        return sentence && contains(line, ", ") &&
               (row.size() != layout.width() || std::ranges::none_of(row, [&](const Cell& cell) {
                    return kind_of(cell.text, layout.options) != CellKind::word;
                }));
    }
    return sentence || (typed_start && contains(text, " ")) ||
           (row.size() < layout.width() &&
            (std::ranges::count(text, ' ') >= 2 || std::ranges::none_of(text, is_letter)));
}

// Calls `visit` with each record of `tail`, its cells and its line.
template <class Visit>
void each_record(std::string_view tail, const Layout& layout, const Visit& visit) {
    for (std::int64_t line = 0; !tail.empty();) {
        std::size_t size = first_line(tail);
        while (size < tail.size() &&
               complete_records(tail.substr(0, size), layout.separator) < size) {
            size += first_line(tail.substr(size));
        }
        const std::string_view record = tail.substr(0, size);
        visit(record, cells_of(record, layout), line);
        line += std::max<std::int64_t>(std::ranges::count(record, '\n'), 1);
        tail.remove_prefix(size);
    }
}

// Those of a tail's rows that would fit the table as data, each with the end of its text.
std::vector<std::pair<SummaryRow, std::size_t>> summaries_in(std::string_view tail,
                                                             const Layout& layout) {
    std::vector<std::pair<SummaryRow, std::size_t>> found;
    each_record(layout.options.footer ? "" : tail, layout,
                [&](std::string_view record, Row row, std::int64_t line) {
                    if (row.size() == layout.width() &&
                        label_in(row, layout).label != Label::none &&
                        !is_surely_summary(row, layout)) {
                        found.push_back({{label_in(row, layout), 0, line, {row.begin(), row.end()}},
                                         static_cast<std::size_t>(record.end() - tail.begin())});
                    }
                });
    return found;
}

std::size_t significant_digits(double value) {
    const std::string text = fmt::format("{:.11e}", std::abs(value));
    return text.find_last_not_of('0', text.find('e') - 1);
}

} // namespace

std::size_t tail_start(std::string_view text, const Layout& layout) {
    const std::optional<std::int64_t> told = layout.options.footer;
    for (std::int64_t rows = 0; !text.empty();) {
        const std::string_view record = text.substr(last_record(text, layout.separator));
        const std::vector<Cell> row = cells_of(record, layout);
        if (!is_void(row, layout) && (++rows > told.value_or(most_footer_rows) ||
                                      !(told || label_in(row, layout).label != Label::none ||
                                        is_note(record, row, layout)))) {
            break;
        }
        text.remove_suffix(record.size());
    }
    return text.size();
}

std::string_view first_note(std::string_view tail, const Layout& layout) {
    std::string_view found;
    each_record(tail, layout, [&](std::string_view record, Row row, std::int64_t /*line*/) {
        found = found.empty() && !is_void(row, layout) ? record : found;
    });
    return found.substr(0, found.find_first_of("\r\n"));
}

void Audit::add(std::vector<Totals>& to, const ParsedBlock& block,
                const std::vector<Request>& requests, std::int64_t rows) {
    for (std::size_t i = 0; i < requests.size(); ++i) {
        if (requests[i].role != Role::value) {
            continue;
        }
        const Array& array = block.columns[i].array;
        Totals totals = to[requests[i].field];
        totals.decimal = requests[i].notation.decimal;
        totals.spoilt |= block.columns[i].refusal.has_value();
        ops::visit(array.type, [&]<class T>(T /*type*/) {
            for (std::int64_t row = 0; row < rows && !totals.spoilt; ++row) {
                const double value = is_present(array, row) ? double(array.as<T>()[row]) : NAN;
                totals.varies |= std::islessgreater(std::exchange(totals.last, value), value);
                if (!std::isnan(totals.last)) {
                    totals.sum += totals.last;
                    totals.size += std::abs(totals.last);
                    ++totals.count;
                }
            }
        });
        to[requests[i].field] = totals;
    }
}

// A row of totals may also hold averages and ratios, so most of its numbers have to agree, or one
// in three digits. They and the rows may have been rounded for print.
Audit::Match Audit::match(const SummaryRow& row, const std::vector<Totals>& above) {
    const std::string_view label = row.cells[row.label.column].text;
    const bool claims_mean = label_of(label.substr(0, label.find(' '))) == Label::mean;
    int score = 0;
    for (std::size_t i = 0; i < above.size(); ++i) {
        const Totals& column = above[i];
        const std::optional<double> value = number_in(row.cells[i].bare(), column.decimal);
        if (!value || column.spoilt || column.size == 0) {
            continue;
        }
        const std::string plain =
            spelled_number(row.cells[i].bare(), column.decimal != 0 ? column.decimal : '.').plain;
        const auto places =
            static_cast<double>(plain.size() - std::min(plain.find('.'), plain.size() - 1) - 1);
        const double half =
            (contains(plain, "e") ? std::abs(*value) * 1e-5 : std::pow(10, -places) / 2) +
            1e-12 * column.size;
        const auto count = static_cast<double>(column.count);
        const bool is_sum =
            std::abs(*value - column.sum) <= half + std::min(half * count, column.size / 500);
        const bool is_mean = count > 1 && std::abs(*value - column.sum / count) <=
                                              half + std::min(half, column.size / count / 500);
        // A column of one value, such as the year, says nothing.
        const bool agrees = claims_mean ? is_mean && column.varies : is_sum;
        if (agrees && count > 1 && significant_digits(*value) >= 3) {
            return Match::beyond_chance;
        }
        score += agrees ? 1 : is_sum || is_mean ? 0 : -1;
    }
    return score > 0 && row.label.label != Label::statistic ? Match::plain : Match::none;
}

void Audit::see(const ParsedBlock& block, const std::vector<Request>& requests,
                std::int64_t lines) {
    if (layout_.options.footer == 0) {
        return;
    }
    for (const SummaryRow& row : block.summaries) {
        if (!is_known(row.label.label) && !layout_.keys[row.label.column] &&
            row.row + (last_line_ > 0 ? 2 : 0) > 1) {
            std::vector<Totals> above = columns_;
            add(above, block, requests, row.row);
            if (row.label.label != Label::statistic && match(row, above) != Match::none) {
                throw TextError{
                    lines + row.line,
                    fmt::format(", '{}', sums up the rows above it; say --skip-totals to leave out "
                                "all such rows, or --no-footer if they are data",
                                shown(row.cells[row.label.column].text))};
            }
        }
        known_.set(static_cast<std::size_t>(row.label.label));
    }
    add(columns_, block, requests, block.rows);
    if (block.rows > 0) {
        last_line_ = lines + block.row_lines[block.rows - 1];
        last_unlabelled_ = block.last_unlabelled;
    }
}

bool Audit::is_needed(std::string_view tail, const Layout& layout) {
    return !summaries_in(tail, layout).empty();
}

std::size_t Audit::data_in(std::string_view tail, std::int64_t lines) const {
    const auto rows = summaries_in(tail, layout_);
    std::vector<Totals> above = columns_;
    const auto adds_up = [&](const auto& found) {
        return match(found.first, above) >=
               (is_known(found.first.label.label) ? Match::beyond_chance : Match::plain);
    };
    // A company called Total may come right before the real total.
    auto doubtful = rows.end();
    for (auto first = rows.begin(); first != rows.end(); ++first) {
        if (std::any_of(first, rows.end(), adds_up)) {
            return first == rows.begin() ? 0 : first[-1].second;
        }
        const auto& [label, row, line, cells] = first->first;
        for (std::size_t i = 0; i < above.size(); ++i) {
            const std::optional<double> value = number_in(cells[i].bare(), above[i].decimal);
            above[i].sum += value.value_or(0);
            above[i].count += value ? 1 : 0;
        }
        const bool leading = label.column == 0 || cells[0].text.empty();
        if (doubtful == rows.end() && leading && last_line_ > 0 && !is_known(label.label) &&
            !layout_.keys[label.column] &&
            (label.label <= Label::mean || first + 1 != rows.end())) {
            doubtful = first;
        }
    }
    if (doubtful == rows.end()) {
        return rows.empty() ? 0 : rows.back().second;
    }
    const SummaryRow& row = doubtful->first;
    std::int64_t below = 0;
    each_record(tail, layout_, [&](std::string_view /*record*/, Row cells, std::int64_t line) {
        below += line >= row.line && !is_void(cells, layout_) ? 1 : 0;
    });
    throw TextError{lines + row.line,
                    fmt::format(", '{}', looks like a footer, but does not sum up the rows above "
                                "it; say --footer {} to leave it out, or {} if it is data",
                                shown(row.cells[row.label.column].text), below,
                                below > rows.end() - doubtful
                                    ? fmt::format("--footer {}", below - (rows.end() - doubtful))
                                    : "--no-footer")};
}

void Audit::finish() const {
    int score = 0;
    for (const Totals& column : columns_) {
        const bool is_sum = column.count > 2 && column.size == std::abs(column.sum) &&
                            std::abs(column.sum - 2 * column.last) < 1e-12 * column.size;
        const bool telling =
            last_unlabelled_ || (column.count > 4 && significant_digits(column.last) >= 3);
        score += column.size == 0 || std::isnan(column.last) ? 0 : !is_sum ? -1 : telling ? 2 : 0;
    }
    if (score > 0 && !layout_.options.footer && !(layout_.width() > 1 && layout_.keys[0])) {
        throw TextError{last_line_, " is the sum of the rows above it; say --footer 1 to leave it "
                                    "out, or --no-footer if it is data"};
    }
}

} // namespace windrow::io
