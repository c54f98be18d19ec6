// How the input is written: what the user has said, and what a reader is told for each column.
#pragma once

#include <functional>

#include "src/io/column.hpp"
#include "src/io/extent.hpp"
#include "src/io/format.hpp"

namespace windrow::io {

// Limits far above any real file, so that a damaged one is refused before it fills the memory.
constexpr std::size_t max_columns = 100'000;
constexpr std::size_t max_record_bytes = std::size_t{16} << 20;

// Of the three numbers in 01/02/03.
enum class DateOrder { day_first, month_first, year_first };
enum class BlankLines { skip, missing };
enum class BadRows { error, skip, missing };

// What is null here is worked out from the input.
struct TextOptions {
    bool strict = false; // or else it has the plainest value
    std::optional<std::string> encoding;
    std::optional<char> delimiter; // a space stands for any run of spaces and tabs
    std::optional<char> decimal;
    std::vector<std::string> missing; // besides the usual markers
    std::optional<std::int64_t> skip; // lines before the table
    std::optional<bool> header;
    std::optional<std::int64_t> footer; // rows after it
    bool skip_totals = false;
    std::optional<std::string> comment; // empty if no line is one
    std::optional<BlankLines> blank_lines;
    std::optional<std::string> time_format;
    std::optional<DateOrder> date_order;
    BadRows bad_rows = BadRows::error;
    // The query is evidence too.
    std::vector<std::string> keys;  // columns in which "Total" may be a key like any other
    std::vector<std::string> named; // all columns that it names
    bool positions_matter = true;   // a row of missing values could change a result
    // JSON is read on for members that its first rows lack: for these, or for any.
    std::vector<std::string> needed;
    bool all_members = false;
};

struct ReadOptions {
    std::optional<Format> format;
    std::optional<Type> type; // of a raw file, or forced on text
    bool awaited = true;      // someone may be waiting for the results of a pipe's first rows
    // --time-unit, as ticks per second: what a time that is a number counts.
    std::optional<std::int64_t> time_unit;
    bool unit_of_numbers = false; // it says nothing of other times, whose resolution it else is
    Format copies_to = Format::csv;
    bool types_copies = false; // there are some, and that format has types
    std::int64_t memory = 0;   // bytes that the reader may have in flight; 0 for no limit
    std::size_t tasks = 0;     // that share those; 0 for as many as the workers need
    // Set by a caller that can start over. The reader may then take integer columns for what their
    // first rows are, the members of JSON likewise, and small files for the like of the first,
    // without a pass. It says so here, and fails when they turn out otherwise.
    bool* guessed = nullptr;
    bool spools = false;      // a pipe is copied to a temporary file first
    bool has_folders = false; // or else a path gives only the columns that the query names
    std::optional<std::string> file_column = {};
    RowTest may_match = {}; // if it is set, rows that fail it may be left unread
    TextOptions text = {};
    Notice notice = [](const std::string& /*text*/) {}; // hears of what is left out
};

// How one file writes one column, and what it is read as. A cell that does not fit is an error.
struct Notation {
    ColumnType type = {};
    // What becomes of a number that `type` does not hold as it is written.
    enum class Fit { widens, is_refused, is_forced } fit = Fit::widens;
    bool negative = false; // as in ValueType

    // Where these two are open, a cell whose meaning depends on them is refused.
    char decimal = 0;
    std::optional<DateOrder> date_order = {};
    bool disputed = false; // other files differ in them, so only this one's cells can tell

    std::string unit = {}; // such as $ or kg
    std::optional<std::string> time_format = {};
    std::optional<std::int64_t> time_unit = {}; // as in ReadOptions
    std::int64_t factor = 1;                    // brings a duration to the unit of the others
};

struct Request {
    std::size_t field;
    Role role = Role::value;
    Notation notation = {};
};

} // namespace windrow::io
