#include "src/io/text/table_head.hpp"

#include "src/io/text/number_spelling.hpp"

namespace windrow::io {
namespace {

constexpr std::size_t most_unit_rows = 3;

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

bool is_units_row(const SampleRows& rows, std::size_t position, std::size_t typed) {
    const SampleRow& row = rows[position];
    // A dash stands for "no unit" where the row has no key either.
    const bool dashes = is_dashes(row) && row.kind(0) == CellKind::empty &&
                        column_kind(rows, typed, 0) == CellKind::word;
    return is_ruler(row) || dashes ||
           (row.typed == 0 && row.used > 0 && is_no_data(rows, row, typed));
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

bool has_only_fractions(const SampleRows& rows, std::size_t first) {
    return std::all_of(
        rows.begin() + static_cast<std::ptrdiff_t>(first), rows.end(), [](const SampleRow& row) {
            return row.typed == 0 ||
                   std::all_of(row.cells.begin(), row.cells.end(), [](const Cell& cell) {
                       return cell.text.empty() || contains_any(cell.text, ".,");
                   });
        });
}

// Names can be numbers or dates: "date,2019,2020", or ",0,1" from pandas.
void judge_typed_top(const SampleRows& rows, TableStart& table, std::size_t below) {
    const SampleRow& row = rows[table.top];
    const std::vector<std::int64_t> numbers = whole_numbers(row);
    const std::vector<std::int64_t> next = whole_numbers(rows[below]);
    bool names = false; // a word above a typed column
    bool dates = false; // dates above numbers
    bool alike = false; // a typed cell that suits its column
    for (std::size_t i = 0; i < row.used; ++i) {
        const CellKind column = column_kind(rows, below, i);
        names |= row.kinds[i] == CellKind::word && is_typed(column);
        dates |= row.kinds[i] == CellKind::time && column == CellKind::number;
        alike |= is_typed(row.kinds[i]) && row.kinds[i] == column;
    }
    const bool years = are_years(numbers) && !are_years(next);
    const bool positions = are_positions(numbers);
    const bool index =
        positions && row.kind(0) == CellKind::empty && rows[below].cells[0].text == "0";
    const bool labelled = years || positions || !alike || row.words > row.typed ||
                          (!numbers.empty() && row.kind(0) == CellKind::word);
    table.has_header =
        index || (names && labelled) || (dates && !alike) || (years && row.words > 0);
    table.doubtful =
        !table.has_header && (names || years || (positions && has_only_fractions(rows, below)));
}

} // namespace

std::size_t count_units(const SampleRow& row) {
    std::size_t units = 0;
    for (std::size_t i = 0; i < row.used; ++i) {
        units += row.kinds[i] == CellKind::word && is_unit(row.cells[i].text) ? 1 : 0;
    }
    return units;
}

bool is_no_data(const SampleRows& rows, const SampleRow& row, std::size_t typed) {
    std::size_t misfits = 0;
    for (std::size_t i = 0; i < row.cells.size(); ++i) {
        const CellKind column = column_kind(rows, typed, i);
        const bool word = row.kinds[i] == CellKind::word;
        misfits += column == CellKind::time             ? 2
                   : column == CellKind::number && word ? (is_unit(row.cells[i].text) ? 2 : 1)
                                                        : 0;
    }
    return misfits >= 2;
}

TableStart table_at(const SampleRows& rows, std::size_t top, const TextOptions& options) {
    TableStart table{top, top};
    const SampleRow& row = rows[top];
    const std::size_t below = next_typed(rows, top + 1);
    if (options.header) {
        table.has_header = *options.header;
    } else if (row.typed == 0) {
        table.has_header =
            row.words > 1 || (row.words == 1 && (below == rows.size() || !fits(row, rows[below]) ||
                                                 has_word_above_typed(row, rows[below])));
    } else if (below < rows.size()) {
        judge_typed_top(rows, table, below);
    }
    if (table.has_header) {
        ++table.data;
        while (table.data < rows.size() && table.data <= top + most_unit_rows &&
               is_units_row(rows, table.data, below)) {
            ++table.data;
        }
    }
    if (const std::size_t typed = next_typed(rows, table.data); typed < rows.size()) {
        table.first_typed = typed;
        table.fits = table.has_header && fits(row, rows[typed]);
    }
    return table;
}

} // namespace windrow::io
