#include "src/io/text/table_start.hpp"

namespace windrow::io {
namespace {

constexpr std::size_t most_title_rows = 100;

class Finder {
public:
    Finder(const SampleRows& rows, const TextOptions& options) : rows_(rows), options_(options) {}

    TableStart find() const {
        const auto starting_at = [&](std::size_t top) { return table_at(rows_, top, options_); };
        const std::size_t typed = next_typed(rows_, 0);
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
            if (!best || (row + 1 == typed && is_title_of(*best, row)) ||
                (names(candidate) > names(rows_[*best]) &&
                 (candidate.after_gap || rows_[*best].used == 1 ||
                  count_units(candidate) < candidate.words))) {
                best = row;
            }
        }
        return best;
    }

    // For two rows with as many words, of which the lower is just above the data.
    bool is_title_of(std::size_t upper, std::size_t lower) const {
        const SampleRow& row = rows_[lower];
        if (row.words < rows_[upper].words) {
            return false;
        }
        // A title has one or two pieces, and is more often a phrase than a name is.
        const bool phrase = contains(rows_[upper].text, " ") && !contains(row.text, " ") &&
                            (row.used == 1 || contains(rows_[upper].text, ", "));
        return row.after_gap || (row.used <= 2 && count_units(row) == 0 &&
                                 (phrase || is_no_data(rows_, row, lower + 1)));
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
        const std::size_t typed = next_typed(rows_, header);
        const std::size_t unnamed = row.kind(0) == CellKind::empty ? 1 : 0;
        if (row.cells[0].text == top.cells[0].text ||
            row.words + unnamed < std::max(row.used, rows_[typed].used)) {
            return false;
        }
        const bool labels = std::all_of(&top, &row, [](const SampleRow& above) {
            return !is_typed(above.kind(0)) || above.used == 1;
        });
        const bool other_width = !fits(top, rows_[typed]) || top.used < row.used;
        const bool longer = rows_.size() - header >= header - table.top;
        const bool typed_start = row.used > 1 && is_typed(column_kind(rows_, typed, 0));
        const bool other_kinds =
            is_typed(top.kind(1)) && column_kind(rows_, typed, 1) != top.kind(1);
        return labels && top.used + row.used > 2
                   ? other_width || typed_start || other_kinds || (row.after_gap && longer)
                   : other_width && row.after_gap && longer;
    }

    const SampleRows& rows_;
    const TextOptions& options_;
};

} // namespace

TableStart find_table_start(const SampleRows& rows, const TextOptions& options) {
    return Finder(rows, options).find();
}

} // namespace windrow::io
