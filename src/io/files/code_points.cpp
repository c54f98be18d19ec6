#include "src/io/files/code_points.hpp"

#include <bit>

namespace windrow::io {
namespace {

bool is_character(char32_t point) {
    return point < 0xd800 || (point >= 0xe000 && point <= 0x10ffff);
}

int utf8_length(char32_t point) {
    return point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
}

} // namespace

char32_t take_code_point(std::string_view& text) {
    const auto lead = static_cast<unsigned char>(text.front());
    const int length = std::countl_one(lead);
    char32_t point = lead & (0x7f >> length);
    bool valid = length >= 2 && length <= std::ssize(text);
    for (int i = 1; valid && i < length; ++i) {
        valid = (text[i] & 0xc0) == 0x80;
        point = point << 6 | (text[i] & 0x3f);
    }
    valid = valid && is_character(point) && utf8_length(point) == length;
    text.remove_prefix(valid ? length : 1);
    return valid ? point : lead;
}

void append_code_point(std::string& utf8, char32_t point) {
    point = is_character(point) ? point : 0xfffd;
    const int length = utf8_length(point);
    utf8 += static_cast<char>((length > 1 ? 0xff00 >> length : 0) | point >> (6 * (length - 1)));
    for (int rest = length - 2; rest >= 0; --rest) {
        utf8 += static_cast<char>(0x80 | ((point >> (6 * rest)) & 0x3f));
    }
}

} // namespace windrow::io
