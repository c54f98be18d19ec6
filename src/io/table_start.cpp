#include "src/io/table_start.hpp"

#include "src/io/number_spelling.hpp"

namespace windrow::io {
namespace {

constexpr std::size_t most_unit_rows = 3;
constexpr std::size_t most_title_rows = 100;

bool is_unit(std::string_view cell) {
    constexpr std::string_view units =
        "m|mm|cm|km|ft|in|mi|meters|metres|feet|s|ms|us|ns|sec|min|h|hr|seconds|g|mg|kg|t|lb|l|ml|"
        "m2|m3|k|c|f|degc|degf|deg c|deg f|deg|degrees|celsius|kelvin|v|mv|kv|a|ma|w|kw|mw|wh|kwh|"
        "mwh|j|kj|n|kn|nm|pa|hpa|kpa|mpa|bar|mbar|psi|hz|khz|mhz|rpm|bpm|db|dbm|ppm|ppb|mph|kt|cfs|"
        "kb|mb|gb|bytes|usd|eur|gbp|chf|jpy|pcs|count|percent|pct|unit|units|utc";
    const bool bracketed = cell.size() > 1 && contains("([", cell.substr(0, 1)) &&
                           contains(")]", cell.substr(cell.size() - 1));
    const bool has_sign = contains_any(cell, "%/$^\xb0\xb5") || contains(cell, "€");
    return bracketed || is_among(cell, units) ||
           (has_sign && !is_digit(cell[0]) && cell[0] != '#' && !contains_any(cell, "01456789"));
}

// Lines such as ----+---- and |:--|--:|.
bool is_ruler(const SampleRow& row) {
    return (contains(row.text, "---") || contains(row.text, "===") || contains(row.text, ":-")) &&
           row.text.find_first_not_of("-=+|:,; \t\r\n") == std::string_view::npos;
}

// Empty cells at the end of either do not count.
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

// The whole numbers of a row, or none if it has any other typed cell.
std::vector<std::int64_t> whole_numbers(const SampleRow& row) {
    std::vector<std::int64_t> numbers;
    for (std::size_t i = 0; i < row.used; ++i) {
        if (is_typed(row.kinds[i]) && !parse_number(row.cells[i].text, numbers.emplace_back())) {
            return {};
        }
    }
    return numbers;
}

bool are_years(const std::vector<std::int64_t>& numbers) {
    return numbers.size() >= 2 && std::all_of(numbers.begin(), numbers.end(), [](std::int64_t n) {
               return n >= 1800 && n <= 2100;
           });
}

// The names that pandas gives to columns without any.
bool are_positions(const std::vector<std::int64_t>& numbers) {
    std::int64_t next = 0;
    return numbers.size() >= 2 &&
           std::all_of(numbers.begin(), numbers.end(), [&](std::int64_t n) { return n == next++; });
}

class Finder {
public:
    Finder(const std::vector<SampleRow>& rows, const TextOptions& options)
        : rows_(rows), options_(options) {}

    TableStart find() const {
        const std::size_t typed = next_typed(0);
        if (options_.skip || typed == rows_.size()) {
            return starting_at(first_candidate());
        }
        TableStart table = starting_at(top_above(typed));
        for (std::size_t row = typed + 2; row < std::min(rows_.size(), most_title_rows); ++row) {
            if (rows_[row].typed > 0 && rows_[row - 1].typed == 0) {
                if (const auto header = header_above(row); header && ends_titles(table, *header)) {
                    table = starting_at(*header);
                }
            }
        }
        return table;
    }

private:
    std::size_t next_typed(std::size_t row) const {
        while (row < rows_.size() && rows_[row].typed == 0) {
            ++row;
        }
        return row;
    }

    // Where there is nothing to compare with, or --skip has said where the table is.
    std::size_t first_candidate() const {
        const auto found = std::find_if(rows_.begin(), rows_.end(), [&](const SampleRow& row) {
            return options_.skip ? row.used > 0 : row.words > 1;
        });
        return found == rows_.end() ? 0 : found - rows_.begin();
    }

    // Among the rows of words just above `typed`, the one that names most of its columns.
    std::optional<std::size_t> header_above(std::size_t typed) const {
        std::size_t first = typed;
        while (first > 0 && rows_[first - 1].typed == 0) {
            --first;
        }
        std::optional<std::size_t> best;
        for (std::size_t row = first; row < typed; ++row) {
            const SampleRow& candidate = rows_[row];
            if (!fits(candidate, rows_[typed]) || is_ruler(candidate) ||
                !(candidate.words > 1 || has_word_above_typed(candidate, rows_[typed]))) {
                continue;
            }
            // The header that pandas writes has no name for the index.
            const auto names = [&](const SampleRow& of) {
                return of.words + (of.kind(0) == CellKind::empty && of.words + 1 == of.used);
            };
            if (!best || (count_units(candidate) < candidate.words &&
                          (names(candidate) > names(rows_[*best]) ||
                           (row + 1 == typed && is_title_of(*best, row))))) {
                best = row;
            }
        }
        return best;
    }

    // For two rows with as many words, of which the lower is just above the data.
    bool is_title_of(std::size_t upper, std::size_t lower) const {
        const SampleRow& row = rows_[lower];
        if (row.words < rows_[upper].words || count_units(row) > 0) {
            return false;
        }
        if (row.used == 1) {
            return row.after_gap ||
                   (contains(rows_[upper].cells[0].text, " ") && !contains(row.cells[0].text, " "));
        }
        return row.after_gap || (row.used == 2 && is_no_data(row, lower + 1));
    }

    // The top of the table whose first typed row is `typed`.
    std::size_t top_above(std::size_t typed) const {
        if (const auto header = header_above(typed)) {
            return *header;
        }
        // Above are titles, data with nothing but gaps, or a header that does not fit.
        std::size_t top = typed;
        for (std::size_t row = typed; row-- > 0;) {
            const SampleRow& above = rows_[row];
            const bool title =
                above.used == 1 && above.words == 1 &&
                (rows_[row + 1].after_gap || (contains(above.cells[0].text, " ") &&
                                              !contains_any(above.cells[0].text, ",;|\t")));
            if (title || is_ruler(above)) {
                return top;
            }
            top = above.used > 0 || row == 0 ? row : top;
            if (above.words > 0 && !fits(above, rows_[typed])) {
                break;
            }
        }
        return top;
    }

    // True if the supposed table above `header` is only details such as "Latitude,47.5".
    bool ends_titles(const TableStart& table, std::size_t header) const {
        const SampleRow& top = rows_[table.top];
        const SampleRow& row = rows_[header];
        if (row.cells[0].text == top.cells[0].text ||
            row.words < std::min<std::size_t>(2, row.used)) {
            return false;
        }
        const std::size_t typed = next_typed(header);
        const bool labels = std::all_of(&top, &row, [](const SampleRow& above) {
            return !is_typed(above.kind(0)) || above.used == 1;
        });
        const bool other_width = !fits(top, rows_[typed]) || top.used < row.used;
        const bool longer = rows_.size() - header >= header - table.top;
        const bool typed_start = row.used > 1 && is_typed(column_kind(rows_, typed, 0));
        return row.words + 1 >= row.used &&
               (labels && top.used + row.used > 2
                    ? other_width || typed_start || (row.after_gap && longer)
                    : other_width && row.after_gap && longer);
    }

    TableStart starting_at(std::size_t top) const {
        TableStart table{top, top};
        const SampleRow& row = rows_[top];
        const std::size_t below = next_typed(top + 1);
        if (options_.header) {
            table.has_header = *options_.header;
        } else if (row.typed == 0) {
            table.has_header =
                row.words > 1 ||
                (row.words == 1 && (below == rows_.size() || !fits(row, rows_[below]) ||
                                    has_word_above_typed(row, rows_[below])));
        } else if (below < rows_.size()) {
            judge_typed_top(table, below);
        }
        if (table.has_header) {
            ++table.data;
            while (table.data < rows_.size() && table.data <= top + most_unit_rows &&
                   is_units_row(table.data, below)) {
                ++table.data;
            }
        }
        if (const std::size_t typed = next_typed(table.data); typed < rows_.size()) {
            table.first_typed = typed;
            table.fits = table.has_header && fits(row, rows_[typed]);
        }
        return table;
    }

    // Names can be numbers or dates: "date,2019,2020", or ",0,1" from pandas.
    void judge_typed_top(TableStart& table, std::size_t below) const {
        const SampleRow& row = rows_[table.top];
        const std::vector<std::int64_t> numbers = whole_numbers(row);
        const std::vector<std::int64_t> next = whole_numbers(rows_[below]);
        bool names = false; // a word above a typed column
        bool dates = false; // dates above numbers
        bool alike = false; // a typed cell that suits its column
        for (std::size_t i = 0; i < row.used; ++i) {
            const CellKind column = column_kind(rows_, below, i);
            names |= row.kinds[i] == CellKind::word && is_typed(column);
            dates |= row.kinds[i] == CellKind::time && column == CellKind::number;
            alike |= is_typed(row.kinds[i]) && row.kinds[i] == column;
        }
        const bool years = are_years(numbers) && !are_years(next);
        const bool positions = are_positions(numbers);
        const bool index =
            positions && row.kind(0) == CellKind::empty && rows_[below].cells[0].text == "0";
        const bool labelled = years || positions || !alike || row.words > row.typed ||
                              (!numbers.empty() && row.kind(0) == CellKind::word);
        table.has_header =
            index || (names && labelled) || (dates && !alike) || (years && row.words > 0);
        table.doubtful =
            !table.has_header && (names || years || (positions && has_only_fractions(below)));
    }

    bool has_only_fractions(std::size_t first) const {
        return std::all_of(
            rows_.begin() + static_cast<std::ptrdiff_t>(first), rows_.end(),
            [](const SampleRow& row) {
                return row.typed == 0 ||
                       std::all_of(row.cells.begin(), row.cells.end(), [](const Cell& cell) {
                           return cell.text.empty() || contains_any(cell.text, ".,");
                       });
            });
    }

    static std::size_t count_units(const SampleRow& row) {
        std::size_t units = 0;
        for (std::size_t i = 0; i < row.used; ++i) {
            units += row.kinds[i] == CellKind::word && is_unit(row.cells[i].text) ? 1 : 0;
        }
        return units;
    }

    // One word among numbers may be a mistake in the data. Two are not, nor is a row without a
    // time.
    bool is_no_data(const SampleRow& row, std::size_t typed) const {
        std::size_t misfits = 0;
        for (std::size_t i = 0; i < row.cells.size(); ++i) {
            const CellKind column = column_kind(rows_, typed, i);
            const bool word = row.kinds[i] == CellKind::word;
            misfits += column == CellKind::time             ? 2
                       : column == CellKind::number && word ? (is_unit(row.cells[i].text) ? 2 : 1)
                                                            : 0;
        }
        return misfits >= 2;
    }

    bool is_units_row(std::size_t position, std::size_t typed) const {
        const SampleRow& row = rows_[position];
        return is_ruler(row) || (row.typed == 0 && row.used > 0 && is_no_data(row, typed));
    }

    const std::vector<SampleRow>& rows_;
    const TextOptions& options_;
};

} // namespace

TableStart find_table_start(const std::vector<SampleRow>& rows, const TextOptions& options) {
    return Finder(rows, options).find();
}

CellKind column_kind(const std::vector<SampleRow>& rows, std::size_t first, std::size_t column) {
    std::size_t values = 0;
    std::size_t numbers = 0;
    std::size_t times = 0;
    for (std::size_t row = first; row < rows.size(); ++row) {
        const CellKind kind = rows[row].kind(column);
        // The last row may be a footer.
        const bool counts =
            is_typed(kind) || (kind == CellKind::word && (row + 1 < rows.size() || values == 0));
        values += counts ? 1 : 0;
        numbers += kind == CellKind::number ? 1 : 0;
        times += kind == CellKind::time ? 1 : 0;
    }
    return values == 0                ? CellKind::empty
           : 3 * numbers > 2 * values ? CellKind::number
           : 3 * times > 2 * values   ? CellKind::time
                                      : CellKind::word;
}

} // namespace windrow::io
