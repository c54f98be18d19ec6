#include "src/io/text/quoting.hpp"

#include <charconv>

#include "src/io/strings.hpp"

namespace windrow::io {
namespace {

// With either decimal mark, and perhaps thousands separators.
bool is_number(std::string_view text) {
    double value = 0;
    return !text.empty() && text.front() != '-' &&
           (std::from_chars(text.begin(), text.end(), value).ptr == text.end() ||
            (is_digit(text.front()) &&
             text.find_first_not_of("0123456789.,") == std::string_view::npos));
}

bool is_formula(std::string_view text) {
    const char first = text.front();
    return first == '=' || first == '@' || first == '\t' || first == '\r' ||
           ((first == '+' || first == '-') && !is_number(text.substr(1)));
}

// Readers trim blanks, and may take # for the start of a comment.
bool needs_quotes(std::string_view text, char delimiter) {
    return is_blank(text.front()) || is_blank(text.back()) || text.front() == '#' ||
           std::any_of(text.begin(), text.end(), [=](char c) {
               return c == delimiter || c == '"' || c == '\n' || c == '\r';
           });
}

} // namespace

char* write_field(char* to, std::string_view text, char delimiter) {
    if (text.empty()) {
        return std::fill_n(to, 2, '"'); // not missing
    }
    const bool quoted = needs_quotes(text, delimiter);
    to = std::fill_n(to, quoted ? 1 : 0, '"');
    to = std::fill_n(to, is_formula(text) ? 1 : 0, '\'');
    if (!quoted) {
        return std::copy(text.begin(), text.end(), to);
    }
    for (const char c : text) {
        to = std::fill_n(to, c == '"' ? 2 : 1, c);
    }
    return std::fill_n(to, 1, '"');
}

} // namespace windrow::io
