// What the tests of tables share: seeded keys, times and windows, and the ways to run a query.
#pragma once

#include "tests/engine/harness.hpp"

namespace windrow::test {

using Numbers = std::vector<std::int64_t>;

Array array_of(Numbers numbers);

struct Table {
    Column values;
    Numbers keys;
    Numbers times;
    std::int64_t lateness = 0;
};

Table random_table(Random& random, Type type, std::int64_t rows);
engine::Window random_time_window(Random& random, std::int64_t rows, bool many_keys);
Setup table_setup(Random& random, runtime::Device device, std::int64_t rows);
engine::Query keyed(engine::Query query, bool timed);

struct Outcome {
    std::vector<Numbers> labels; // by output
    std::vector<Column> results;
    Numbers flushed; // how many outputs there were after each flush

    void add(const engine::Results& more);
};

engine::StreamOptions options_for(const Table& table, const Setup& setup);
Outcome run_stream(const engine::Query& query, const Table& table, const Setup& setup,
                   const engine::StreamOptions& options);
// As a stream with the usual options, and all rows at once.
Outcome run_table(const engine::Query& query, const Table& table, const Setup& setup);
Outcome run_whole_table(const engine::Query& query, const Table& table, const Setup& setup);

} // namespace windrow::test
