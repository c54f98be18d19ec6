#include "src/plan/duration.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <string>

#include "src/core/failure.hpp"
#include "src/core/zone.hpp"

namespace windrow::engine {
namespace {

using Wide = __int128;

constexpr std::int64_t second = nanoseconds_per_second;

struct Unit {
    std::string_view names; // each between spaces
    Duration length;
};

// Capitals are those of pandas that cannot be misread: its M, MS and W-MON mean other things.
constexpr std::array<Unit, 11> units{{
    {" ns ", {0, 0, 1}},
    {" us \u00b5s \u03bcs ", {0, 0, 1000}},
    {" ms ", {0, 0, 1'000'000}},
    {" s S sec secs second seconds ", {0, 0, second}},
    {" min Min mins minute minutes ", {0, 0, 60 * second}},
    {" h H hr hrs hour hours ", {0, 0, 3600 * second}},
    {" d D day days ", {0, 1, 0}},
    {" w W week weeks ", {0, 7, 0, true}},
    {" mo month months ", {1, 0, 0}},
    {" q quarter quarters ", {3, 0, 0}},
    {" y Y year years ", {12, 0, 0}},
}};

class DurationParser {
public:
    DurationParser(std::string_view what, std::string_view text)
        : what_(what), text_(text), rest_(text) {}

    Duration parse() {
        const bool negative = rest_.starts_with('-');
        rest_.remove_prefix(negative || rest_.starts_with('+') ? 1 : 0);
        bool weekly = true;
        do {
            weekly = add_part() && weekly;
        } while (!rest_.empty());
        constexpr Wide most_years = 100'000;
        if (months_ > most_years * 12 || days_ > most_years * 366 || nanoseconds_ > INT64_MAX) {
            refuse("it is too long");
        }
        const Duration sum{static_cast<std::int64_t>(months_), static_cast<std::int64_t>(days_),
                           static_cast<std::int64_t>(nanoseconds_), weekly && nanoseconds_ == 0};
        return negative ? -sum : sum;
    }

private:
    [[noreturn]] void refuse(std::string_view reason) const {
        throw Failure(Cause::usage, "{} cannot be '{}': {}", what_, text_, reason);
    }

    std::string_view take(bool digits) {
        const auto* const end = std::find_if(rest_.begin(), rest_.end(), [&](unsigned char c) {
            return c == ' ' || (std::isdigit(c) != 0 || c == '.') != digits;
        });
        const std::string_view taken(rest_.begin(), end);
        rest_.remove_prefix(std::min(rest_.find_first_not_of(' ', taken.size()), rest_.size()));
        return taken;
    }

    // Returns whether it was in weeks.
    bool add_part() {
        const std::string_view number = take(true);
        const std::string name(take(false));
        if (name == "m" || name == "M") {
            refuse("a bare m is ambiguous; write min for minutes, or mo for months");
        }
        const auto* const unit = std::find_if(units.begin(), units.end(), [&](const Unit& known) {
            return known.names.find(" " + name + " ") != std::string_view::npos;
        });
        if (unit == units.end() || std::count(number.begin(), number.end(), '.') > 1 ||
            number.find_first_not_of('.') == std::string_view::npos) {
            refuse("a duration is a number and one of ns, us, ms, s, min, h, d, w, mo and y");
        }
        if (number.size() > 20) {
            refuse("it has too many digits");
        }
        Wide count = 0;
        Wide scale = 1;
        for (std::size_t i = 0; i < number.size(); ++i) {
            count = number[i] == '.' ? count : count * 10 + (number[i] - '0');
            scale *= i > number.find('.') ? 10 : 1;
        }
        const Wide days = count * unit->length.days;
        const Wide elapsed =
            count * unit->length.nanoseconds + days % scale * seconds_per_day * second;
        if (count * unit->length.months % scale != 0 || elapsed % scale != 0) {
            refuse("it is not a whole number of months or nanoseconds");
        }
        months_ += count * unit->length.months / scale;
        days_ += days / scale;
        nanoseconds_ += elapsed / scale;
        return unit->length.weekly && scale == 1;
    }

    std::string_view what_;
    std::string_view text_;
    std::string_view rest_;
    Wide months_ = 0;
    Wide days_ = 0;
    Wide nanoseconds_ = 0;
};

} // namespace

std::int64_t Duration::resolution() const {
    std::int64_t ticks = 1;
    while (nanoseconds % (second / ticks) != 0) {
        ticks *= 1000;
    }
    return ticks;
}

std::int64_t parse_time_unit(std::string_view what, std::string_view text) {
    std::int64_t ticks = 1;
    for (const std::string_view name : {"s", "ms", "us", "ns"}) {
        if (name == text) {
            return ticks;
        }
        ticks *= 1000;
    }
    throw Failure(Cause::usage, "unknown {} '{}'; choose from s, ms, us, ns", what, text);
}

Duration parse_duration(std::string_view what, std::string_view text) {
    return text == "0" ? Duration{} : DurationParser(what, text).parse();
}

} // namespace windrow::engine
