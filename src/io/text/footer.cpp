#include "src/io/text/footer.hpp"

#include <utility>

#include "src/io/text/number_spelling.hpp"

namespace windrow::io {
namespace {

constexpr std::int64_t most_footer_rows = 30;

bool is_filled(const Cell& cell) { return !cell.text.empty(); }

// windrow ends its own last row in "" to keep it.
bool is_marked_as_row(Row row, const Layout& layout) {
    return layout.own_quoting && row.back().quoted && !is_filled(row.back());
}

// Blank lines, comments and rows of bare separators.
bool is_void(Row row, const Layout& layout) {
    if (row.empty() || judge_hash(row, layout) == Hashed::comment) {
        return true;
    }
    return is_blank_line(row)
               ? layout.options.blank_lines != BlankLines::missing
               : layout.options.footer != 0 && layout.width() > 1 &&
                     std::ranges::none_of(row, is_filled) && !is_marked_as_row(row, layout);
}

// "Source: the weather service", "(5 rows)". A row that was cut short must not pass for one.
bool is_note(std::string_view line, Row row, const Layout& layout) {
    const auto is_word = [&](const Cell& cell) {
        return kind_of(cell.text, layout.options) == CellKind::word;
    };
    const bool aligned = layout.separator.mark == Separator::blanks;
    const std::string_view text = aligned ? line : row[0].text;
    if (layout.width() < 2 || !is_word(row[0]) || is_digit(text[0]) ||
        is_marked_as_row(row, layout)) {
        return line == "```" || line == "\x1a";
    }
    const bool sentence = contains(text, ": ") || (text.starts_with('(') && text.ends_with(')'));
    const bool fits = row.size() == layout.width();
    if (aligned) {
        return !fits && (sentence || is_typed(layout.kinds[0]) || line == "```");
    }
    if (std::ranges::any_of(row.subspan(1), is_filled)) { // then its commas are those of prose
        return sentence && contains(line, ", ") && (!fits || std::ranges::all_of(row, is_word));
    }
    return sentence || (is_typed(layout.kinds[0]) && contains(text, " ")) ||
           (!fits && (std::ranges::count(text, ' ') >= 2 || std::ranges::none_of(text, is_letter)));
}

int significant_digits(double value) {
    const std::string text = fmt::format("{:.11e}", std::abs(value));
    return static_cast<int>(text.find_last_not_of('0', text.find('e') - 1));
}

} // namespace

Tail::Tail(std::string_view text, const Layout& layout) : start(text.size()) {
    const std::optional<std::int64_t> told = layout.options.footer;
    for (; start > 0; text = text.substr(0, start)) {
        const std::string_view record = text.substr(last_record(text, layout.separator));
        const std::string_view line = record.substr(0, record.find_last_not_of("\r\n") + 1);
        std::vector<Cell> row = first_record(record, layout.separator).cells;
        row.resize(trimmed_row(row, layout).size());
        if (!is_void(row, layout)) {
            const RowLabel label = label_in(row, layout);
            if (std::ssize(rows) == told.value_or(most_footer_rows) ||
                !(told || label.label != Label::none || is_note(trimmed(line), row, layout))) {
                break;
            }
            if (!told && label.label != Label::none && row.size() == layout.width() &&
                !is_surely_summary(row, layout)) {
                summaries.push_back({label, std::ssize(rows), row});
            }
            rows.push_back(line);
        }
        start -= record.size();
    }
    std::ranges::reverse(rows);
    std::ranges::reverse(summaries);
    std::ranges::for_each(summaries,
                          [&](SummaryRow& row) { row.row = std::ssize(rows) - 1 - row.row; });
}

// The totals so far, with the first `rows` rows of the block.
std::vector<Totals> Audit::with(const ParsedBlock& block, const std::vector<Request>& requests,
                                std::int64_t rows) const {
    std::vector<Totals> all = columns_;
    for (std::size_t i = 0; i < requests.size(); ++i) {
        const ParsedColumn& column = block.columns[i];
        Totals totals = columns_[requests[i].field];
        totals.decimal = requests[i].notation.decimal;
        totals.sum += column.refusal ? NAN : 0;
        if (requests[i].role == Role::value && !std::isnan(totals.sum) && rows > 0) {
            totals.add(rows == block.rows ? column.totals : totals_of(column.array, rows));
        }
        all[requests[i].field] = requests[i].role == Role::value ? totals : all[requests[i].field];
    }
    return all;
}

// A row of totals may also hold weighted averages, which count for nothing, and ratios. So most of
// its numbers have to agree, or one in three digits. They and the rows may have been rounded.
Audit::Match Audit::match(const SummaryRow& row, const std::vector<Totals>& above) {
    const std::string_view label = row.cells[row.column].text;
    const bool only_mean = label_of(label.substr(0, label.find(' '))) == Label::mean;
    int score = 0;
    std::optional<bool> all_zero;
    for (std::size_t i = 0; i < above.size() && row.label != Label::statistic; ++i) {
        const auto& [sum, size, count, first, last, least, most, decimal] = above[i];
        const std::string plain = spelled_number(row.cells[i].bare(), decimal).plain;
        double value = 0;
        if (!parse_number(plain, value) || std::isnan(sum) || count == 0) {
            continue;
        }
        all_zero = all_zero != false && size == 0 && value == 0;
        const auto places =
            static_cast<int>(contains(plain, ".") ? plain.size() - plain.find('.') - 1 : 0);
        const double half =
            contains(plain, "e") ? std::abs(value) * 1e-5 : std::pow(10, -places) / 2;
        const auto is_near = [&](double exact, double parts) {
            const double rounded =
                std::min(half * parts, std::abs(exact) / (places > 0 ? 50 : 500));
            return std::abs(value - exact) <=
                   std::min(half, std::abs(exact) / 50) + rounded + 1e-12 * above[i].size;
        };
        // The mean of a column of one value, such as the year, says nothing.
        const bool agrees =
            (!only_mean && size > 0 && is_near(sum, count)) ||
            ((only_mean || row.label == Label::whole) && least < most && is_near(sum / count, 1));
        if (agrees && count > 1 && significant_digits(value) >= 3) {
            return Match::beyond_chance;
        }
        score += agrees ? 1 : value >= least && value <= most ? 0 : -1;
    }
    return score > 0 || all_zero == true ? Match::plain : Match::none;
}

void Audit::see(const ParsedBlock& block, const std::vector<Request>& requests,
                std::int64_t lines) {
    if (layout_.options.footer == 0 || block.rows == 0) {
        return;
    }
    for (const SummaryRow& row : block.summaries) {
        const std::int64_t line = lines + block.row_lines[row.row];
        const Match found = is_new(row) ? match(row, with(block, requests, row.row)) : Match::none;
        if (is_new(row) && rows_ + row.row == 0 && row.label < Label::statistic) {
            labelled_top_ = line;
        } else if (row.label == Label::blank && found == Match::beyond_chance) {
            throw TextError(line, " sums up the rows above it; say --footer N if it is among the "
                                  "last N rows, or --no-footer if it is data");
        } else if (row.label != Label::blank && found != Match::none) {
            throw TextError(line,
                            ", '{}', sums up the rows above it; say --skip-totals to leave out all "
                            "such rows, or --no-footer if they are data",
                            shown(row.cells[row.column].text));
        }
        known_.insert(row.label);
    }
    columns_ = with(block, requests, block.rows);
    rows_ += block.rows;
    last_line_ = lines + block.row_lines.back();
    last_unlabelled_ = block.last_unlabelled;
}

std::size_t Audit::data_in(std::string_view text, std::int64_t lines) const {
    const Tail tail(text, layout_);
    std::vector<Totals> above = columns_;
    const auto adds_up = [&](const SummaryRow& row) {
        return match(row, above) >=
               (known_.contains(row.label) ? Match::beyond_chance : Match::plain);
    };
    const SummaryRow* doubtful = nullptr;
    std::size_t data = 0;
    // A company called Total may come right before the real total.
    for (auto row = tail.summaries.begin(); row != tail.summaries.end(); ++row) {
        if (std::any_of(row, tail.summaries.end(), adds_up)) {
            return data;
        }
        data = tail.rows[row->row].end() - text.begin();
        for (std::size_t i = 0; i < above.size(); ++i) {
            above[i].add(number_in(row->cells[i].bare(), above[i].decimal).value_or(NAN));
        }
        const bool leading = row->column == 0 || row->cells[0].text.empty();
        const bool name = row->label == Label::phrase || is_among(row->cells[0].text, "max|min");
        const bool telling = !name || is_typed(layout_.kinds[0]) || row + 1 != tail.summaries.end();
        doubtful = doubtful == nullptr && leading && telling && rows_ > 0 && is_new(*row)
                       ? &*row
                       : doubtful;
    }
    if (doubtful == nullptr) {
        return data;
    }
    const std::int64_t notes = std::ssize(tail.rows) - 1 - tail.summaries.back().row;
    throw TextError(lines + std::count(text.begin(), tail.rows[doubtful->row].begin(), '\n'),
                    ", '{}', looks like a footer, but does not sum up the rows above it; say "
                    "--footer {} to leave it out, or {} if it is data",
                    shown(doubtful->cells[doubtful->column].text),
                    std::ssize(tail.rows) - doubtful->row,
                    notes > 0 ? fmt::format("--footer {}", notes) : "--no-footer");
}

int Audit::summed_digits(double Totals::*row) const {
    int digits = 0;
    int score = 0;
    for (const Totals& all : columns_) {
        const bool is_sum = all.count > 2 && all.size == std::abs(all.sum) &&
                            std::abs(all.sum - 2 * all.*row) < 1e-12 * all.size;
        digits += is_sum ? significant_digits(all.*row) : 0;
        score += is_sum ? 2 : all.size == 0 || std::isnan(all.*row) ? 0 : -1;
    }
    return score > 0 ? digits : 0;
}

bool Audit::may_end_in_total() const {
    return std::ranges::any_of(columns_, [](const Totals& all) {
        return all.last != 0 && 2.001 * std::abs(all.last) >= all.size;
    });
}

void Audit::finish() const {
    if (labelled_top_ && summed_digits(&Totals::first) > 0) {
        throw TextError(*labelled_top_, " is the sum of the rows below it; say --skip-totals to "
                                        "leave it out, or --no-footer if it is data");
    }
    const int digits = summed_digits(&Totals::last);
    if ((last_unlabelled_ ? digits > 0 : digits >= 3 && rows_ > 3) && !layout_.options.footer &&
        !(layout_.width() > 1 && layout_.keys[0])) {
        throw TextError(last_line_, " is the sum of the rows above it; say --footer 1 to leave it "
                                    "out, or --no-footer if it is data");
    }
}

} // namespace windrow::io
