#include "src/io/text/data_rows.hpp"

#include "src/io/files/encoding.hpp"
#include "src/io/text/number_spelling.hpp"
#include "src/io/text/sample_rows.hpp"

namespace windrow::io {

bool is_comment(std::span<const Cell> cells, const Dialect& dialect) {
    const std::string_view first = cells[0].text;
    // A spreadsheet's errors, such as #DIV/0!, are cells.
    if (cells[0].quoted || !first.starts_with('#') || is_missing(first) ||
        is_among(first, "#div/0!|#value!|#ref!|#name?|#num!|#null!|#spill!|#calc!") ||
        (first.size() > 1 && first.find_first_not_of('#') == first.npos &&
         cells.size() == dialect.names.size())) {
        return false;
    }
    if (dialect.typed_start) {
        return true;
    }
    const bool typed = std::any_of(cells.begin(), cells.end(), [&](const Cell& cell) {
        return is_typed(kind_of(cell.text, dialect.options));
    });
    const bool spaced = first == "#" || first.starts_with("# ");
    return cells.size() == dialect.names.size() ? spaced && !typed : spaced || !typed;
}

// As when files have been joined with cat.
bool DataRows::is_header(std::span<const Cell> cells) const {
    const std::vector<std::string>& header = dialect_.header;
    bool words = false;
    for (std::size_t i = 0; i < header.size(); ++i) {
        std::string_view text = i < cells.size() ? cells[i].text : "";
        consume(text, byte_order_mark);
        if (text != header[i]) {
            return false;
        }
        words = words || kind_of(text, dialect_.options) == CellKind::word;
    }
    return words;
}

bool DataRows::keep(std::vector<Cell>& cells, std::size_t count) const {
    const std::size_t start = cells.size() - count;
    const std::size_t width = dialect_.names.size();
    std::span<const Cell> row(&cells[start], count);
    while (row.size() > width && row.back().text.empty()) {
        row = row.first(row.size() - 1);
    }
    const auto all = [&](auto holds) {
        return std::all_of(row.begin(), row.end(), [&](const Cell& c) { return holds(c.text); });
    };
    const bool blank = row.size() < width && all([](auto text) { return text.empty(); });
    if (blank || is_comment(row, dialect_) || is_header(row) || (timed_ && all(is_missing))) {
        cells.resize(start);
        return false;
    }
    if (row.size() != width) {
        throw TextError{line(), fmt::format(" has {} field{}, but the {} has {}{}", row.size(),
                                            row.size() == 1 ? "" : "s",
                                            dialect_.header.empty() ? "first row" : "header", width,
                                            dialect_.width_hint)};
    }
    cells.resize(start + width);
    return true;
}

} // namespace windrow::io
