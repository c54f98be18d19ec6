#include "src/io/text/number_spelling.hpp"

#include "src/io/strings.hpp"

namespace windrow::io {
namespace {

// Each in UTF-8 and then, if it has one, in Windows-1252.
bool consume_minus(std::string_view& text) {
    return consume(text, "-") || consume(text, "−") || consume(text, "–") || consume(text, "\x96");
}

bool consume_wide_space(std::string_view& text) {
    return consume(text, "\u00a0") || consume(text, "\xa0") || consume(text, "\u202f") ||
           consume(text, "\u2009");
}

// Returns the sign between two groups of digits, or nothing.
std::string_view consume_group_sign(std::string_view& text, char decimal) {
    std::string_view rest = text;
    const bool found = consume(rest, decimal == ',' ? "." : ",") || consume(rest, " ") ||
                       consume(rest, "'") || consume(rest, "’") || consume(rest, "\x92") ||
                       consume_wide_space(rest);
    if (!found || rest.empty() || !is_digit(rest[0])) {
        return {};
    }
    const std::string_view sign = text.substr(0, text.size() - rest.size());
    text = rest;
    return sign;
}

std::size_t move_digits(std::string_view& from, std::string& to) {
    const std::size_t count = std::find_if_not(from.begin(), from.end(), is_digit) - from.begin();
    to += from.substr(0, count);
    from.remove_prefix(count);
    return count;
}

// Groups have three digits; in India, those before the last have two.
bool move_whole_part(std::string_view& from, std::string& to, char decimal) {
    const bool zero = from.starts_with('0');
    std::size_t digits = move_digits(from, to);
    const std::string_view first = digits > 0 ? consume_group_sign(from, decimal) : "";
    if (first.empty()) {
        return true;
    }
    if (zero || digits > 3) {
        return false;
    }
    for (std::string_view sign = first; !sign.empty(); sign = consume_group_sign(from, decimal)) {
        digits = move_digits(from, to);
        if (sign != first || (digits != 3 && (digits != 2 || sign != ","))) {
            return false;
        }
    }
    return digits == 3;
}

} // namespace

bool is_missing(std::string_view cell) {
    return cell.empty() ||
           is_among(cell, "na|nan|null|n/a|none|-|--|?|.|..|n.a.|#n/a|#na|#n/a n/a|<na>|nat|-nan|"
                          "\\n|1.#ind|-1.#ind|1.#qnan|-1.#qnan|–|—|\x96|\x97");
}

bool is_marked(std::string_view cell, const std::vector<std::string>& markers, char decimal) {
    return std::any_of(markers.begin(), markers.end(), [&](const std::string& marker) {
        double marked = 0;
        double value = 0;
        return cell == marker || (parse_number(marker, marked) &&
                                  parse_number(cell, value, decimal) && value == marked);
    });
}

std::optional<std::string> plain_number(std::string_view cell, char decimal) {
    while (consume_wide_space(cell)) {
    }
    std::string plain;
    // Accountants write (5) or 5- for -5.
    if (cell.size() > 2 && cell.starts_with('(') && cell.ends_with(')')) {
        cell = cell.substr(1, cell.size() - 2);
        plain = "-";
    } else if (cell.ends_with('-')) {
        cell.remove_suffix(1);
        plain = "-";
    } else if (consume_minus(cell)) {
        plain = "-";
    } else {
        consume(cell, "+");
    }
    if (is_among(cell, "inf|infinity|∞")) {
        return plain + "inf";
    }
    const std::size_t sign = plain.size();
    if (!move_whole_part(cell, plain, decimal)) {
        return std::nullopt;
    }
    std::size_t digits = plain.size() - sign;
    if (consume(cell, {&decimal, 1})) {
        digits += move_digits(cell, plain += '.');
    }
    if (consume(cell, "e") || consume(cell, "E")) {
        plain += consume(cell, "+") || !consume_minus(cell) ? "e" : "e-";
        digits = move_digits(cell, plain) > 0 ? digits : 0;
    }
    while (consume_wide_space(cell)) {
    }
    return digits > 0 && cell.empty() ? std::optional(std::move(plain)) : std::nullopt;
}

void DecimalEvidence::see(std::string_view cell) {
    if (mark_ != 0) {
        return;
    }
    if (!contains_any(cell, ".,")) {
        whole_ |= cell != "0" && !cell.empty() && is_digit(cell.back());
        return;
    }
    const NumberReadings readings(cell);
    if (readings.point && readings.comma) {
        (contains(cell, ".") ? point_ : comma_) = true;
        padded_ |= cell.ends_with('0');
    } else if (readings.any()) {
        mark_ = readings.point ? '.' : ',';
    }
}

} // namespace windrow::io
