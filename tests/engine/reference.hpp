// The reference: windows from their definitions, and aggregates in exact rational arithmetic. It
// shares no code with windrow.
#pragma once

#include "tests/engine/harness.hpp"

namespace windrow::test {

struct Rows {
    std::int64_t lo;
    std::int64_t hi;
};

// The rows of every window.
std::vector<Rows> windows_of(const engine::Window& window, std::int64_t rows);

// Checks the results of the windows at `outputs` against the promised error bounds.
testing::AssertionResult matches_reference(const engine::Query& query, const Column& input,
                                           const std::vector<Column>& results,
                                           const std::vector<std::int64_t>& outputs);

} // namespace windrow::test
