// How a text file's lines make a table, as its start and the options show.
#pragma once

#include <unordered_map>

#include "src/io/text/cell_kind.hpp"
#include "src/io/text/records.hpp"

namespace windrow::io {

// By which a file's columns are judged.
constexpr std::int64_t sample_rows = 1000;

struct Layout {
    TextOptions options; // in which `blank_lines` is null only if that is in doubt
    Separator separator = {};
    std::vector<std::string> names = {}; // none if the sample has no rows
    std::vector<CellKind> kinds = {};    // of most of each column's first cells
    std::vector<bool> keys = {};
    std::vector<std::size_t> label_columns = {}; // in which a row may be called a total
    bool has_header = false;
    bool row_names = false;
    // Columns are named and quoted as windrow does it, so needless quotes carry a meaning.
    bool own_quoting = false;

    // What lies before the data. Its rows of words may come again, as when files are joined.
    std::size_t head_bytes = 0;
    std::int64_t head_lines = 0;
    std::vector<std::vector<std::string>> head_rows = {};
    std::size_t head_hash = 0;
    bool drops_head = false; // it has more than the names

    bool has_data = false;               // if not, a longer sample may give another answer
    std::string width_advice = {};       // for a row that does not have the table's width
    std::vector<TextError> remarks = {}; // on lines that are left out, or perhaps should be

    // In JSON Lines, a member's kind is that of its first value.
    bool is_json = false;
    std::unordered_map<std::string, std::size_t> members = {}; // their places among the names
    bool is_partial = false;                                   // a pipe may bring more of them
    bool notes_new_members = false; // and the query would have used those

    std::size_t width() const { return names.size(); }
};

// `text` is the start of the file, up to the end of a line, or the `whole` of it. The result refers
// to `options`. Throws TextError.
Layout find_layout(std::string_view text, bool whole, const ReadOptions& options);

} // namespace windrow::io
