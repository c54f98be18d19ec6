#include "src/io/text/terminal.hpp"

#include <clocale>
#include <cwchar>

#include "src/io/strings.hpp"

namespace windrow::io {
namespace {

// -1 for what is not printable.
int width_of(char32_t code) {
    static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    const bool turns = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    const locale_t before = uselocale(unicode);
    const int width = turns || code == 0 ? -1 : wcwidth(static_cast<wchar_t>(code));
    uselocale(before);
    return width;
}

Displayed displayed_character(std::string_view character) {
    const std::string bytes = to_utf32(character).value_or("");
    char32_t code = static_cast<unsigned char>(character[0]);
    std::memcpy(&code, bytes.data(), std::min(bytes.size(), sizeof code));
    if (const int width = bytes.empty() ? -1 : width_of(code); width >= 0) {
        return {std::string(character), static_cast<std::size_t>(width)};
    }
    const std::string escape = code == '\n'     ? "\\n"
                               : code == '\r'   ? "\\r"
                               : code == '\t'   ? "\\t"
                               : code <= 0xff   ? fmt::format("\\x{:02x}", std::uint32_t{code})
                               : code <= 0xffff ? fmt::format("\\u{:04x}", std::uint32_t{code})
                                                : fmt::format("\\U{:08x}", std::uint32_t{code});
    return {escape, escape.size()};
}

} // namespace

Displayed displayed(std::string_view utf8, std::size_t most_width) {
    if (utf8.size() <= most_width &&
        std::ranges::all_of(utf8, [](char c) { return c >= ' ' && c <= '~'; })) {
        return {std::string(utf8), utf8.size()};
    }
    Displayed all;
    Displayed shortened{"...", 3};
    while (!utf8.empty()) {
        const auto* const end = std::find_if(utf8.begin() + 1, utf8.end(), starts_character);
        const auto [text, width] = displayed_character({utf8.begin(), end});
        utf8 = {end, utf8.end()};
        all.text += text;
        all.width += width;
        if (all.width > most_width) {
            return shortened;
        }
        if (all.width + 3 <= most_width) {
            shortened.text.insert(shortened.text.size() - 3, text);
            shortened.width += width;
        }
    }
    return all;
}

} // namespace windrow::io
