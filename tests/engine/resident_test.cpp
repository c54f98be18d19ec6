// A table that one device holds whole gets the bytes that it gets in rounds, which table_test.cpp
// checks against the definitions. Without a GPU, its kernels run on a core.
#include "src/exec/column/row_store.hpp"
#include "src/exec/resident/host_column.hpp"
#include "src/exec/resident/resident_table.hpp"
#include "src/exec/resident/table_job.hpp"
#include "src/exec/whole_table.hpp"
#include "src/runtime/arrange.hpp"
#include "src/runtime/profile.hpp"
#include "src/runtime/trace.hpp"
#include "tests/engine/harness.hpp"

namespace windrow::test {
namespace {

struct TableQuestion {
    engine::SharedPlan plan;
    Batch inputs;
    std::vector<Type> result_types;
    Batch at = {};
};

struct TableAnswer {
    std::int64_t rows = 0;
    std::vector<Array> columns;

    TableAnswer(const TableQuestion& question, std::int64_t room) {
        for (const Type type : question.result_types) {
            columns.push_back(Array::allocate(type, room, true));
        }
    }

    std::vector<Column> words(Span own) const {
        std::vector<Column> all;
        for (const Array& array : columns) {
            const auto* const values = array.as<std::uint64_t>();
            all.push_back({array.type,
                           {values + own.lo, values + own.hi},
                           {array.validity() + own.lo, array.validity() + own.hi}});
        }
        return all;
    }
};

Array random_keys(Random& random, std::int64_t rows) {
    Column keys = random_column(random, one_of(random, all_types), rows, false);
    const std::int64_t count = std::min(rows, one_of<std::int64_t>(random, {1, 3, 50, 5000}));
    for (std::int64_t row = count; row < rows; ++row) {
        const std::int64_t like = between(random, 0, count - 1);
        keys.words[row] = keys.words[like];
        keys.present[row] = keys.present[like];
    }
    return keys.array();
}

// Seconds, from shortly before Samoa skipped a day, or before 1970.
Array random_seconds(Random& random, std::int64_t rows, std::int64_t pace) {
    const std::int64_t late = one_of<std::int64_t>(random, {0, 0, 5, rows}) * pace;
    std::int64_t clock = one_of(random, {1'325'200'000, -90'000'000}) - rows * pace / 3;
    Array times = Array::allocate(Type::i64, rows);
    for (std::int64_t row = 0; row < rows; ++row) {
        clock += between(random, 0, random() % 100 == 0 ? 50 * pace : pace);
        times.as<std::int64_t>()[row] = clock - between(random, 0, late);
    }
    return times;
}

engine::Window random_calendar_window(Random& random, std::int64_t pace) {
    using engine::Closed;
    const auto length = [&] {
        return engine::parse_duration(
            "", pace < 1000 ? one_of(random, {"7s", "90s", "15min", "1h", "7min"})
                            : one_of(random, {"6h", "1d", "1w", "2mo", "3d", "1y"}));
    };
    engine::Window window{engine::Shape::bucket};
    if (const std::uint64_t kind = random() % 5; kind < 2) {
        window = {engine::Shape::rolling,
                  ops::endless,
                  one_of(random, {1, 1, 7}),
                  static_cast<engine::Anchor>(random() % 3),
                  static_cast<Closed>(random() % 4),
                  length()};
    } else if (kind == 2) {
        window.gap = length();
    } else {
        window.every = length();
        window.span = one_of<std::optional<engine::Duration>>(random, {window.every, length(), {}});
        window.offset = engine::parse_duration("", one_of(random, {"0", "5s"}));
        window.fill = random() % 3 == 0;
        window.close(one_of(random, {Closed::left, Closed::right}));
    }
    return window;
}

void add_nested_windows(engine::Query& query) {
    const bool rolls = query.window.shape == engine::Shape::rolling;
    query.window.step = rolls ? 1 : query.window.step;
    query.expressions = engine::parse_definitions("r = sin(x / 3) ** 2");
    query.definitions = engine::parse_definitions(
        "c = max(r - lag(r, 2)) + wma(mean(lead(r)) over 20 center min_count 1);"
        "d = ewcorr(r, interpolate(r), 9); e = min_by(x, ema(r, 5) over all); f = twmean(r)");
    if (query.timing) {
        query.definitions.push_back(engine::parse_definitions("g = sum(rate(r) over 90s)")[0]);
    }
}

TableQuestion random_question(Random& random, bool nested) {
    const std::int64_t rows = edge_size(random, random() % 10 == 0 ? 60'000 : 3000);
    const auto pace = one_of<std::int64_t>(random, {2, 100, 20'000});
    const Type type = one_of(random, all_types);
    Batch inputs{rows, {random_column(random, type, rows, true).array()}};
    engine::Query query{random_window(random, rows / 4), {"max", "std", "argmin", "count"}, {}};
    for (query.keys = 0; query.keys < 3 && random() % 2 == 0; ++query.keys) {
        inputs.columns.push_back(random_keys(random, rows));
    }
    if (random() % 3 != 0) {
        inputs.columns.push_back(random_seconds(random, rows, pace));
        const char* const zone =
            one_of(random, {"", "Europe/Berlin", "Pacific/Apia", "Australia/Lord_Howe"});
        query.timing = {1, *zone != 0 ? std::optional(Zone(zone)) : std::nullopt};
        query.window = random() % 4 != 0 ? random_calendar_window(random, pace) : query.window;
        query.aggregates.emplace_back("ewma:1h");
    }
    if (random() % 3 == 0) {
        query.aggregates.insert(query.aggregates.end(), {"median", "rank", "cov:x"});
    }
    const bool rolls = query.window.shape == engine::Shape::rolling;
    if (random() % 3 == 0 || !query.on_table()) {
        query.then = engine::parse_definitions(rolls ? "a = x / x_max; b = x_count * 2 + (a > 0)"
                                                     : "a = x_max / 2; b = x_count * 2 + (a > 0)");
    }
    if (nested) {
        add_nested_windows(query);
    }
    engine::Surroundings surroundings;
    for (std::size_t key = 0; key < query.keys; ++key) {
        surroundings.keys.push_back({"k", inputs.columns[1 + key].type});
    }
    TableQuestion question{engine::bind_query(query, {{"x", type}}, surroundings), inputs, {}};
    for (std::size_t key = 0; key < query.keys && !rolls; ++key) {
        question.result_types.push_back(ops::widened(inputs.columns[1 + key].type));
    }
    question.result_types.resize(query.label_count(), Type::i64);
    for (const engine::ResultKind& kind : question.plan->results) {
        question.result_types.push_back(kind.type);
    }
    return question;
}

// The two tables are cut from one, so they share keys, and their times overlap.
TableQuestion random_join(Random& random, bool nested) {
    const std::int64_t rows = 2 + edge_size(random, random() % 10 == 0 ? 90'000 : 3000);
    const auto pace = one_of<std::int64_t>(random, {2, 100, 20'000});
    const Type type = one_of(random, all_types);
    Batch both{rows, {random_column(random, type, rows, true).array()}};
    engine::Query query{{}, {"max", "std", "argmin", "count", "ewma:1h"}};
    while (query.window.shape != engine::Shape::rolling) {
        query.window =
            random() % 3 != 0 ? random_calendar_window(random, pace) : random_window(random, 300);
    }
    query.window.step = 1;
    engine::Surroundings surroundings;
    for (; query.keys < 3 && random() % 3 != 0; ++query.keys) {
        surroundings.keys.push_back(
            {"k", both.columns.emplace_back(random_keys(random, rows)).type});
    }
    both.columns.push_back(random_seconds(random, rows, pace));
    query.timing = {1, random() % 2 == 0 ? std::optional(Zone("Pacific/Apia")) : std::nullopt};
    if (random() % 3 == 0) {
        query.aggregates.insert(query.aggregates.end(), {"median", "rank", "cov:x"});
    }
    if (nested) {
        add_nested_windows(query);
    }
    query.definitions.push_back(engine::parse_definitions("h = x / last(x) over inf")[0]);

    std::array<std::vector<std::int64_t>, 2> places{{{0}, {1}}};
    for (std::int64_t row = 2, share = one_of(random, {1, 50, 97}); row < rows; ++row) {
        places.at(between(random, 0, 99) < share ? 1 : 0).push_back(row);
    }
    const engine::OtherTable at{{{"x", type}}, surroundings, "t"};
    TableQuestion question{engine::bind_query(query, at.columns, surroundings, &at),
                           gathered(both, places[0]),
                           {},
                           gathered(both, places[1])};
    for (const engine::ResultKind& kind : question.plan->results) {
        question.result_types.push_back(kind.type);
    }
    return question;
}

TableAnswer answer_in_rounds(const TableQuestion& question, std::int64_t room,
                             std::int64_t partition_rows = 0) {
    TableAnswer answer(question, room);
    std::vector<engine::HostColumn> columns;
    columns.reserve(answer.columns.size());
    for (const Array& array : answer.columns) {
        columns.push_back({{{0, room}, array}});
    }
    engine::StreamOptions options;
    options.placement.device = runtime::Device::cpu;
    options.flag_floats = true;
    options.partition_rows = partition_rows;
    const auto submission = engine::Submission::make(options.placement);
    submission->fill_and_seal([&] {
        engine::submit_whole_table(question.plan, {{question.inputs}, {question.at}}, options,
                                   engine::sink_into(columns), &answer.rows, *submission);
    });
    submission->wait_for_success();
    return answer;
}

std::vector<engine::ChunkedColumn> in_chunks(Random& random, const std::vector<Array>& arrays,
                                             std::int64_t rows) {
    std::vector<engine::ChunkedColumn> columns;
    for (const Array& array : arrays) {
        engine::ChunkedColumn& chunks = columns.emplace_back();
        const std::int64_t size =
            random() % 4 == 0 ? between(random, rows / 4 + 1, rows + 1) : rows;
        for (std::int64_t row = 0; row < rows; row += size) {
            chunks.push_back(
                engine::register_slice(array.from(row), {row, std::min(row + size, rows)}));
        }
    }
    return columns;
}

std::vector<engine::Chunks> as_a_programs(const std::vector<engine::ChunkedColumn>& columns) {
    std::vector<engine::Chunks> all;
    for (const engine::ChunkedColumn& column : columns) {
        engine::HandleColumn handles;
        for (const engine::Slice& chunk : column) {
            handles.values.push_back(chunk.values.get());
            handles.valid.insert(handles.valid.end(), chunk.valid ? 1 : 0, chunk.valid.get());
        }
        all.emplace_back(handles, column.front().type, "a column");
    }
    return all;
}

std::optional<std::int64_t> run_on_a_core(const engine::TableHandles& table) {
    std::optional<std::int64_t> rows;
    const auto submission = engine::Submission::make({runtime::Device::cpu, {}});
    submission->fill_and_seal([&] {
        engine::submit_resident_table(table, *submission, [&](auto found) { rows = found; });
    });
    submission->wait_for_success();
    return rows;
}

// Nothing if its rows went through the host, which it says.
std::optional<std::int64_t> run_on_a_gpu(const engine::TableHandles& table) {
    const unsigned gpu = runtime::gpu_nodes().front();
    for (const engine::ChunkedColumn& column : table.inputs) {
        for (const engine::Slice& chunk : column) {
            runtime::bring_to(gpu, chunk.values, STARPU_RW);
        }
    }
    runtime::Trace trace;
    runtime::take_traffic();
    const auto rows = std::make_shared<std::int64_t>();
    engine::StreamOptions options;
    options.flag_floats = true;
    engine::submit_table_job(table.plan, as_a_programs(table.inputs), as_a_programs(table.results),
                             options, rows)
        ->wait_for_success();
    const runtime::Schedule schedule = trace.finish();
    const auto on_cores =
        std::ranges::count_if(schedule.tasks(), [&](const runtime::Activity& task) {
            return !schedule.workers[task.worker].is_gpu;
        });
    const std::optional<engine::Timing>& timing = table.plan->query.timing;
    const auto& sections = table.plan->sections;
    const std::int64_t steps = sections.empty() ? 0 : std::ssize(sections[0].table->steps);
    const std::int64_t zoned = timing && timing->zone ? 1 : 0; // a core lists the zone for a window
    const auto fetched = runtime::take_traffic().from_gpu;
    const bool stayed = fetched < 512 + 64 * steps &&
                        Span{zoned * int{steps == 0}, zoned * (1 + steps) + 1}.holds(on_cores);
    if (!stayed) {
        std::cout << fmt::format("{} of {} tasks ran on cores, and {} bytes left the GPU\n",
                                 on_cores, schedule.tasks().size(), fetched);
    }
    for (const engine::ChunkedColumn& column : table.results) {
        for (const engine::Slice& chunk : column) {
            runtime::bring_to(STARPU_MAIN_RAM, chunk.values);
            runtime::bring_to(STARPU_MAIN_RAM, chunk.valid);
        }
    }
    return stayed ? std::optional(*rows) : std::nullopt;
}

using Resident = OnEveryBackend;
INSTANTIATE_TEST_SUITE_P(, Resident, testing::Values(backends().front(), "cuda"),
                         [](const auto& backend) { return backend.param; });

TEST_P(Resident, AnyQueryGivesTheBytesOfRounds) {
    Random random(41);
    constexpr std::int64_t most_results = 100'000;
    for (int round = 0; round < rounds(400); ++round) {
        const TableQuestion question = random_question(random, round % 5 == 4);
        const engine::Query& query = question.plan->query;
        if (!question.plan->sections.empty() && !query.on_table() && !question.plan->rolls()) {
            continue;
        }
        const TableAnswer wanted = answer_in_rounds(question, most_results);
        // In a zone, buckets that are days wide can end before those that start hours earlier.
        const bool may_decline = query.window.every && query.window.span &&
                                 query.window.every != query.window.span &&
                                 query.window.span->nanoseconds == 0;
        if (wanted.rows > most_results) {
            continue;
        }
        const std::int64_t room = std::max<std::int64_t>(wanted.rows, 1) + one_of(random, {0, 9});
        const TableAnswer got(question, room);
        const std::optional<std::int64_t> rows =
            (device() == runtime::Device::cuda ? run_on_a_gpu : run_on_a_core)(
                {question.plan, in_chunks(random, question.inputs.columns, question.inputs.rows),
                 in_chunks(random, got.columns, room)});
        if (!rows && may_decline) {
            continue;
        }
        EXPECT_EQ(rows, wanted.rows) << "round " << round;
        ASSERT_TRUE(same_bits(got.words({0, wanted.rows}), wanted.words({0, wanted.rows})))
            << "round " << round;
        for (const Column& rest : got.words({wanted.rows, room})) {
            ASSERT_EQ(std::ranges::count(rest.present, 0), rest.rows()) << "round " << round;
        }
    }
}

TEST_P(Resident, AnyJoinGivesTheBytesOfRounds) {
    Random random(43);
    for (int round = 0; round < rounds(150); ++round) {
        const TableQuestion question = random_join(random, round % 5 == 4);
        const Span all{0, question.at.rows};
        const TableAnswer wanted = answer_in_rounds(question, all.hi, ops::block_rows);
        const TableAnswer got(question, all.hi);
        std::vector inputs = in_chunks(random, question.inputs.columns, question.inputs.rows);
        std::ranges::move(in_chunks(random, question.at.columns, all.hi),
                          std::back_inserter(inputs));
        const std::optional<std::int64_t> rows =
            (device() == runtime::Device::cuda ? run_on_a_gpu : run_on_a_core)(
                {question.plan, inputs, in_chunks(random, got.columns, all.hi)});
        EXPECT_EQ(rows, all.hi) << "round " << round;
        ASSERT_TRUE(same_bits(got.words(all), wanted.words(all))) << "round " << round;
    }
}

TEST(ResidentTable, LeavesItToRoundsToSayWhatIsWrong) {
    const auto rows_of = [](const std::vector<std::int64_t>& values, std::int64_t time,
                            const char* then, std::int64_t room) {
        engine::Query query{{engine::Shape::rolling, 2}, {"sum"}, 1};
        query.timing.emplace();
        query.then = engine::parse_definitions(then);
        const auto column = [](std::vector<std::int64_t> words) {
            const Span all{0, std::ssize(words)};
            return engine::ChunkedColumn{
                engine::register_slice({Type::i64, bytes_of(std::move(words)), nullptr}, all)};
        };
        const std::vector<std::int64_t> blank(room);
        return run_on_a_core({engine::bind_query(query, {{"x", Type::i64}}),
                              {column(values), column({1, time})},
                              {column(blank), column(blank)}});
    };
    EXPECT_EQ(rows_of({1, 2}, 2, "r = 6 // x", 2), 2);
    EXPECT_FALSE(rows_of({1, 0}, 2, "r = 6 // x", 2));
    EXPECT_FALSE(rows_of({1, INT64_MAX}, 2, "r = 6 // x", 2));
    EXPECT_FALSE(rows_of({1, 2}, INT64_MIN, "r = 6 // x", 2));
    EXPECT_FALSE(rows_of({1, 2}, 2, "r = 6 // x", 1));
}

} // namespace
} // namespace windrow::test
