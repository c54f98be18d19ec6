// Keys and times: which windows come out, in what order, and with which bits.
#include "tests/engine/hash_tree.hpp"
#include "tests/engine/table_reference.hpp"

namespace windrow::test {
namespace {

using engine::Shape;

// The segmented traversal is the same code for every instruction set.
using Tables = OnEveryBackend;
INSTANTIATE_TEST_SUITE_P(, Tables, testing::Values(backends().front(), "cuda", "all"),
                         [](const auto& backend) { return backend.param; });

TEST_P(Tables, AnyWindowHasItsRowsInTheOrderOfTheTree) {
    Random random(31);
    for (int round = 0; round < rounds(250) && !HasFailure(); ++round) {
        const Table table = random_table(random, one_of(random, all_types),
                                         round % 30 == 0 ? 200'000 : edge_size(random, 70'000));
        const std::int64_t rows = table.values.rows();
        const bool timed = random() % 4 != 0;
        const std::vector<Numbers> series = series_of(table, timed);
        const engine::Window window = timed && random() % 4 != 0
                                          ? random_time_window(random, rows, series.size() > 10)
                                          : random_window(random, rows / 4);
        const engine::Query query = keyed(hash_query(window, table.values.type), timed);
        const auto run = round % 3 == 0 ? run_whole_table : run_table;
        const Outcome got = run(query, table, table_setup(random, device(), rows));

        std::vector<Tree> trees;
        trees.reserve(series.size());
        for (const Numbers& own : series) {
            trees.emplace_back(picked(table.values, own));
        }
        const std::vector<Expected> expected = expected_of(query, table, series);
        ASSERT_EQ(got.labels.size(), expected.size()) << "round " << round;
        for (std::size_t i = 0; i < expected.size(); ++i) {
            const auto& [order, labels, s, range] = expected[i];
            ASSERT_EQ(got.labels[i], labels) << "round " << round << ", output " << i;
            ASSERT_EQ(got.results[0].words[i], trees[s].total(0, range.lo, range.hi).value_or(0))
                << "round " << round << ", output " << i << " of " << describe(query, table.values);
        }
    }
}

TEST_P(Tables, EachKeyHasTheBitsOfItsRowsAlone) {
    Random random(32);
    for (int round = 0; round < rounds(60) && !HasFailure(); ++round) {
        const Table table =
            random_table(random, one_of(random, all_types), edge_size(random, 20'000));
        const std::int64_t rows = table.values.rows();
        engine::Query alone{random_window(random, rows / 4), all_aggregates, {}};
        alone.aggregates.insert(alone.aggregates.end(), {"kurt", "cov:x", "wmean:x", "ewma:9.5"});
        if (random() % 2 == 0) {
            alone.aggregates.insert(alone.aggregates.end(), {"p30", "rank"});
        }
        const engine::Query query = keyed(alone, random() % 2 == 0);
        const Outcome got = run_table(query, table, table_setup(random, device(), rows));

        const std::vector<Numbers> series = series_of(table, query.timing.has_value());
        const std::vector<Expected> expected = expected_of(query, table, series);
        for (std::size_t s = 0; s < std::min<std::size_t>(series.size(), 4); ++s) {
            std::vector<Column> wanted = run(alone, picked(table.values, series[s]), {});
            Numbers outputs;
            for (std::size_t i = 0; i < expected.size(); ++i) {
                if (expected[i].series == s) {
                    outputs.push_back(static_cast<std::int64_t>(i));
                }
            }
            if (alone.window.shape == Shape::rolling) {
                outputs.clear();
                for (std::size_t i = 0; i < series[s].size(); i += alone.window.step) {
                    outputs.push_back(std::lower_bound(got.labels.begin(), got.labels.end(),
                                                       Numbers{series[s][i]}) -
                                      got.labels.begin());
                }
            }
            std::vector<Column> own;
            for (std::size_t a = 0; a < wanted.size(); ++a) {
                own.push_back(picked(got.results[a], outputs));
                for (std::size_t i = 0;
                     alone.aggregates[a].starts_with("arg") && i < outputs.size(); ++i) {
                    wanted[a].words[i] =
                        wanted[a].present[i] != 0 ? series[s][wanted[a].words[i]] : 0;
                }
            }
            ASSERT_TRUE(same_bits(own, wanted))
                << "round " << round << ": " << describe(query, table.values);
        }
    }
}

// What the caller holds makes it spill at a random row, in whatever state its series are.
TEST_P(Tables, SpillingAtAnyRowChangesNothing) {
    Random random(33);
    int spills = 0;
    for (int round = 0; round < rounds(100) && !HasFailure(); ++round) {
        const Table table = random_table(random, Type::f64, between(random, 500, 20'000));
        const std::int64_t rows = table.values.rows();
        const bool timed = random() % 4 != 0;
        const engine::Window window =
            timed && random() % 4 != 0
                ? random_time_window(random, rows, series_of(table, timed).size() > 10)
                : random_window(random, rows / 4);
        const engine::Query query = keyed(hash_query(window, table.values.type), timed);
        const test::Setup setup{device(), ops::block_rows, rows / 10 + 1, true};
        engine::StreamOptions options = options_for(table, setup);
        options.memory = 16 << 20;
        std::int64_t calls_left = between(random, 0, 20);
        options.held_elsewhere = [&] { return calls_left-- == 0 ? 2 * options.memory : 0; };
        options.on_spill = [&] { ++spills; };

        const Outcome got = run_stream(query, table, setup, options);
        const Outcome wanted = run_table(query, table, setup);
        ASSERT_EQ(got.labels, wanted.labels) << "round " << round;
        ASSERT_TRUE(same_bits(got.results, wanted.results))
            << "round " << round << ": " << describe(query, table.values);
    }
    EXPECT_GT(spills, rounds(80));
}

// With a flush after every few rows, each step stops and goes on at all kinds of places.
TEST_P(Tables, NestedWindowsDoNotDependOnTheRounds) {
    Random random(36);
    for (int round = 0; round < rounds(80) && !HasFailure(); ++round) {
        const Table table = random_table(random, Type::f64, between(random, 500, 5000));
        const std::int64_t rows = table.values.rows();
        const bool timed = random() % 4 != 0;
        engine::Query query =
            keyed({timed && random() % 4 != 0 ? random_time_window(random, rows, true)
                                              : random_window(random, rows / 4)},
                  timed);
        const char* const inner =
            one_of(random, {"lag(x, 70)", "lead(x, 3)", "sum(x) over all", "interpolate(x)",
                            "ema(mean(x) over 9 center min_count 1, 4) over all",
                            timed ? "max(x) over inf closed left" : "wma(x) over all forward",
                            timed ? "mean(count(x) over 50ns forward) over 300ns"
                                  : "mad(x) over 40 min_count 1"});
        query.definitions =
            engine::parse_definitions(fmt::format("a = sum({0}); b = argmax({0})", inner));
        const test::Setup setup{device() == runtime::Device::cuda ? runtime::Device::all : device(),
                                ops::block_rows, between(random, 30, 400), true};
        engine::StreamOptions options = options_for(table, setup);
        options.memory = 64 << 20;
        std::int64_t calls_left = round % 2 == 0 ? between(random, 0, 20) : -1;
        options.held_elsewhere = [&] { return calls_left-- == 0 ? 2 * options.memory : 0; };

        const Outcome got = run_stream(query, table, setup, options);
        const Outcome wanted = run_whole_table(query, table, {runtime::Device::cpu, 1 << 16, rows});
        ASSERT_EQ(got.labels, wanted.labels) << "round " << round << ": " << inner;
        ASSERT_TRUE(same_bits(got.results, wanted.results))
            << "round " << round << ": " << inner << ", " << describe(query, table.values);
    }
}

// Most keys are idle in most of these rounds, but all take part in a stream's first.
TEST(Table, AFlushDeliversWhatTheSameRowsWouldAtOnce) {
    Random random(35);
    for (int round = 0; round < rounds(120) && !HasFailure(); ++round) {
        Table table = random_table(random, Type::f64, between(random, 500, 3000));
        const std::int64_t rows = table.values.rows();
        table.lateness = std::min(table.lateness, rows);
        const engine::Window window = random() % 4 != 0 ? random_time_window(random, rows / 4, true)
                                                        : random_window(random, 8);
        const engine::Query query = keyed({window, {"sum"}, {}}, true);
        const std::int64_t step = between(random, 20, 90);
        const std::int64_t flushes = between(random, 1, rows / step);
        const auto flushed = [&](std::int64_t batch_rows) {
            return run_table(query, table,
                             {runtime::Device::cpu, ops::block_rows, batch_rows, true})
                .flushed;
        };
        ASSERT_EQ(flushed(step)[flushes - 1], flushed(step * flushes)[0]) << "round " << round;
    }
}

TEST(Table, SmallKeysShareTasksAndAHugeOneGetsMany) {
    Random random(33);
    Table table{random_column(random, Type::f64, 200'000, true), {}, {}};
    for (const std::int64_t small_every : {1, 100, 1'000'000}) {
        table.keys.clear();
        for (std::int64_t i = 0; i < table.values.rows(); ++i) {
            table.keys.push_back(i % small_every == small_every - 1 ? i : -1);
        }
        table.times = table.keys;
        engine::Tally tally;
        test::Setup setup;
        setup.tally = &tally;
        run_table(keyed({{Shape::rolling, 10}, {"mean"}, {}}, false), table, setup);
        EXPECT_GE(tally.cpu_tasks, 200'000 / ops::block_rows);
        EXPECT_LE(tally.cpu_tasks, 4 * 200'000 / ops::block_rows);
    }
}

TEST(Table, ALargeOneGetsLargerTasksOnlyIfItsKeysAreFewAndItsMemoryAmple) {
    const runtime::AssumedWorkers one_core({.cpus = 1});
    Random random(37);
    const engine::Query query = keyed(hash_query({Shape::whole}, Type::f64), false);
    const auto gets_larger = [&](auto key_of, std::int64_t rows = 1 << 20,
                                 std::int64_t memory = 1 << 30) {
        Table table{random_column(random, Type::f64, rows, true), Numbers(rows), Numbers(rows)};
        Numbers first; // the rows of the first key
        for (std::int64_t row = 0; row < rows; ++row) {
            table.keys[row] = key_of(row);
            first.insert(first.end(), table.keys[row] == table.keys[0] ? 1 : 0, row);
        }
        const auto total = Tree(picked(table.values, first)).total(0, 0, std::ssize(first));
        const auto tasks_with = [&](std::int64_t partition_rows) {
            engine::Tally tally;
            const Outcome got = run_whole_table(
                query, table,
                {.partition_rows = partition_rows, .tally = &tally, .memory = memory});
            EXPECT_EQ(got.results[0].words[0], total);
            return tally.cpu_tasks.load();
        };
        return tasks_with(0) < tasks_with(1 << 16);
    };
    const auto few = [&](std::int64_t /*row*/) { return between(random, 1, 100); };
    EXPECT_TRUE(gets_larger(few));
    EXPECT_FALSE(gets_larger(few, 1 << 21, 340 << 20));
    // Where many keys are sorted, the first rows have only a few.
    EXPECT_FALSE(gets_larger([](std::int64_t row) { return row / 64; }));
    EXPECT_FALSE(gets_larger([](std::int64_t row) { return row % (1 << 16); }));
    EXPECT_FALSE(
        gets_larger([&](std::int64_t row) { return row % 2 * between(random, 0, 100'000); }));
}

TEST(Table, AColumnThatWidensLateGetsTheBitsOfOneThatWasWideAllAlong) {
    Random random(34);
    Table table = random_table(random, Type::i32, 40'000);
    const Column integers = std::exchange(table.values, {});
    for (std::int64_t i = 0; i < integers.rows(); ++i) {
        const double value = static_cast<std::int32_t>(integers.words[i]);
        table.values.add(integers.present[i] != 0 ? value : NAN);
        table.keys[i] = i % 3;
    }
    const engine::Query query = keyed({{}, all_aggregates, {}}, false);
    engine::StreamOptions options;
    options.partition_rows = ops::block_rows;
    options.flag_floats = true;
    std::vector<Column> got;
    const auto stream =
        engine::make_stream(engine::bind_query(query, {{"x", Type::i32, true}}), options,
                            [&](const engine::Results& results) { append(got, results); });
    const Array keys = array_of(table.keys);
    stream->push({35'000, {integers.array(), keys}}, true, false);
    stream->flush();
    stream->push({5000, {table.values.array().from(35'000), keys.from(35'000)}}, true, false);
    stream->finish();
    EXPECT_TRUE(same_bits(got, run_table(query, table, {}).results));
}

} // namespace
} // namespace windrow::test
