// Splits delimited text into records and fields. A line ends in LF, CRLF or CR.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "src/io/strings.hpp"

namespace windrow::io {

// Something wrong with a piece of text. Whoever knows where that piece lies adds the place.
struct TextError {
    template <class... Values>
    TextError(std::int64_t line, fmt::format_string<Values...> text, Values&&... values)
        : line(line), what(fmt::format(text, std::forward<Values>(values)...)) {}

    TextError of_one_row() && {
        is_bad_row = true;
        return std::move(*this);
    }

    bool is_bad_row = false; // it concerns a row that could be left out
    std::int64_t line;       // from 0, within the piece
    std::string what;        // continues "FILE line N"
};

struct Separator {
    static constexpr char none = '\n';
    static constexpr char blanks = ' '; // any run of spaces and tabs

    char mark = ',';
    // For blanks: what a single space leaves in one piece.
    enum class Joins { nothing, date_and_clock, everything } joins = Joins::nothing;
    std::string_view comment = {}; // lines that start with this hold no record
};

struct Cell {
    std::string_view text; // without its quotes; a quote inside is still doubled
    bool quoted = false;
    bool stored = false; // in a format with types, where spaces count and empty is not missing

    // With single quotes.
    std::string plain() const;
    // For numbers and times, which may also have spaces inside their quotes.
    std::string_view bare() const { return quoted || stored ? trimmed(text) : text; }
};

// Finds separators and line ends, and the end of the text, 64 bytes at a time.
class Stops {
public:
    Stops(const char* end, char mark) : end_(end), mark_(mark) {}

    // The first at or after `from`, which lies beyond the one found last.
    const char* next(const char* from);

private:
    static constexpr int window_bytes = 64;

    void scan(const char* from);

    const char* end_;
    char mark_;
    const char* window_ = nullptr;
    std::uint64_t bits_ = 0; // the stops in the window that have not been passed
};

using ByteSet = std::array<bool, 256>;

// A quote opens a field only at its start, so 5" of rain is an ordinary value.
class Records {
public:
    Records(std::string_view text, Separator separator)
        : next_(text.data()), end_(text.data() + text.size()), separator_(separator),
          stops_(end_, separator.mark) {}

    // Appends the cells of the next record, of which a blank line has one. Returns their number,
    // which is 0 at the end. Throws TextError.
    std::size_t next(std::vector<Cell>& cells);

    // Fills `cells` with records for as long as they are usual: on one line, with `width` cells
    // that have no blanks around them and no quote inside, and without a `suspect` first byte.
    // Returns their number.
    std::size_t next_usual(std::span<Cell> cells, std::size_t width, const ByteSet& suspect);

    // After next() has thrown or given a bad record: goes on with the line after that one's first.
    void skip_line();

    // Where the latest record began.
    std::int64_t line() const { return line_; }
    std::string_view latest() const { return {start_, next_}; } // from next()
    // What follows it, and how many lines came before that.
    std::string_view rest() const { return {next_, end_}; }
    std::int64_t lines_read() const { return lines_read_; }

private:
    void read_delimited(std::vector<Cell>& cells);
    void read_aligned(std::vector<Cell>& cells);
    const char* end_of_aligned_cell() const;
    Cell quoted_cell();

    const char* start_ = nullptr; // of the latest record that next() has begun
    const char* next_;
    const char* end_;
    Separator separator_;
    Stops stops_;
    std::int64_t line_ = 0;
    std::int64_t lines_read_ = 0;
};

// A line that cannot be split is one cell, and a comment has none.
struct Record {
    std::vector<Cell> cells;
    std::string_view text; // with its line end
    std::int64_t lines = 1;
};
Record first_record(std::string_view text, Separator separator);

inline bool is_blank_line(std::span<const Cell> cells) {
    return cells.size() == 1 && cells[0].text.empty() && !cells[0].quoted;
}

// No fewer than the records of `text`.
std::int64_t count_line_ends(std::string_view text);

// The length of the first line, with its end.
std::size_t first_line(std::string_view text);

// That of up to `count` lines.
std::size_t first_lines(std::string_view text, std::int64_t count);

// The length of the complete lines at the start of `text`.
std::size_t complete_lines(std::string_view text);

// Where the last record of `text` starts, which is not empty.
std::size_t last_record(std::string_view text, Separator separator);

// The length of the complete records at the start of `text`.
std::size_t complete_records(std::string_view text, Separator separator);

} // namespace windrow::io
