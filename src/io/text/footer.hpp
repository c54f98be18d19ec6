// The rows at the end of a text file that are not data: empty ones, notes, and totals that add up.
#pragma once

#include <cmath>

#include "src/io/text/column_parser.hpp"

namespace windrow::io {

// Where the rows at the end of `text`, which is whole records, start to look like a footer.
std::size_t tail_start(std::string_view text, const Layout& layout);

// The first line of a tail that is neither empty nor a comment; empty if there is none.
std::string_view first_note(std::string_view tail, const Layout& layout);

// Adds up the columns of a table as it is read, to tell totals from data that looks like them.
class Audit {
public:
    explicit Audit(const Layout& layout) : layout_(layout), columns_(layout.width()) {}

    // Takes the next block, which starts after `lines` lines. Throws TextError for a row among the
    // data that adds up those above it.
    void see(const ParsedBlock& block, const std::vector<Request>& requests, std::int64_t lines);

    // Whether data_in() depends on the blocks that have been seen.
    static bool is_needed(std::string_view tail, const Layout& layout);
    // How many bytes of the table's tail are data. Throws TextError where that is in doubt.
    std::size_t data_in(std::string_view tail, std::int64_t lines) const;

    // Throws TextError if the last row has no label to show it, and still adds up the others.
    void finish() const;

private:
    struct Totals {
        double sum = 0;
        double size = 0; // the sum of the absolute values
        std::int64_t count = 0;
        double last = NAN;
        bool varies = false;
        char decimal = 0;
        bool spoilt = false; // by a cell that is no number
    };
    enum class Match { none, plain, beyond_chance };

    static void add(std::vector<Totals>& to, const ParsedBlock& block,
                    const std::vector<Request>& requests, std::int64_t rows);
    static Match match(const SummaryRow& row, const std::vector<Totals>& above);
    bool is_known(Label label) const { return known_[static_cast<std::size_t>(label)]; }

    const Layout& layout_;
    std::vector<Totals> columns_;
    std::bitset<8> known_; // labels that rows of data have had
    std::int64_t last_line_ = 0;
    bool last_unlabelled_ = false;
};

} // namespace windrow::io
