// Keys and times: which windows come out, in what order, and with which bits.
#include <map>

#include "src/exec/whole_table.hpp"
#include "src/runtime/arrange.hpp"
#include "tests/engine/hash_tree.hpp"
#include "tests/engine/reference.hpp"

namespace windrow::test {
namespace {

using engine::Anchor;
using engine::Closed;
using engine::Duration;
using engine::Shape;
using Numbers = std::vector<std::int64_t>;

Array array_of(Numbers numbers) { return {Type::i64, bytes_of(std::move(numbers)), nullptr}; }

struct Table {
    Column values;
    Numbers keys;
    Numbers times;
    std::int64_t lateness = 0;
};

Table random_table(Random& random, Type type, std::int64_t rows) {
    Table table{random_column(random, type, rows, true), {}, {}};
    const auto key_count = one_of<std::int64_t>(random, {1, 2, 5, 40, 3000, 1'000'000});
    const auto huge_share = one_of<std::int64_t>(random, {0, 0, 95});
    const auto pause_every = one_of<std::int64_t>(random, {30, 3000, 1'000'000});
    table.lateness = one_of<std::int64_t>(random, {0, 0, 7, 900, 1'000'000});
    std::int64_t clock = between(random, -20'000, 100);
    for (std::int64_t i = 0; i < rows; ++i) {
        table.keys.push_back(between(random, 0, 99) < huge_share ? -7
                                                                 : between(random, 1, key_count));
        clock += between(random, 0, random() % pause_every == 0 ? 400 : 2);
        table.times.push_back(clock - between(random, 0, std::min(table.lateness, rows)));
    }
    return table;
}

// The rows of each key in stable time order, for the keys in order of appearance.
std::vector<Numbers> series_of(const Table& table, bool timed) {
    std::map<std::int64_t, std::size_t> seen;
    std::vector<Numbers> all;
    for (std::size_t row = 0; row < table.keys.size(); ++row) {
        const std::size_t series = seen.try_emplace(table.keys[row], seen.size()).first->second;
        all.resize(seen.size());
        all[series].push_back(static_cast<std::int64_t>(row));
    }
    for (Numbers& rows : all) {
        std::stable_sort(rows.begin(), rows.end(), [&](std::int64_t a, std::int64_t b) {
            return timed && table.times[a] < table.times[b];
        });
    }
    return all;
}

Column picked(const Column& column, const Numbers& rows) {
    Column result{column.type, {}, {}};
    for (const std::int64_t row : rows) {
        result.words.push_back(column.words[row]);
        result.present.push_back(column.present[row]);
    }
    return result;
}

struct Expected {
    std::array<std::int64_t, 3> order;
    Numbers labels;
    std::size_t series;
    Rows rows;
};

// The windows of one series, from their definitions.
class Definitions {
public:
    Definitions(const engine::Query& query, const Table& table, const Numbers& rows,
                std::size_t series)
        : window_(query.window), rows_(rows), series_(series), key_(table.keys[rows[0]]) {
        for (const std::int64_t row : rows) {
            times_.push_back(query.timing ? table.times[row] : 0);
        }
    }

    std::vector<Expected> windows() {
        window_.gap ? sessions() : window_.every ? buckets() : window_.span ? rolling() : of_rows();
        return found_;
    }

private:
    // Twice the time, so that half a width is whole.
    std::int64_t rows_before(std::int64_t twice, bool inclusive) const {
        return std::partition_point(
                   times_.begin(), times_.end(),
                   [&](std::int64_t t) { return inclusive ? 2 * t <= twice : 2 * t < twice; }) -
               times_.begin();
    }

    void add_bucket(std::int64_t rank, Rows label, Rows rows) {
        found_.push_back({{1, rank, static_cast<std::int64_t>(series_)},
                          {key_, label.lo, label.hi},
                          series_,
                          rows});
    }

    void of_rows() {
        std::int64_t first = 0;
        for (const Rows rows : windows_of(window_, std::ssize(rows_))) {
            add_bucket(rows.lo, rows, rows);
            Expected& added = found_.back();
            const std::int64_t end =
                first + (window_.width == ops::endless ? window_.step : window_.width);
            if (window_.shape == Shape::rolling) {
                added = {{rows_[first]}, {rows_[first]}, series_, rows};
            } else if (window_.shape == Shape::whole) {
                added.labels = {key_};
            } else if (end == rows.hi) {
                added.order = {0, times_[end - 1], rows_[end - 1]};
            }
            first += window_.step;
        }
    }

    void rolling() {
        const std::int64_t width = window_.span->nanoseconds;
        bool left = window_.closed == Closed::left || window_.closed == Closed::both;
        bool right = window_.closed == Closed::right || window_.closed == Closed::both;
        std::int64_t ahead = window_.anchor == Anchor::centred ? width : 0;
        if (window_.anchor == Anchor::forward) {
            ahead = 2 * width;
            std::swap(left, right);
        }
        for (std::size_t i = 0; i < rows_.size(); i += window_.step) {
            const std::int64_t end = 2 * times_[i] + ahead;
            found_.push_back({{rows_[i]},
                              {rows_[i]},
                              series_,
                              {rows_before(end - 2 * width, !left), rows_before(end, right)}});
        }
    }

    void buckets() {
        const std::int64_t step = window_.every->nanoseconds;
        const std::int64_t width = window_.span.value_or(*window_.every).nanoseconds;
        const bool right = window_.bucket_closed == Closed::right;
        std::vector<std::pair<Rows, Rows>> all;
        for (std::int64_t start =
                 ((times_[0] - width) / step - 2) * step + window_.offset.nanoseconds % step;
             start <= times_.back(); start += step) {
            const Rows rows{rows_before(2 * start, right), rows_before(2 * (start + width), right)};
            if (rows.lo < rows.hi || (window_.fill && !all.empty())) {
                all.push_back({{start, start + width}, rows});
            }
        }
        while (!all.empty() && all.back().second.lo == all.back().second.hi) {
            all.pop_back();
        }
        for (const auto& [label, rows] : all) {
            window_.span ? add_bucket(label.lo, label, rows)
                         : add_bucket(label.lo, {all[0].first.lo, label.hi}, {0, rows.hi});
        }
    }

    void sessions() {
        const std::int64_t gap = window_.gap->nanoseconds;
        for (std::int64_t first = 0, end = 1; first < std::ssize(rows_); ++end) {
            if (end == std::ssize(rows_) || times_[end] - times_[end - 1] > gap) {
                add_bucket(times_[first], {times_[first], times_[end - 1] + gap}, {first, end});
                first = end;
            }
        }
    }

    const engine::Window& window_;
    const Numbers& rows_;
    std::size_t series_;
    std::int64_t key_;
    Numbers times_;
    std::vector<Expected> found_;
};

std::vector<Expected> expected_of(const engine::Query& query, const Table& table,
                                  const std::vector<Numbers>& series) {
    std::vector<Expected> all;
    for (std::size_t s = 0; s < series.size(); ++s) {
        const std::vector<Expected> windows = Definitions(query, table, series[s], s).windows();
        all.insert(all.end(), windows.begin(), windows.end());
    }
    std::stable_sort(all.begin(), all.end(),
                     [](const Expected& a, const Expected& b) { return a.order < b.order; });
    return all;
}

engine::Window random_time_window(Random& random, std::int64_t rows, bool many_keys) {
    const auto length = [&](std::int64_t least) {
        return Duration{0, 0, least + edge_size(random, rows + 20)};
    };
    engine::Window window{one_of(random, {Shape::rolling, Shape::bucket, Shape::bucket})};
    if (window.shape == Shape::rolling) {
        window.span = length(0);
        window.step = one_of(random, {1, 1, 1, 3, 5000});
        window.anchor = one_of(random, {Anchor::trailing, Anchor::centred, Anchor::forward});
        window.closed =
            one_of(random, {Closed::right, Closed::left, Closed::both, Closed::neither});
    } else if (random() % 4 == 0) {
        window.gap = {0, 0, one_of(random, {1, 2, 50, 390, 5000})};
    } else {
        window.every = length(many_keys ? rows / 3 : 0);
        const std::int64_t step = window.every->nanoseconds;
        if (random() % 5 != 0) {
            window.span = {0, 0, one_of(random, {step, step, 3 * step + 1, step / 2 + 1})};
        }
        window.offset = {0, 0, one_of(random, {0, 0, 5, -11})};
        window.fill = random() % 2 == 0;
        window.close(one_of(random, {Closed::left, Closed::right}));
    }
    return window;
}

struct Outcome {
    std::vector<Numbers> labels; // by output
    std::vector<Column> results;
    Numbers flushed; // how many outputs there were after each flush

    void add(const engine::Results& more) {
        if (!more.arrays.empty()) {
            append(results, more);
        }
        for (std::int64_t i = 0; i < more.outputs.size(); ++i) {
            Numbers& own = labels.emplace_back();
            for (const Array& label : more.labels) {
                own.push_back(label.as<std::int64_t>()[i]);
            }
        }
    }
};

engine::StreamOptions options_for(const Table& table, const Setup& setup) {
    engine::StreamOptions options;
    options.partition_rows = setup.partition_rows;
    options.placement.device = setup.device;
    options.placement.tally = setup.tally;
    options.flag_floats = true;
    options.lateness = table.lateness;
    options.on_late = [](engine::LateRow row) {
        ADD_FAILURE() << "row " << row.number << " is late";
    };
    return options;
}

std::vector<Batch> batches_of(const Table& table, std::int64_t batch_rows) {
    const std::vector columns{table.values.array(), array_of(table.keys), array_of(table.times)};
    std::vector<Batch> batches;
    for (std::int64_t row = 0; row < table.values.rows(); row += batch_rows) {
        batches.push_back({std::min(batch_rows, table.values.rows() - row),
                           {columns[0].from(row), columns[1].from(row), columns[2].from(row)}});
    }
    return batches;
}

Outcome run_stream(const engine::Query& query, const Table& table, const Setup& setup,
                   const engine::StreamOptions& options) {
    Outcome outcome;
    const auto stream =
        engine::make_stream(engine::bind_query(query, {{"x", table.values.type}}), options,
                            [&](const engine::Results& results) { outcome.add(results); });
    for (const Batch& batch : batches_of(table, setup.batch_rows)) {
        stream->push(batch, true, false);
        if (setup.flush_each_batch) {
            stream->flush();
            outcome.flushed.push_back(std::ssize(outcome.labels));
        }
    }
    stream->finish();
    return outcome;
}

Outcome run_table(const engine::Query& query, const Table& table, const Setup& setup) {
    return run_stream(query, table, setup, options_for(table, setup));
}

Outcome run_whole_table(const engine::Query& query, const Table& table, const Setup& setup) {
    const engine::StreamOptions options = options_for(table, setup);
    std::mutex mutex;
    std::multimap<std::pair<std::int64_t, std::int64_t>, engine::Results> pieces;
    const auto sink = [&](const engine::Results& results) {
        const std::lock_guard lock(mutex);
        pieces.emplace(std::pair(results.outputs.lo, results.outputs.hi), results);
    };
    std::int64_t delivered = 0;
    const auto submission = engine::Submission::make(options.placement);
    submission->fill_and_seal([&] {
        engine::submit_whole_table(engine::bind_query(query, {{"x", table.values.type}}),
                                   {batches_of(table, setup.batch_rows)}, options, sink, &delivered,
                                   *submission);
    });
    submission->wait_for_success();
    Outcome outcome;
    for (const auto& [outputs, results] : pieces) {
        outcome.add(results);
    }
    EXPECT_EQ(delivered, std::ssize(outcome.labels));
    return outcome;
}

engine::Query keyed(engine::Query query, bool timed) {
    query.keys = 1;
    if (timed) {
        query.timing.emplace();
    }
    return query;
}

Setup table_setup(Random& random, runtime::Device device, std::int64_t rows) {
    return {device, ops::block_rows, rows / one_of(random, {1, 3, 17, 40}) + 1, random() % 3 != 0};
}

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
