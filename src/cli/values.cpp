#include "src/cli/values.hpp"

#include <charconv>
#include <cmath>
#include <filesystem>

#include "codelets/ops/basics.hpp"
#include "src/core/lists.hpp"
#include "src/io/strings.hpp"

namespace windrow::cli {
namespace {

std::optional<std::int64_t> whole(std::string_view text) {
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (end != text.end() || error == std::errc::invalid_argument) {
        return std::nullopt;
    }
    return error == std::errc() ? value : text[0] == '-' ? -ops::endless : ops::endless;
}

} // namespace

std::int64_t parse_count(std::string_view option, std::string_view text, std::int64_t least) {
    std::string digits(text);
    std::erase(digits, '_');
    const std::size_t mark = digits.find_first_of("eE^");
    std::string mantissa = digits.substr(0, mark);
    std::int64_t decimals = 0;
    if (const std::size_t point = mantissa.find('.');
        point != std::string::npos && mark != std::string::npos && digits[mark] != '^') {
        mantissa.erase(point, 1);
        decimals = std::ssize(mantissa) - static_cast<std::int64_t>(point);
    }
    std::optional<std::int64_t> value = whole(mantissa);
    if (value && mark != std::string::npos) {
        const std::int64_t exponent = whole(digits.substr(mark + 1)).value_or(-1) - decimals;
        const std::int64_t base = digits[mark] == '^' ? *value : 10;
        std::int64_t product = digits[mark] == '^' ? 1 : *value;
        for (std::int64_t i = 0; i < std::min<std::int64_t>(exponent, 64); ++i) {
            product = __builtin_mul_overflow(product, base, &product) ? ops::endless : product;
        }
        value = exponent >= 0 && *value >= 0 ? std::optional(product) : std::nullopt;
    }
    if (!value) {
        throw Failure(Cause::usage, "{} needs a whole number, not '{}'", option, text);
    }
    if (*value < least) {
        throw Failure(Cause::usage, "{} must be at least {}, not {}", option, least, text);
    }
    if (*value >= ops::endless) {
        throw Failure(Cause::usage, "{} must be below 2^60, not {}", option, text);
    }
    return *value;
}

std::int64_t parse_size(std::string_view option, const std::string& text) {
    double size = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
    std::string unit(end);
    std::erase(unit, ' ');
    std::transform(unit.begin(), unit.end(), unit.begin(), io::lower);
    const std::size_t power = unit.empty() ? 0 : std::string_view("bkmgt").find(unit[0]);
    if (error != std::errc() || !(size > 0) || power == std::string::npos ||
        (unit.size() > 1 && unit.substr(1) != "b" && unit.substr(1) != "ib")) {
        throw Failure(Cause::usage, "{} needs a size such as 512M or 2G, not '{}'", option, text);
    }
    return static_cast<std::int64_t>(std::min(std::ldexp(size, static_cast<int>(10 * power)),
                                              static_cast<double>(ops::endless)));
}

std::vector<std::string> split_list(std::string_view option,
                                    const std::vector<std::string>& lists) {
    std::vector<std::string> items;
    for (const std::string& list : lists) {
        std::ranges::move(split_at_commas(list), std::back_inserter(items));
        if (std::find(items.begin(), items.end(), "") != items.end()) {
            throw Failure(Cause::usage, "{} has an empty name in '{}'", option, list);
        }
    }
    return items;
}

bool has_extension(const std::string& path, std::string_view extension) {
    return io::equal_ignoring_case(std::filesystem::path(path).extension().string(), extension);
}

} // namespace windrow::cli
