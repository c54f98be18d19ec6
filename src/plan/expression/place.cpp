#include "src/plan/expression/place.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>
#include <vector>

#include "src/core/failure.hpp"

namespace windrow::engine {
namespace {

bool is_continuation(char c) { return (c & 0xc0) == 0x80; }

// The fewest bytes to add, drop or replace, in any letter case.
std::size_t edits_between(std::string_view a, std::string_view b) {
    const auto lower = [](unsigned char c) { return std::tolower(c); };
    std::vector<std::size_t> edits(b.size() + 1);
    std::iota(edits.begin(), edits.end(), 0);
    for (const char letter : a) {
        std::size_t diagonal = edits[0]++;
        for (std::size_t j = 0; j < b.size(); ++j) {
            const std::size_t replaced = diagonal + (lower(letter) != lower(b[j]) ? 1 : 0);
            diagonal =
                std::exchange(edits[j + 1], std::min({replaced, edits[j] + 1, edits[j + 1] + 1}));
        }
    }
    return edits.back();
}

} // namespace

void Place::refuse(std::string_view reason, std::string_view kind) const {
    if (!text) {
        throw Failure(Cause::usage, "{}", reason);
    }
    constexpr std::size_t reach = 50;
    const std::string& all = *text;
    std::size_t first = at - std::min(at, reach);
    std::size_t end = std::min(at + reach, all.size());
    for (; first < at && is_continuation(all[first]); ++first) {
    }
    for (; end < all.size() && is_continuation(all[end]); ++end) {
    }
    std::string shown = all.substr(first, end - first);
    std::ranges::replace_if(
        shown, [](unsigned char c) { return std::iscntrl(c) != 0; }, ' ');
    const auto letters = [&](std::size_t from) {
        return at - from - std::count_if(all.data() + from, all.data() + at, is_continuation);
    };
    throw Failure(Cause::usage, "{} at character {} of the expression: {}\n  {}\n  {}^", kind,
                  letters(0) + 1, reason, shown, std::string(letters(first), ' '));
}

std::string suggestion(std::string_view name, std::span<const std::string> known) {
    constexpr std::size_t longest = 64;
    std::size_t fewest = name.size() > longest ? 0 : std::min(name.size(), name.size() / 3 + 2);
    std::string found;
    for (const std::string& other : known) {
        if (const std::size_t edits =
                fewest > 0 && other.size() < 2 * longest ? edits_between(name, other) : fewest;
            edits < fewest) {
            fewest = edits;
            found = fmt::format("; did you mean '{}'?", other);
        }
    }
    return found;
}

} // namespace windrow::engine
