#include "src/io/text/footer.hpp"

#include "src/io/text/data_rows.hpp"
#include "src/io/text/sample_rows.hpp"

namespace windrow::io {
namespace {

constexpr int most_notes = 20;

bool is_filled(const Cell& cell) { return !cell.text.empty(); }

// "Source: the weather service", "(5 rows)". A row that was cut short must not pass for one.
bool is_note(std::string_view line, const std::vector<Cell>& cells, const Dialect& dialect) {
    if (line == "```" || line == "\x1a") {
        return true;
    }
    const bool aligned = dialect.separator.mark == Separator::blanks;
    const bool short_row = cells.size() < dialect.names.size();
    const bool alone = aligned || std::none_of(cells.begin() + 1, cells.end(), is_filled);
    const std::string_view text = aligned ? line : cells[0].text;
    if (dialect.names.size() < 2 || !alone || text.empty() || is_digit(text[0]) ||
        kind_of(cells[0].text, dialect.options) != CellKind::word) {
        return false;
    }
    const bool sentence = contains(text, ": ") || (text.starts_with('(') && text.ends_with(')'));
    if (aligned) {
        return cells.size() != dialect.names.size() && (sentence || dialect.typed_start);
    }
    return sentence || (dialect.typed_start && contains(text, " ")) ||
           (short_row && std::count(text.begin(), text.end(), ' ') >= 2) ||
           (short_row && std::none_of(text.begin(), text.end(), is_letter));
}

// A whole row whose first field is a key.
bool has_key(const std::vector<Cell>& cells, const Dialect& dialect) {
    const std::vector<std::string>& keys = dialect.options.keys;
    return cells.size() == dialect.names.size() &&
           std::all_of(cells.begin(), cells.end(), is_filled) &&
           std::any_of(keys.begin(), keys.end(), [&](const std::string& key) {
               return key == "1" || equal_ignoring_case(trimmed(key), trimmed(dialect.names[0]));
           });
}

// False if the line is not a whole record.
bool split_line(std::string_view line, Separator separator, std::vector<Cell>& cells) {
    cells.clear();
    try {
        Records(line, separator).next(cells);
    } catch (const TextError&) {
        return false;
    }
    return std::count(line.begin(), line.end(), '"') % 2 == 0;
}

} // namespace

bool is_total(const std::vector<Cell>& cells, const Dialect& dialect) {
    const auto first = std::find_if(cells.begin(), cells.end(), is_filled);
    if (first == cells.end() || dialect.names.size() < 2 || has_key(cells, dialect)) {
        return false;
    }
    std::string_view label = first->text;
    label.remove_suffix(label.ends_with(':') ? 1 : 0);
    const bool total = is_among(label, "total|totals|grand total|subtotal|sum|summe|gesamt|"
                                       "gesamtergebnis|insgesamt|totale|totaal|total général");
    // In a column of text, these could be keys.
    const bool summary = dialect.typed_start && is_among(label.substr(0, label.find(' ')),
                                                         "total|sum|average|avg|mean|median|min|"
                                                         "minimum|max|maximum|count|std|all");
    return (total || summary) && std::none_of(first + 1, cells.end(), [&](const Cell& cell) {
               const CellKind kind = kind_of(cell.text, dialect.options);
               return kind == CellKind::word || kind == CellKind::time;
           });
}

Footer find_footer(std::string_view text, const Dialect& dialect) {
    Footer footer{text.size(), {}};
    std::vector<Cell> cells;
    for (int notes = 0; !text.empty();) {
        text = text.substr(0, text.find_last_not_of("\r\n") + 1);
        const std::string_view line = text.substr(complete_lines(text));
        text.remove_suffix(line.size());
        if (!split_line(line, dialect.separator, cells)) {
            break;
        }
        if (cells.empty() || is_comment(cells, dialect)) {
            continue;
        }
        if (cells.size() == 1 || std::any_of(cells.begin(), cells.end(), is_filled)) {
            const bool total = !dialect.totals_are_data && is_total(cells, dialect);
            if (!dialect.options.footer || ++notes > most_notes ||
                !(total || is_note(line, cells, dialect))) {
                break;
            }
            footer.first_note = line;
        }
        footer.start = text.size();
    }
    return footer;
}

} // namespace windrow::io
