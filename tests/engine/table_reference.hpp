// The windows of a table, from their definitions and with none of the engine's code.
#pragma once

#include "tests/engine/reference.hpp"
#include "tests/engine/table_harness.hpp"

namespace windrow::test {

// The rows of each key in stable time order, for the keys in order of appearance.
std::vector<Numbers> series_of(const Table& table, bool timed);
Column picked(const Column& column, const Numbers& rows);

struct Expected {
    std::array<std::int64_t, 3> order;
    Numbers labels;
    std::size_t series;
    Rows rows;
};

// In the order of the output.
std::vector<Expected> expected_of(const engine::Query& query, const Table& table,
                                  const std::vector<Numbers>& series);

} // namespace windrow::test
