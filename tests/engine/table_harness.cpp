#include "tests/engine/table_harness.hpp"

#include <map>

#include "src/exec/whole_table.hpp"
#include "src/runtime/arrange.hpp"

namespace windrow::test {
namespace {

using engine::Anchor;
using engine::Closed;
using engine::Duration;
using engine::Shape;

std::vector<Batch> batches_of(const Table& table, std::int64_t batch_rows) {
    const Batch all{table.values.rows(),
                    {table.values.array(), array_of(table.keys), array_of(table.times)}};
    std::vector<Batch> batches;
    for (std::int64_t row = 0; row < all.rows; row += batch_rows) {
        batches.push_back(rows_in(all, {row, std::min(row + batch_rows, all.rows)}));
    }
    return batches;
}

} // namespace

Array array_of(Numbers numbers) { return {Type::i64, bytes_of(std::move(numbers)), nullptr}; }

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

void Outcome::add(const engine::Results& more) {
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
    options.memory = setup.memory;
    return options;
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

} // namespace windrow::test
