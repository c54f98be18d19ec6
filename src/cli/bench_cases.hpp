// How the cases of `bench` are written, and the named sets of them.
#pragma once

#include "src/lab/bench/cases.hpp"

namespace windrow::cli {

enum class Suite { basic, full };

std::vector<std::string> cases_in(Suite suite);

// PLACE:AGGREGATE[:PART]..., where a list in any part stands for every combination. A case without
// a size of its own has `bytes` of values. Throws a usage Failure.
std::vector<lab::bench::Case> parse_cases(const std::vector<std::string>& texts,
                                          std::int64_t bytes);

// Bytes of values. Throws a usage Failure that names `option`.
std::int64_t parse_case_size(std::string_view option, const std::string& text);

} // namespace windrow::cli
