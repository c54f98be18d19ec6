// Plans, arrays, streams and custom operators, in a program that never starts StarPU itself.
#include <unistd.h>

#include <cmath>
#include <fstream>
#include <numeric>
#include <thread>

#include <gtest/gtest.h>
#include <starpu.h>
#include <windrow/operator.hpp>

#include "tests/api/refused.hpp"

namespace windrow {
namespace {

std::vector<double> noise(std::size_t rows) {
    std::vector<double> values(rows);
    for (std::size_t i = 0; i < rows; ++i) {
        values[i] = std::sin(static_cast<double>(i));
    }
    return values;
}

TEST(Plans, DescribeTheirResults) {
    const Plan plan(Query::bucket("sum, mean ,argmin", 10),
                    {field<std::uint32_t>("a"), field<float>()});
    std::string described;
    for (const windrow_field& result : plan.results()) {
        described += result.name + std::to_string(result.type) + " ";
    }
    EXPECT_EQ(described, "a_sum4 a_mean6 a_argmin3 c2_sum6 c2_mean6 c2_argmin3 ");
    EXPECT_EQ(plan.result_rows(21), 3);
    EXPECT_EQ(plan.result_rows(-1), -1);
    EXPECT_EQ(starpu_is_initialized(), 0);
}

TEST(Plans, RefuseBadQueries) {
    const auto changed = [](const auto& change) {
        return [change] {
            Query query = Query::rolling("sum", 3);
            change(query);
            return Plan(query, {field<double>()});
        };
    };
    EXPECT_TRUE(
        refused(WINDROW_INVALID, "total", changed([](Query& q) { q.aggregates = "total"; })));
    EXPECT_TRUE(
        refused(WINDROW_INVALID, "NULL", changed([](Query& q) { q.aggregates = nullptr; })));
    EXPECT_TRUE(refused(WINDROW_INVALID, "at least 1", changed([](Query& q) { q.width = 0; })));
    EXPECT_TRUE(refused(WINDROW_INVALID, "needs a width",
                        changed([](Query& q) { q.width = WINDROW_DEFAULT; })));
    EXPECT_TRUE(refused(WINDROW_INVALID, "WINDROW_WHOLE",
                        changed([](Query& q) { q.window = WINDROW_WHOLE; })));
    EXPECT_TRUE(refused(WINDROW_INVALID, "anchor",
                        changed([](Query& q) { q.anchor = windrow_anchor(3); })));
    EXPECT_TRUE(refused(WINDROW_INVALID, "_INIT", changed([](Query& q) { q.size = 0; })));
    EXPECT_TRUE(refused(WINDROW_INVALID, "later windrow", changed([](Query& q) { q.size += 8; })));
    EXPECT_TRUE(refused(WINDROW_INVALID, "type", [] { Plan(Query("sum"), {windrow_field{}}); }));
    EXPECT_TRUE(refused(WINDROW_INVALID, "two inputs", [] {
        Plan(Query("sum"), {field<float>("a"), field<float>("a")});
    }));
    EXPECT_TRUE(refused(WINDROW_INVALID, "one input", [] { Plan(Query("sum"), {}); }));
}

TEST(Arrays, NullArgumentsAreErrors) {
    const Plan plan(Query("sum"), {field<double>()});
    const windrow_input input{};
    double total = 0;
    const windrow_output output{&total, nullptr};
    EXPECT_EQ(windrow_compute(nullptr, &input, 1, &output, nullptr, nullptr), WINDROW_INVALID);
    EXPECT_EQ(windrow_compute(plan.get(), nullptr, 1, &output, nullptr, nullptr), WINDROW_INVALID);
    EXPECT_EQ(windrow_compute(plan.get(), &input, 1, &output, nullptr, nullptr), WINDROW_INVALID);
    EXPECT_EQ(windrow_compute(plan.get(), &input, -1, &output, nullptr, nullptr), WINDROW_INVALID);
    EXPECT_EQ(windrow_stream_push(nullptr, &input, 0), WINDROW_INVALID);
    EXPECT_EQ(windrow_job_wait(nullptr), WINDROW_INVALID);
    EXPECT_EQ(windrow_compute(plan.get(), &input, 0, &output, nullptr, nullptr), WINDROW_OK);
    EXPECT_TRUE(std::isnan(total));
}

TEST(Arrays, WrongSpansAreRefused) {
    const Plan plan(Query::rolling("sum", 2), {field<double>()});
    std::vector<double> values(5);
    std::vector<double> shorter(4);
    std::vector<float> floats(5);
    EXPECT_TRUE(
        refused(WINDROW_NO_ROOM, "5 result rows", [&] { plan.compute({values}, {shorter}); }));
    EXPECT_TRUE(refused(WINDROW_INVALID, "value_sum", [&] { plan.compute({values}, {floats}); }));
    EXPECT_TRUE(refused(WINDROW_INVALID, "overlaps", [&] { plan.compute({values}, {values}); }));
    const Session asleep;
    EXPECT_TRUE(
        refused(WINDROW_INVALID, "starpu_init", [&] { plan.submit({nullptr}, {nullptr}); }));
}

TEST(Arrays, EveryMemberOfTheQueryCounts) {
    const std::vector<std::int32_t> values{1, 2, 4, 8, 16, 32, 64};
    const std::vector<std::uint8_t> present{1, 0, 0, 0, 7, 1, 1};
    Query query = Query::rolling("sum,var", 2);
    query.anchor = WINDROW_FORWARD;
    query.closed = WINDROW_CLOSED_BOTH;
    query.step = 2;
    query.min_count = 1;
    query.ddof = 0;
    std::vector<std::int64_t> sums(4);
    std::vector<double> variances(4);
    EXPECT_EQ(
        Plan(query, {field<std::int32_t>()}).compute({{values, present.data()}}, {sums, variances}),
        4);
    EXPECT_EQ(sums, (std::vector<std::int64_t>{1, 16, 112, 64}));
    EXPECT_EQ(variances[3], 0);

    query.min_count = 2;
    std::vector<std::uint8_t> defined(4);
    Plan(query, {field<std::int32_t>()})
        .compute({{values, present.data()}}, {{sums, defined.data()}, variances});
    EXPECT_EQ(defined, (std::vector<std::uint8_t>{0, 0, 1, 0}));
}

TEST(Arrays, OverflowReachesTheCallerAndStarpuIsStoppedAgain) {
    const std::vector<std::uint64_t> values(2, UINT64_MAX);
    std::vector<std::uint64_t> total(1);
    const Plan plan(Query("sum"), {field<std::uint64_t>("bytes")});
    Options in_tasks;
    in_tasks.partition_rows = 4096;
    for (const Options& options : {Options(), in_tasks}) {
        EXPECT_TRUE(refused(WINDROW_OVERFLOW, "'bytes'",
                            [&] { plan.compute({values}, {total}, options); }));
    }
    EXPECT_EQ(starpu_is_initialized(), 0);
    EXPECT_EQ(std::getenv("STARPU_WORKERS_NOBIND"), nullptr);
}

TEST(Arrays, ASmallCallNeedsNoStarpuAndHasTheBitsOfTasks) {
    const std::vector<double> x = noise(9000);
    const std::vector<double> y(x.rbegin(), x.rend());
    Options in_tasks;
    in_tasks.partition_rows = 4096;
    for (Query query :
         {Query::rolling("mean,p90,corr:y", 700), Query::bucket("std,mean,max", 7),
          Query("sum,median,skew"), Query::rolling("median,rank", WINDROW_EXPANDING)}) {
        query.min_count = 1;
        query.columns = "x,y";
        const Plan plan(query, {field<double>("x"), field<double>("y")});
        const auto bits = [&](const Options& options) {
            const std::int64_t count = plan.result_rows(std::ssize(x));
            std::vector<std::uint64_t> words(plan.results().size() * count);
            std::vector<Output> results;
            for (std::size_t i = 0; i < words.size(); i += count) {
                results.emplace_back(windrow_output{&words[i], nullptr}, WINDROW_F64, count);
            }
            EXPECT_EQ(plan.compute({x, y}, results, options), count);
            return words;
        };
        const std::vector<std::uint64_t> expected = bits(in_tasks);
        setenv("STARPU_NCPU", "none", 1); // with which StarPU cannot start
        EXPECT_TRUE(refused(WINDROW_INVALID, "STARPU_NCPU", [&] { bits(in_tasks); }));
        EXPECT_NO_THROW(EXPECT_TRUE(bits({}) == expected));
        unsetenv("STARPU_NCPU");
    }
}

TEST(Arrays, ThreadsShareAPlanWithAndWithoutASession) {
    const std::vector<double> values = noise(200'000);
    const Plan plan(Query::bucket("std", 7), {field<double>()});
    std::vector<double> expected(plan.result_rows(200'000));
    plan.compute({values}, {expected});
    for (const bool kept : {false, true}) {
        const auto session = kept ? std::make_unique<Session>() : nullptr;
        std::vector<std::jthread> threads(4);
        for (std::jthread& thread : threads) {
            thread = std::jthread([&] {
                for (int i = 0; i < 5; ++i) {
                    std::vector<double> got(expected.size());
                    plan.compute({values}, {got});
                    EXPECT_EQ(got, expected);
                }
            });
        }
        threads.clear();
        EXPECT_EQ(starpu_is_initialized() != 0, kept);
    }
}

std::int64_t resident_mib() {
    std::int64_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    return pages * sysconf(_SC_PAGESIZE) >> 20;
}

TEST(Arrays, ASessionKeepsBuffersOnlyWhileItLives) {
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "the sanitizer holds freed memory back";
#endif
    const std::vector<double> values = noise(2'000'000);
    std::vector<double> means(values.size());
    Query query = Query::rolling("mean", 3);
    query.by = "k";
    const Plan plan(query, {field<double>("k"), field<double>("v")});
    const auto with_mib = [](std::int64_t memory) {
        Options options;
        options.memory = memory << 20;
        return options;
    };
    const Session workers(with_mib(8)); // so that StarPU's own memory stays
    const auto mib_kept_with = [&](std::int64_t memory) {
        auto session = std::make_unique<Session>(with_mib(memory));
        plan.compute({values, values}, {means});
        const std::int64_t before = resident_mib();
        session.reset();
        return before - resident_mib();
    };
    // A limit counts untouched pages too, and the order of tasks decides which buffers are within
    // it. So only a session with room for all of them is sure to keep much.
    EXPECT_GT(mib_kept_with(65'536), 128);
    // Now and then the heap shrinks at the same moment, which only adds to the figure.
    std::int64_t least = INT64_MAX;
    for (int i = 0; i < 5; ++i) {
        least = std::min(least, mib_kept_with(256));
    }
    EXPECT_LE(least, 256 / 8 + 8);
}

// For what scripts/build-starpu changes in StarPU's shutdown.
TEST(Arrays, CallsThatStartAndStopAGpuLeaveNoMemoryBehind) {
    if (a_gpu_is_refused()) {
        GTEST_SKIP() << "needs a GPU";
    }
    const std::vector<double> values = noise(300'000);
    std::vector<double> means(values.size());
    Query keyed = Query::rolling("mean", 3);
    keyed.by = "k";
    const Plan table(keyed, {field<double>("k"), field<double>("v")});
    const Plan column(Query::rolling("mean", 50'000), {field<double>()});
    Options options;
    options.partition_rows = 8192;
    const auto resident_after = [&](int rounds) {
        for (int i = 0; i < rounds; ++i) {
            for (const auto device : {WINDROW_DEVICE_CUDA, WINDROW_DEVICE_ALL}) {
                options.device = device;
                table.compute({values, values}, {means}, options);
                column.compute({values}, {means}, options);
            }
        }
        return resident_mib();
    };
    const std::int64_t warm = resident_after(3);
    EXPECT_LT(resident_after(8) - warm, 128);
}

TEST(Streams, GiveTheBitsOfOneCallAndHoldTheProducerBack) {
    const std::vector<double> values = noise(3'000'000);
    Query query = Query::rolling("mean", 10'000);
    query.anchor = WINDROW_CENTER;
    query.min_count = 1;
    const Plan plan(query, {field<double>()});
    std::vector<double> expected(values.size());
    plan.compute({values}, {expected});

    Options options;
    options.partition_rows = 4096;
    std::vector<double> got;
    Stream stream(
        plan,
        [&](std::int64_t first, const std::vector<Input>& results) {
            EXPECT_EQ(first, got.size());
            got.insert(got.end(), results[0].as<double>(),
                       results[0].as<double>() + results[0].rows);
        },
        options);
    const std::int64_t most_in_flight =
        query.width + 4096 * (std::int64_t{starpu_worker_get_count()} + 4);
    for (auto next = values.begin(); next != values.end(); next += 5000) {
        std::vector<double> batch(next, next + 5000);
        stream.push({batch});
        std::fill(batch.begin(), batch.end(), 0); // the stream has its own copy
        ASSERT_LE(next - values.begin() - std::ssize(got), most_in_flight);
    }
    stream.flush();
    EXPECT_EQ(got.size(), values.size() - 4999);
    stream.finish();
    EXPECT_EQ(got, expected);
    EXPECT_TRUE(refused(WINDROW_INVALID, "finished", [&] { stream.push({values}); }));
}

TEST(Streams, ASinkCanCancelButNotReenter) {
    const std::vector<double> values(10);
    const Plan plan(Query::rolling("sum", 1), {field<double>()});
    std::optional<Stream> stream;
    stream.emplace(plan, [&](std::int64_t /*first*/, const std::vector<Input>& /*results*/) {
        EXPECT_TRUE(refused(WINDROW_INVALID, "own stream", [&] { stream->flush(); }));
        throw std::range_error("enough");
    });
    stream->push({values});
    EXPECT_THROW(stream->flush(), std::range_error);
    EXPECT_THROW(stream->finish(), std::range_error);
}

TEST(Streams, ARefusedBatchEndsTheStream) {
    Stream stream(Plan(Query("sum"), {field<double>()}),
                  [](std::int64_t, const std::vector<Input>&) {});
    EXPECT_TRUE(refused(WINDROW_INVALID, "NULL",
                        [&] { stream.push({Input(windrow_input{}, WINDROW_F64, 3)}); }));
    EXPECT_TRUE(refused(WINDROW_INVALID, "NULL", [&] { stream.finish(); }));
}

// Reads the window as the digits of a number, modulo 2^64: associative, but not commutative.
struct Digits {
    using Value = std::int64_t;
    struct State {
        std::uint64_t number;
        std::uint64_t power;
    };
    std::uint64_t base;

    State identity() const { return {0, 1}; }
    State lift(Value value, std::int64_t row) const {
        return {static_cast<std::uint64_t>(value + row), base};
    }
    State combine(State a, State b) const {
        return {a.number * b.power + b.number, a.power * b.power};
    }
    std::int64_t finish(State state) const { return static_cast<std::int64_t>(state.number); }
};

TEST(Operators, RunBesideBuiltInOnesWithTheirOwnParameters) {
    const Operator three("three", Digits{3});
    const Operator seven("seven", Digits{7});
    const windrow_operator* const operators[] = {three.get(), seven.get()};
    std::vector<std::int32_t> values(30'000);
    std::vector<std::uint8_t> present(values.size());
    std::iota(values.begin(), values.end(), -500);
    std::transform(values.begin(), values.end(), present.begin(),
                   [](int x) { return x % 11 != 0; });
    Options options;
    options.partition_rows = 4096;

    for (Query query :
         {Query::rolling("", 5), Query::rolling("", 9000), Query::bucket("", 777), Query("")}) {
        query.aggregates = "three,count,seven";
        query.min_count = 0;
        query.operators = operators;
        query.operator_count = 2;
        const Plan plan(query, {field<std::int32_t>()});
        std::vector results(3, std::vector<std::int64_t>(plan.result_rows(30'000)));
        plan.compute({{values, present.data()}}, {results[0], results[1], results[2]}, options);
        for (std::int64_t i = 0; i < std::ssize(results[0]); i += 13) {
            const bool rolling = query.window == WINDROW_ROLLING;
            const std::int64_t lo =
                rolling ? std::max<std::int64_t>(i + 1 - query.width, 0) : i * 777;
            const std::int64_t hi = rolling                          ? i + 1
                                    : query.window == WINDROW_BUCKET ? lo + 777
                                                                     : 30'000;
            std::uint64_t expected[3] = {};
            for (std::int64_t row = lo; row < hi; ++row) {
                if (present[row] != 0) {
                    expected[0] = expected[0] * 3 + values[row] + row;
                    expected[1] += 1;
                    expected[2] = expected[2] * 7 + values[row] + row;
                }
            }
            for (int k = 0; k < 3; ++k) {
                ASSERT_EQ(results[k][i], expected[k]) << "result " << k << ", output " << i;
            }
        }
        EXPECT_TRUE(
            refused(WINDROW_INVALID, "takes integers", [&] { Plan(query, {field<float>()}); }));
    }
}

// The sum of x * a + y * b + row, with the time for the row if it is `timed`.
template <bool with_time> struct Blend {
    using Value = std::int64_t;
    using State = double;
    static constexpr bool paired = true;
    static constexpr bool timed = with_time;
    static constexpr int numbers = 2;
    double a = 0;
    double b = 0;

    const char* configure(const Call& call) {
        a = call.numbers[0];
        b = call.numbers[1] + call.ticks_per_second;
        return a == 0 ? "x must count" : nullptr;
    }
    State identity() const { return 0; }
    State lift(Value x, double y, std::int64_t row) const {
        return static_cast<double>(x) * a + y * b + static_cast<double>(row);
    }
    State combine(State earlier, State later) const { return earlier + later; }
    double finish(State state) const { return state; }
};

TEST(Operators, TakeASecondColumnNumbersAndTheTime) {
    const Operator by_row("by_row", Blend<false>{});
    const Operator by_time("by_time", Blend<true>{});
    const windrow_operator* const operators[] = {by_row.get(), by_time.get()};
    const auto plan_for = [&](const char* aggregates, const char* time) {
        Query query = Query::rolling(aggregates, 2);
        query.time = time;
        query.time_unit = time != nullptr ? "ms" : nullptr;
        query.columns = "x";
        query.operators = operators;
        query.operator_count = 2;
        return Plan(query,
                    {field<std::int32_t>("x"), field<double>("y"), field<std::int64_t>("t")});
    };
    const auto last_results = [](const Plan& plan) {
        std::vector results(2, std::vector<double>(3));
        plan.compute({std::array{1, 2, 3}, std::array{0.0, 0.5, 1.0},
                      std::array<std::int64_t, 3>{0, 70, 100}},
                     {results[0], results[1]});
        return std::pair{results[0][2], results[1][2]};
    };
    const Plan list = plan_for("by_row:y:10:-2,by_row:y:1:1min", nullptr);
    EXPECT_STREQ(list.results()[0].name, "x_by_row_y_10_-2");
    EXPECT_EQ(last_results(list), std::pair(50.0 - 3 + 3, 5.0 + 90 + 3));
    EXPECT_EQ(last_results(plan_for("a = by_time(x, y, -1, 2s); b = by_row(2 * x, y, 1, 0)", "t")),
              std::pair(-5 + 1.5 * 1002 + 170, 10 + 1.5 * 1000 + 3));
    for (const auto& [text, words] : {std::pair{"a = by_row(x, y, 0, 1)", "x must count"},
                                      {"a = by_row(x, y, 1)", "takes 4 arguments"},
                                      {"by_row:y:1", "a column and 2 numbers"},
                                      {"by_time:y:1:1", "needs a time column"}}) {
        EXPECT_TRUE(refused(WINDROW_INVALID, words, [&, text = text] { plan_for(text, nullptr); }));
    }
}

TEST(Operators, OfAnotherKernelInterfaceAreRefused) {
    const Operator digits("digits", Digits{3});
    for (const int change : {-1, 1}) {
        windrow_operator other = *digits.get();
        other.interface += change;
        const windrow_operator* const list = &other;
        Query query("digits");
        query.operators = &list;
        query.operator_count = 1;
        EXPECT_TRUE(refused(WINDROW_INVALID, "compile it again",
                            [&] { Plan(query, {field<std::int32_t>()}); }));
    }
}

} // namespace
} // namespace windrow
