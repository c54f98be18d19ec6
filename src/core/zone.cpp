#include "src/core/zone.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include "src/core/failure.hpp"

namespace windrow {
namespace {

cctz::time_point<cctz::seconds> point_at(std::int64_t instant) {
    return cctz::time_point<cctz::seconds>(cctz::seconds(instant));
}

// The seconds of +HH, +HHMM or +HH:MM.
std::optional<int> fixed_offset(const std::string& name) {
    std::string digits = name.substr(name.empty() ? 0 : 1);
    if (digits.size() == 5 && digits[2] == ':') {
        digits.erase(2, 1);
    }
    digits += digits.size() == 2 ? "00" : "";
    if (digits.size() != 4 || (name[0] != '+' && name[0] != '-') ||
        digits.find_first_not_of("0123456789") != std::string::npos || digits[2] > '5' ||
        digits >= "2400") {
        return std::nullopt;
    }
    const int number = std::stoi(digits);
    return (name[0] == '-' ? -60 : 60) * (number / 100 * 60 + number % 100);
}

// Anything else would be taken for a path.
bool is_zone_name(const std::string& name) {
    return !name.empty() && name[0] != '/' &&
           std::all_of(name.begin(), name.end(), [](unsigned char c) {
               return std::isalnum(c) != 0 || c == '/' || c == '_' || c == '-' || c == '+';
           });
}

// With room for an offset and some days to either side.
std::int64_t inside_limits(std::int64_t seconds) {
    constexpr std::int64_t most = INT64_MAX - 7 * seconds_per_day;
    return std::clamp(seconds, -most, most);
}

} // namespace

Zone::Zone(const std::string& name) : name_(name) {
    if (const std::optional<int> offset = fixed_offset(name)) {
        zone_ = cctz::fixed_time_zone(cctz::seconds(*offset));
    } else if (name == "utc" || name == "Z") {
        name_ = "UTC";
    } else if (!is_zone_name(name) || !cctz::load_time_zone(name, &zone_)) {
        throw Failure(Cause::usage,
                      "unknown time zone '{}'; give a name from the system's tzdata, such as "
                      "Europe/Berlin, or an offset such as +05:30",
                      name);
    }
}

// No zone has changed its offset and changed it back within two days.
void Zone::look_around(std::int64_t instant) const {
    instant = inside_limits(instant);
    const auto offset = [&](std::int64_t at) { return zone_.lookup(point_at(at)).offset; };
    const std::int64_t before = std::exchange(offset_, offset(instant));
    const auto reach = [&](std::int64_t distance) {
        while (distance != 0 && offset(instant + distance) != offset_) {
            distance /= 2;
        }
        return instant + distance;
    };
    const ops::Span near{reach(-2 * seconds_per_day), reach(2 * seconds_per_day) + 1};
    steady_ = offset_ == before && !near.overlap(steady_).empty()
                  ? ops::Span{std::min(near.lo, steady_.lo), std::max(near.hi, steady_.hi)}
                  : near;
}

Zone::Instants Zone::instants_of(std::int64_t wall) const {
    // Clocks go back by a day at most, when a country crosses the date line.
    const std::int64_t guess = inside_limits(wall) - offset_;
    if (steady_.holds({guess - seconds_per_day, guess + seconds_per_day})) {
        return {guess, guess, false};
    }
    const auto found = zone_.lookup(cctz::civil_second() + wall);
    const auto count = [](const auto& point) { return point.time_since_epoch().count(); };
    if (found.kind == cctz::time_zone::civil_lookup::SKIPPED) {
        return {count(found.trans), count(found.trans), true};
    }
    offset_at(count(found.post));
    return {count(found.pre), count(found.post), false};
}

std::optional<std::int64_t> Zone::change_after(std::int64_t instant) const {
    if (cctz::time_zone::civil_transition next; zone_.next_transition(point_at(instant), &next)) {
        return zone_.lookup(next.to).trans.time_since_epoch().count();
    }
    // cctz spells out yearly rules for one cycle.
    const auto earlier =
        instant >= repeats_from ? change_after(instant - seconds_per_cycle) : std::nullopt;
    return earlier ? std::optional(*earlier + seconds_per_cycle) : std::nullopt;
}

} // namespace windrow
