#include "src/io/text/number_spelling.hpp"

#include "src/io/strings.hpp"

namespace windrow::io {
namespace {

bool consume_minus(std::string_view& text) {
    return consume(text, "-") || consume(text, "−") || consume(text, "–");
}

bool consume_space(std::string_view& text) {
    return consume(text, " ") || consume(text, "\u00a0") || consume(text, "\u202f") ||
           consume(text, "\u2009");
}

void skip_spaces(std::string_view& text) {
    while (consume_space(text)) {
    }
}

// With the spaces around it.
std::string_view consume_currency(std::string_view& text) {
    if (text.empty() || is_digit(text[0])) {
        return {};
    }
    skip_spaces(text);
    std::string_view sign = text.substr(0, text.find_first_of("0123456789+-(., "));
    sign = sign.substr(0, std::min(sign.find("\u00a0"), sign.find("−")));
    if (sign.empty() || !is_currency(sign)) {
        return {};
    }
    text.remove_prefix(sign.size());
    consume(text, ". ");
    skip_spaces(text);
    return sign;
}

// Returns the sign between two groups of digits, or nothing.
std::string_view consume_group_sign(std::string_view& text, char decimal) {
    std::string_view rest = text;
    const bool found = consume(rest, decimal == ',' ? "." : ",") || consume(rest, "'") ||
                       consume(rest, "’") || consume_space(rest);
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
           is_among(cell,
                    "na|nan|null|n/a|none|-|--|?|.|..|n.a.|#n/a|#na|#n/a n/a|<na>|nat|-nan|"
                    "\\n|1.#ind|-1.#ind|1.#qnan|-1.#qnan|+nan|nan(ind)|-nan(ind)|nan(snan)|–|—");
}

bool is_sheet_error(std::string_view cell) {
    return is_among(cell, "#div/0!|#value!|#ref!|#name?|#num!|#null!|#spill!|#calc!");
}

bool is_marked(std::string_view cell, const std::vector<std::string>& markers, char decimal) {
    return std::ranges::any_of(markers, [&](const std::string& marker) {
        double marked = 0;
        double value = 0;
        return cell == marker ||
               (parse_number(marker, marked) &&
                parse_number(cell, value, decimal != 0 ? decimal : '.') && value == marked);
    });
}

bool is_currency(std::string_view text) {
    return (text.size() <= 3 && text.ends_with('$') && !is_digit(text[0])) ||
           is_among(
               text,
               "€|£|¥|￥|₹|₽|₩|₺|₪|₫|₴|₦|₱|฿|₿|¢|円|元|원|руб|"
               "грн|"
               "лв") ||
           is_among(text, "zł|Kč|kr|Ft|Rs|Rp|lei|usd|eur|gbp|chf|jpy|cny|cad|aud|nzd|inr|brl|mxn|"
                          "sek|nok|dkk|pln|czk|huf|rub|zar|sgd|hkd|krw");
}

bool is_unit(std::string_view text) {
    const std::size_t per = text.find('/');
    if (per != text.npos) {
        return is_unit(text.substr(0, per)) && is_unit(text.substr(per + 1));
    }
    return is_currency(text.substr(0, text.size() - (text.ends_with('.') ? 1 : 0))) ||
           is_among(text, "%|‰|°|°c|°f|℃|℉|k|c|f|degc|degf|deg c|deg f|deg|degrees|celsius|kelvin|"
                          "m|µm|μm|mm|cm|km|ft|in|mi|meters|metres|feet|m2|m3|m²|m³|km²|ha|l|ml|"
                          "s|ms|us|µs|μs|ns|sec|min|h|hr|seconds|g|µg|μg|mg|kg|t|lb|lbs|oz|v|mv|kv|"
                          "a|ma|Ω|w|kw|mw|gw|wh|kwh|mwh|gwh|j|kj|kcal|n|kn|nm|pa|hpa|kpa|mpa|bar|"
                          "mbar|psi|hz|khz|mhz|ghz|rpm|bpm|db|dbm|lx|ppm|ppb|mph|kt|cfs|b|kb|mb|gb|"
                          "tb|kib|mib|gib|bytes|kbps|mbps|pcs|count|percent|pct|unit|units|"
                          "minutes|hours|hrs|days|years|miles|кг|г|м|км|шт");
}

SpelledNumber spelled_number(std::string_view cell, char decimal) {
    // Most words end here, before the lists of signs. Only "$-" and infinities have no digit.
    const auto tells = [](char c) { return is_digit(c) || c == '-' || c == 'f' || c == 'F'; };
    if (std::ranges::none_of(cell, tells) && !contains(cell, "∞")) {
        return {};
    }
    decimal = decimal != 0 ? decimal : '.';
    SpelledNumber number{"", consume_currency(cell)};
    std::string& plain = number.plain;
    // Accountants write $- for 0, and (5) or 5- for -5.
    if (cell == "-" && !number.unit.empty()) {
        return {"0", number.unit};
    }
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
    if (!cell.empty() && !is_digit(cell[0]) && is_among(cell, "inf|infinity|∞")) {
        return {plain + "inf", number.unit};
    }
    if (std::string_view rest = cell; number.unit.empty()) {
        number.unit = consume_currency(rest);
        cell = number.unit.empty() ? cell : rest;
    }
    const std::size_t sign = plain.size();
    const std::size_t had = cell.size();
    if (!move_whole_part(cell, plain, decimal)) {
        return {};
    }
    std::size_t digits = plain.size() - sign;
    number.grouped = had - cell.size() > digits;
    if (consume(cell, {&decimal, 1})) {
        digits += move_digits(cell, plain += '.');
    }
    if (!equal_ignoring_case(cell, "eur") && (consume(cell, "e") || consume(cell, "E"))) {
        plain += consume(cell, "+") || !consume_minus(cell) ? "e" : "e-";
        digits = move_digits(cell, plain) > 0 ? digits : 0;
    }
    skip_spaces(cell);
    if (digits == 0 || !(cell.empty() || (number.unit.empty() && is_unit(cell)))) {
        return {};
    }
    number.unit = cell.empty() ? number.unit : cell;
    return number;
}

std::optional<double> number_in(std::string_view cell, char decimal) {
    double value = 0;
    const bool found = parse_number(spelled_number(cell, decimal).plain, value) ||
                       (decimal == 0 && parse_number(spelled_number(cell, ',').plain, value));
    return found ? std::optional(value) : std::nullopt;
}

std::string why_no_number(std::string_view cell, char decimal, std::string_view unit) {
    const bool comma = decimal == ',';
    if (!is_utf8(cell)) {
        return std::string(not_utf8);
    }
    if (!number_in(cell, decimal) && spelled_number(cell, comma ? '.' : ',')) {
        return fmt::format("is not a number where the decimal mark is '{}'; see --decimal",
                           decimal);
    }
    return fmt::format("is not a number{}; if it stands for a missing value, say --na='{}'{}",
                       !number_in(cell, decimal) ? ""
                       : unit.empty()            ? " without a unit, as the first ones are"
                                                 : fmt::format(" in {}, as the others are", unit),
                       shown(cell),
                       number_in(cell, decimal) ? "" : ", and for rows below the table --footer N");
}

} // namespace windrow::io
