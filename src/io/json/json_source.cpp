#include "src/io/json/json_source.hpp"

#include <utility>

#include "src/io/strings.hpp"

namespace windrow::io {
namespace {

constexpr std::string_view json_blanks = " \t\r\n\x1e";

// It only follows brackets and quotes. What lies between them is for the parser to judge. A broken
// item ends with the line of its open quote, or where a line begins with the next object.
struct ItemCutter {
    bool of_arrays;
    std::int64_t depth = 0; // in the item
    bool in_array = false;
    bool in_item = false;
    bool quoted = false;
    bool escaped = false;
    char previous = '\n';

    // Whether the item ends before `c`, which has then yet to be taken.
    bool ends_before(char c) const {
        const bool closed = depth == 0 && !quoted;
        return in_item &&
               (is_line_end(c) ? quoted || closed
                : is_line_end(previous)
                    ? c == '{' && !in_array
                    : closed && (previous == '}' || (in_array && (c == ',' || c == ']'))));
    }

    // What to write for `c`, if anything.
    std::optional<char> take(char c) {
        previous = c;
        if (quoted) {
            quoted = std::exchange(escaped, !escaped && c == '\\') || c != '"';
            return c;
        }
        const bool blank = c == ' ' || c == '\t' || is_line_end(c);
        if (!in_item && (blank || c == ',' || (of_arrays && c == (in_array ? ']' : '[')))) {
            in_array ^= !blank && c != ',';
            return std::nullopt;
        }
        in_item = true;
        quoted = c == '"';
        depth += int{c == '{' || c == '['} - int{depth > 0 && (c == '}' || c == ']')};
        return blank ? ' ' : c;
    }

    bool operator()(std::string_view& input, std::span<char>& output, bool /*last*/) {
        std::size_t read = 0;
        std::size_t written = 0;
        while (read < input.size() && written < output.size()) {
            if (ends_before(input[read])) {
                *this = {.of_arrays = of_arrays, .in_array = in_array};
                output[written++] = '\n';
            } else if (const std::optional<char> c = take(input[read++])) {
                output[written++] = *c;
            }
        }
        input.remove_prefix(read);
        output = output.subspan(written);
        return in_array || depth > 0;
    }
};

// Whether the first line that begins as an object does is a whole one, and no row of a table.
bool follows_banner(Source& source) {
    constexpr std::size_t most_bytes = 4096;
    constexpr std::chrono::milliseconds patience(50);
    const std::string_view text =
        source.peek(most_bytes, Clock::now() + patience).substr(0, most_bytes);
    const std::size_t start = text.find("\n{\"");
    const std::string_view line =
        start != text.npos ? trimmed(text.substr(start + 1, text.find('\n', start + 1) - start - 1))
                           : "";
    const std::string_view above = text.substr(0, start);
    return line.ends_with('}') && !contains(line, "\t") && std::ranges::count(above, '"') % 2 == 0;
}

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
        return follows_banner(text) ? JsonShape::lines : JsonShape::none;
    }
    const std::size_t second = skip_blanks(first + 1);
    const char next = sign_at(second);
    if (sign_at(first) == '[') {
        return next == '{' || next == ']' ? JsonShape::items
               : follows_banner(text)     ? JsonShape::lines
                                          : JsonShape::none;
    }
    return next != '"' && next != '}' ? JsonShape::none
           : contains_any(text.peek(second).substr(first, second - first), "\r\n")
               ? JsonShape::items
               : JsonShape::lines;
}

Source item_lines(Source text) {
    const std::string_view start = text.peek(0);
    const ItemCutter cutter{start.find('[') < start.find('{')};
    return {std::move(text), {"an array or an object", [cutter] { return Decoder(cutter); }}};
}

} // namespace windrow::io
