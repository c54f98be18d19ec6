// The rows at the end of a text file that are not data: empty ones, notes, and totals that add up.
#pragma once

#include <set>

#include "src/io/text/column_parser.hpp"

namespace windrow::io {

// The records at the end of some text that look like a footer.
struct Tail {
    // `text` is whole records.
    Tail(std::string_view text, const Layout& layout);

    std::size_t start;                  // the length of the text, if there are none
    std::vector<std::string_view> rows; // those that are neither empty nor comments
    std::vector<SummaryRow> summaries;  // those that could also be data; `row` is among `rows`
};

// Adds up the columns of a table as it is read, to tell totals from data that looks like them. Its
// questions are TextErrors.
class Audit {
public:
    explicit Audit(const Layout& layout) : layout_(layout), columns_(layout.width()) {}

    // Takes the next block, which starts after `lines` lines. Asks about a row among the data that
    // adds up those above it.
    void see(const ParsedBlock& block, const std::vector<Request>& requests, std::int64_t lines);
    // How many bytes of the table's tail are data.
    std::size_t data_in(std::string_view text, std::int64_t lines) const;
    // Asks about a first row that is a total, and a last one that has no label to show it.
    void finish() const;

    // For the reader of one part of a file, who must know when to look at the others.
    // Whether see() would have no more to say about such a row.
    bool is_settled(const RowLabel& row) const { return !is_new(row) && !labelled_top_; }
    // Whether the last row could be the sum of these, and of any others before them.
    bool may_end_in_total() const;

private:
    enum class Match { none, plain, beyond_chance };

    std::vector<Totals> with(const ParsedBlock& block, const std::vector<Request>& requests,
                             std::int64_t rows) const;
    static Match match(const SummaryRow& row, const std::vector<Totals>& above);
    // In how many digits that row is the sum of all others.
    int summed_digits(double Totals::*row) const;
    // Whether nothing shows that rows with this label are data.
    bool is_new(const RowLabel& row) const {
        return !known_.contains(row.label) && !layout_.keys[row.column];
    }

    const Layout& layout_;
    std::vector<Totals> columns_;
    std::set<Label> known_; // that rows of data have had
    std::int64_t rows_ = 0;
    std::optional<std::int64_t> labelled_top_; // the line of the first row
    std::int64_t last_line_ = 0;
    bool last_unlabelled_ = false;
};

} // namespace windrow::io
