#include "src/exec/stages/spelling.hpp"

#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "src/core/decimal.hpp"
#include "src/exec/stages/keys.hpp"
#include "src/plan/calendar.hpp"
#include "src/plan/rowwise.hpp"

namespace windrow::engine {
namespace {

// `spell` gets each distinct key once: text, or a number 64 bits wide.
template <class Spell> Array respelt(const Array& keys, std::int64_t rows, const Spell& spell) {
    Array text = Array::allocate(Type::u32, rows, true);
    const std::span codes(text.as<std::uint32_t>(), rows);
    Keys known(1, true);
    known.identify(&keys, codes);
    std::vector<std::uint32_t> all(known.count());
    std::iota(all.begin(), all.end(), 0);
    const Array values = known.values_of(all).front();
    const auto is_there = [&](std::uint32_t code) {
        return !values.valid || values.validity()[code] != 0;
    };
    const auto strings = std::make_shared<Strings>();
    for (const std::uint32_t code : all) {
        const auto of_number = [&]<class T>(T /*type*/) { return spell(values.as<T>()[code]); };
        strings->add(!is_there(code)  ? std::string()
                     : values.strings ? spell((*values.strings)[values.as<std::uint32_t>()[code]])
                                      : ops::visit(values.type, of_number));
    }
    std::ranges::transform(codes, text.validity(), is_there);
    text.strings = strings;
    return text;
}

// A float has the digits that it prints with, as in a file.
template <class T> std::string number_spelt(T number) {
    if constexpr (std::is_floating_point_v<T>) {
        return number == std::trunc(number) ? fmt::format("{:.0f}", number + 0)
                                            : fmt::to_string(number);
    } else {
        return fmt::to_string(number);
    }
}

// As JSON, pandas and spreadsheets write one.
std::optional<bool> truth_in(std::string_view text) {
    return text == "true" || text == "True" || text == "TRUE"      ? std::optional(true)
           : text == "false" || text == "False" || text == "FALSE" ? std::optional(false)
                                                                   : std::nullopt;
}

// Integers keep all their digits, even with zeros after a point.
std::string number_spelt(std::string_view text) {
    if (const std::optional<bool> truth = truth_in(text)) {
        return *truth ? "1" : "0";
    }
    const std::string_view plain = text.substr(text.starts_with('+') ? 1 : 0);
    const std::size_t point = std::min(plain.find('.'), plain.size());
    const std::optional<WideDecimal> whole = scaled_decimal(plain, 1);
    if (!whole || point > std::string_view("-18446744073709551615").size()) {
        return std::string(text);
    }
    if (plain.find('e') == plain.npos && plain.find_first_not_of(".0", point) == plain.npos) {
        return fmt::to_string(*whole);
    }
    double number = 0;
    const bool fits = std::from_chars(plain.begin(), plain.end(), number).ec == std::errc();
    return fits ? number_spelt(number) : std::string(text);
}

// The line break keeps it apart from digits in text.
std::string time_spelt(WideTicks nanoseconds) { return fmt::format("\n{}", nanoseconds); }

// Null for text that stays as it is: 007 and 1.10 may be names, but 7.0 is how pandas writes 7.
std::optional<std::string> text_spelt(std::string_view text) {
    if (const std::optional<bool> truth = truth_in(text)) {
        return *truth ? "true" : "false";
    }
    const std::size_t point = text.find_first_not_of("0123456789", text.starts_with('-') ? 1 : 0);
    if (point == text.npos || point == 0) {
        return std::nullopt;
    }
    if (text.substr(point) == ".0") {
        return std::string(text.substr(0, point));
    }
    const std::optional<WrittenTime> time = time_written(text, {});
    return time && time->ticks != min_time && time->ticks != max_time
               ? std::optional(time_spelt(time->ticks))
               : std::nullopt;
}

bool stay_as_they_are(const Strings& strings) {
    for (std::uint32_t i = 0; i < strings.size(); ++i) {
        if (text_spelt(strings[i])) {
            return false;
        }
    }
    return true;
}

} // namespace

Array spelt(const Array& keys, std::int64_t rows, std::string_view beside,
            std::int64_t ticks_per_second) {
    const bool as_numbers = beside == "number";
    if (!as_numbers && keys.strings && keys.strings->size() <= rows &&
        stay_as_they_are(*keys.strings)) {
        return keys;
    }
    return respelt(keys, rows, [&]<class T>(T key) {
        if constexpr (!std::is_arithmetic_v<T>) {
            return as_numbers ? number_spelt(key) : text_spelt(key).value_or(std::string(key));
        } else if (!as_numbers) {
            return time_spelt(static_cast<WideTicks>(key) *
                              (nanoseconds_per_second / ticks_per_second));
        } else if (keys.type == Type::f32) {
            return number_spelt(std::string_view(fmt::to_string(static_cast<float>(key))));
        } else {
            return number_spelt(key);
        }
    });
}

} // namespace windrow::engine
