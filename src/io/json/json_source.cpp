#include "src/io/json/json_source.hpp"

#include "src/io/strings.hpp"

namespace windrow::io {
namespace {

constexpr std::string_view json_blanks = " \t\r\n\x1e";

// It only follows brackets and quotes. What lies between them is for the parser to judge.
struct ItemCutter {
    std::int64_t depth = 0; // in the item
    bool in_array = false;
    bool in_item = false;
    bool quoted = false;
    bool escaped = false;

    // What to write for `c`, if anything.
    std::optional<char> take(char c) {
        if (quoted) {
            quoted = std::exchange(escaped, !escaped && c == '\\') || c != '"';
            return is_line_end(c) ? '\1' : c; // which is no more allowed there
        }
        const bool blank = c == ' ' || c == '\t' || is_line_end(c);
        if (depth == 0 && (blank || c == ',' || c == (in_array ? ']' : '['))) {
            in_array ^= !blank && c != ',';
            return std::exchange(in_item, false) ? std::optional('\n') : std::nullopt;
        }
        in_item = true;
        quoted = c == '"';
        depth += int{c == '{' || c == '['} - int{depth > 0 && (c == '}' || c == ']')};
        return blank ? ' ' : c;
    }

    bool operator()(std::string_view& input, std::span<char>& output, bool /*last*/) {
        std::size_t read = 0;
        std::size_t written = 0;
        for (; read < input.size() && written < output.size(); ++read) {
            if (const std::optional<char> c = take(input[read])) {
                output[written++] = *c;
            }
        }
        input.remove_prefix(read);
        output = output.subspan(written);
        return in_array || depth > 0;
    }
};

} // namespace

JsonShape json_shape(Source& text) {
    constexpr std::size_t most_blanks = 4096;
    const auto skip_blanks = [&](std::size_t at) {
        while (at < most_blanks && text.peek(at + 1).size() > at &&
               contains(json_blanks, text.peek(at + 1).substr(at, 1))) {
            ++at;
        }
        return at;
    };
    const auto sign_at = [&](std::size_t at) {
        return text.peek(at + 1).size() > at ? text.peek(at + 1)[at] : '\0';
    };
    const std::size_t first = skip_blanks(0);
    if (sign_at(first) != '{' && sign_at(first) != '[') {
        return JsonShape::none;
    }
    const std::size_t second = skip_blanks(first + 1);
    const char next = sign_at(second);
    if (sign_at(first) == '[') {
        return next == '{' || next == ']' ? JsonShape::items : JsonShape::none;
    }
    return next != '"' && next != '}' ? JsonShape::none
           : contains_any(text.peek(second).substr(first, second - first), "\r\n")
               ? JsonShape::items
               : JsonShape::lines;
}

Source item_lines(Source text) {
    return {std::move(text), {"an array or an object", [] { return Decoder(ItemCutter()); }}};
}

} // namespace windrow::io
