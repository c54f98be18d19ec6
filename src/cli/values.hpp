// The values of options. Each parser throws a usage Failure that names the option.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include <fmt/ranges.h>

#include "src/core/failure.hpp"

namespace windrow::cli {

// A whole number of at least `least`: 1000000, 1_000_000, 1e6 or 2^20.
std::int64_t parse_count(std::string_view option, std::string_view text, std::int64_t least);

// Bytes: 512M, 2G or 1.5GiB. The units are powers of 1024.
std::int64_t parse_size(std::string_view option, const std::string& text);

// Splits at commas. A backslash keeps the comma after it.
std::vector<std::string> split_list(std::string_view option, const std::vector<std::string>& lists);

// In any letter case. `extension` has its dot.
bool has_extension(const std::string& path, std::string_view extension);

// A `File` for an option that may not have been given.
template <class File> std::optional<File> opened(const std::optional<std::string>& path) {
    return path ? std::optional<File>(std::in_place, *path) : std::optional<File>();
}

// The enumerator whose position is that of `text` among `names`.
template <class Enum, class Names = std::initializer_list<std::string_view>>
Enum parse_choice(std::string_view option, std::string_view text, const Names& names) {
    const auto* const found = std::find(names.begin(), names.end(), text);
    if (found == names.end()) {
        throw Failure(Cause::usage, "unknown {} '{}'; choose from {}", option, text,
                      fmt::join(names, ", "));
    }
    return static_cast<Enum>(found - names.begin());
}

} // namespace windrow::cli
