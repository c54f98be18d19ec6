// Small operations on text.
#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <string>

#include <fmt/ranges.h>

#include "src/core/exports.hpp"

namespace windrow::io {

constexpr bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_line_end(char c) { return c == '\n' || c == '\r'; }
constexpr bool starts_character(char c) { return (c & 0xc0) != 0x80; } // of UTF-8
constexpr char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
constexpr bool is_letter(char c) { return lower(c) >= 'a' && lower(c) <= 'z'; }

constexpr bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}
constexpr bool contains_any(std::string_view text, std::string_view signs) {
    return text.find_first_of(signs) != std::string_view::npos;
}

// Removes `prefix` if `text` starts with it.
constexpr bool consume(std::string_view& text, std::string_view prefix) {
    const bool found = text.starts_with(prefix);
    text.remove_prefix(found ? prefix.size() : 0);
    return found;
}

constexpr std::string_view trimmed(std::string_view text) {
    while (!text.empty() && is_blank(text.front())) {
        text.remove_prefix(1);
    }
    while (!text.empty() && is_blank(text.back())) {
        text.remove_suffix(1);
    }
    return text;
}

constexpr bool equal_ignoring_case(std::string_view a, std::string_view b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                      [](char x, char y) { return lower(x) == lower(y); });
}

// As the names of columns are matched.
constexpr bool are_alike(std::string_view a, std::string_view b) {
    return equal_ignoring_case(trimmed(a), trimmed(b));
}

// Whether `word` is among `words`, which are separated by '|', in any letter case.
constexpr bool is_among(std::string_view word, std::string_view words) {
    while (!words.empty()) {
        std::size_t length = 0; // so short that a loop is faster than memchr
        while (length < words.size() && words[length] != '|') {
            ++length;
        }
        if (length == word.size() && equal_ignoring_case(word, words.substr(0, length))) {
            return true;
        }
        words.remove_prefix(std::min(length + 1, words.size()));
    }
    return false;
}

// Input text, made short and harmless for a message on a terminal.
WINDROW_FOR_MODULES std::string shown(std::string_view text, std::size_t most_bytes = 60);

// From one character encoding to another, through iconv. Give each thread its own.
class Converter {
public:
    // Throws a usage Failure for a name that iconv does not know.
    Converter(const std::string& from, const std::string& to);

    // Moves from the front of `input` to the front of `output`, and shortens both. After the `last`
    // input, it gives up what it holds back. Returns false at bytes that are no character.
    bool advance(std::string_view& input, std::span<char>& output, bool last);
    // Null unless all of `text` is valid.
    std::optional<std::string> operator()(std::string_view text);

private:
    std::unique_ptr<void, int (*)(void*)> state_;
};

// Between UTF-8 and little-endian code points. Null for what is not valid.
std::optional<std::string> to_utf32(std::string_view utf8);
std::optional<std::string> from_utf32(std::string_view utf32);

inline bool is_utf8(std::string_view text) {
    std::uint64_t bits =
        text.size() < 8 ? std::reduce(text.begin(), text.end(), 0, std::bit_or()) : 0;
    for (std::size_t at = 0; text.size() >= 8 && at < text.size(); at += 8) {
        std::uint64_t word = 0;
        std::memcpy(&word, &text[std::min(at, text.size() - 8)], sizeof word);
        bits |= word;
    }
    return (bits & 0x8080'8080'8080'8080) == 0 || to_utf32(text);
}

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
constexpr std::string_view not_utf8 =
    "is not UTF-8; name its encoding, as in --encoding windows-1252";

} // namespace windrow::io
