#include "src/io/text/quoting.hpp"

#include "src/io/strings.hpp"
#include "src/io/text/cell_kind.hpp"
#include "src/io/text/number_spelling.hpp"

namespace windrow::io {
namespace {

// A formula, or one behind apostrophes: these get one more, so that no two texts become the same.
bool needs_guard(std::string_view text) {
    while (consume(text, "'")) {
    }
    if (!text.starts_with('+') && !text.starts_with('-')) {
        return !text.empty() &&
               (text[0] == '=' || text[0] == '@' || text[0] == '\t' || text[0] == '\r');
    }
    const bool digits =
        std::ranges::all_of(text.substr(1), [](char c) { return is_digit(c) || c == '.'; });
    return !digits && text.find_first_not_of(text[0]) != text.npos && !number_in(text, 0) &&
           !is_missing(text);
}

// Readers trim blanks, and may take # for the start of a comment and "Total" for a footer.
bool needs_quotes(std::string_view text, char delimiter, bool in_row) {
    bool breaks = false;
    for (const char c : text) {
        breaks |= c == delimiter || (c <= '"' && (c == '"' || is_line_end(c)));
    }
    return breaks || is_blank(text.front()) || is_blank(text.back()) || text.front() == '#' ||
           (in_row && !is_digit(text[0]) && may_be_label(text) && label_of(text) != Label::none);
}

} // namespace

[[gnu::flatten]] char* write_field(char* to, std::string_view text, char delimiter, bool in_row) {
    const bool guarded = needs_guard(text);
    // Empty text is not missing.
    if (!text.empty() && !guarded && !needs_quotes(text, delimiter, in_row)) {
        return std::copy(text.begin(), text.end(), to);
    }
    to = std::copy_n("\"'", guarded ? 2 : 1, to);
    for (const char c : text) {
        to = std::fill_n(to, c == '"' ? 2 : 1, c);
    }
    return std::fill_n(to, 1, '"');
}

bool is_own_field(std::string_view text, bool quoted, char delimiter, bool in_row) {
    return text.empty() || (needs_guard(text) ? quoted && text[0] == '\''
                                              : quoted == needs_quotes(text, delimiter, in_row));
}

std::string unguarded(std::string text, bool own) {
    return text.erase(0, own && text.starts_with('\'') && needs_guard(text) ? 1 : 0);
}

} // namespace windrow::io
