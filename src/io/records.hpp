// Splits delimited text into records and fields.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "src/io/text.hpp"

namespace windrow::io {

// Something wrong with a piece of text. Whoever knows where that piece lies adds the place.
struct TextError {
    std::int64_t line; // from 0, within the piece
    std::string what;  // continues "FILE line N"
};

struct Cell {
    std::string_view text; // without its quotes; a quote inside is still doubled
    bool quoted = false;

    std::string unescaped() const;
};

// A quote opens a field only at its start, so 5" of rain is an ordinary value.
class Records {
public:
    Records(std::string_view text, char delimiter)
        : next_(text.data()), end_(text.data() + text.size()), delimiter_(delimiter) {}

    // Reads the next record that is not a blank line. Returns false at the end.
    bool next(std::vector<Cell>& cells);

    // Where the latest record began.
    std::int64_t line() const { return line_; }
    // What follows it, and how many lines came before that.
    std::string_view rest() const { return {next_, end_}; }
    std::int64_t lines_read() const { return lines_read_; }

private:
    Cell quoted_cell();

    const char* next_;
    const char* end_;
    char delimiter_;
    std::int64_t line_ = 0;
    std::int64_t lines_read_ = 0;
};

// The length of the complete records at the start of `text`.
std::size_t complete_records(std::string_view text, char delimiter);

// The length of `text` without the lines at its end that hold nothing but separators.
std::size_t without_empty_rows(std::string_view text, char delimiter);

} // namespace windrow::io
