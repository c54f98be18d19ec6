// Every aggregate, type and kind of window against the exact reference, and against itself.
#include <numeric>

#include "codelets/cpu/kernels.hpp"
#include "tests/engine/reference.hpp"

namespace windrow::test {
namespace {

using engine::Query;
using engine::Shape;

struct Case {
    Query query;
    Column column;
};

Case random_case(Random& random, Type type, std::int64_t most_rows) {
    const bool summable = random() % 3 != 0;
    Case made{{}, random_column(random, type, edge_size(random, most_rows), summable)};
    Query& query = made.query;
    query.window = random_window(random, made.column.rows());
    query.aggregates = all_aggregates;
    if (!summable && ops::size_of(type) == 8 && !ops::is_float(type)) {
        std::erase(query.aggregates, "sum");
    }
    std::shuffle(query.aggregates.begin(), query.aggregates.end(), random);
    query.aggregates.resize(random() % 4 == 0 ? 1 : query.aggregates.size());
    query.precise = random() % 2 == 0;
    query.ddof = one_of(random, {1, 1, 0, 2});
    if (random() % 4 != 0) {
        query.min_count =
            std::min<std::int64_t>(one_of(random, {0, 1, 1, 3, 100}), query.window.width);
    }
    return made;
}

// All outputs if that is cheap. Otherwise both ends, and some of the rest.
std::vector<std::int64_t> outputs_to_check(Random& random, const Case& test) {
    const std::int64_t count = std::ssize(windows_of(test.query.window, test.column.rows()));
    const std::int64_t width = std::min(test.query.window.width, test.column.rows());
    std::vector<std::int64_t> outputs(std::min(count, 8 + 300'000 / (width + 1000)));
    std::iota(outputs.begin(), outputs.end(), 0);
    for (std::size_t i = 2; i < outputs.size() && std::ssize(outputs) < count; ++i) {
        outputs[i] =
            i < 4 ? count + 1 - static_cast<std::int64_t>(i) : between(random, 0, count - 1);
    }
    return outputs;
}

WINDROW_ON_EVERY_BACKEND(Properties);

TEST_P(Properties, MatchTheExactReference) {
    Random random(1);
    for (const Type type : all_types) {
        for (int round = 0; round < rounds(120); ++round) {
            const Case test = random_case(random, type, round % 10 == 0 ? 80'000 : 13'000);
            const auto results = run(test.query, test.column, random_setup(random, device()));
            ASSERT_TRUE(
                matches_reference(test.query, test.column, results, outputs_to_check(random, test)))
                << describe(test.query, test.column);
        }
    }
}

TEST_P(Properties, BitsDependOnNeitherBackendNorPartitions) {
    Random random(2);
    for (const Type type : all_types) {
        for (int round = 0; round < rounds(60); ++round) {
            const Case test = random_case(random, type, 150'000);
            const auto results = run(test.query, test.column, random_setup(random, device()));
            const std::string target = ops::simd_target();
            ops::use_simd_target(ops::simd_targets().front());
            const auto in_one_task = run(test.query, test.column, {runtime::Device::cpu, 1 << 20});
            ops::use_simd_target(target);
            ASSERT_TRUE(same_bits(results, in_one_task)) << describe(test.query, test.column);
        }
    }
}

// A large task writes its results past the caches. Each width shifts them against the cache lines.
TEST_P(Properties, ResultsOfALargeTaskAreThoseOfSmallOnes) {
    Random random(7);
    const Column column = random_column(random, Type::i32, 270'003, true);
    for (std::int64_t width = 100; width < 108; ++width) {
        const Query query{{Shape::rolling, width}, {"sum", "mean"}, {}};
        EXPECT_TRUE(same_bits(run(query, column, {device(), 1 << 20}),
                              run(query, column, {device(), 1 << 16})))
            << "width " << width;
    }
}

// Windows of one count share its reciprocal. Their quotients must still be rounded correctly.
TEST_P(Properties, AMeanIsTheRoundedQuotientOfItsSum) {
    Random random(8);
    for (const double scale : {1.0, 1e-300, 1e-310, 1e300, 0.0}) {
        Column column;
        while (column.rows() < 12'000) {
            column.add(scale * (static_cast<double>(random() >> 11) * 0x1p-53 - 0.4));
        }
        for (const std::int64_t width : {17, 49, 1023, 4099}) {
            const auto results =
                run({{Shape::rolling, width}, {"sum", "mean"}, {}}, column, {device(), 1 << 20});
            for (std::int64_t row = width; row < column.rows(); ++row) {
                ASSERT_EQ(
                    results[1].words[row],
                    std::bit_cast<std::uint64_t>(results[0].real(row) / static_cast<double>(width)))
                    << "row " << row << " of width " << width << " at " << scale;
            }
        }
    }
}

TEST_P(Properties, AResultDoesNotDependOnTheOtherAggregates) {
    Random random(3);
    const Column column = random_column(random, Type::f64, 9000, true);
    const Query together{{Shape::rolling, 300}, all_aggregates, 1};
    const auto all = run(together, column, {device()});
    for (std::size_t i = 0; i < all.size(); ++i) {
        const Query alone{together.window, {all_aggregates[i]}, 1};
        EXPECT_TRUE(same_bits(run(alone, column, {device()}), {all[i]})) << all_aggregates[i];
    }
}

TEST_P(Properties, ASpikeLeavesNoTrace) {
    Random random(4);
    Column calm;
    for (int i = 0; i < 30'000; ++i) {
        calm.add(static_cast<double>(random() % 1000) / 7);
    }
    constexpr std::int64_t spike = 4099;
    for (const double value : {1e300, HUGE_VAL}) {
        Column spiked = calm;
        spiked.words[spike] = std::bit_cast<std::uint64_t>(value);
        for (const std::int64_t width : {3, 100, 2500, 13'000}) {
            const Query query{{Shape::rolling, width}, all_aggregates, 1};
            auto with = run(query, spiked, {device()});
            const auto without = run(query, calm, {device()});
            EXPECT_FALSE(same_bits(with, without));
            for (std::size_t i = 0; i < with.size(); ++i) {
                std::copy_n(without[i].words.begin() + spike, width, with[i].words.begin() + spike);
            }
            EXPECT_TRUE(same_bits(with, without)) << "width " << width;
        }
    }
}

TEST_P(Properties, AnOutlierAtTheStartOfAWideWindowCostsNoAccuracy) {
    Random random(5);
    Column column;
    for (int i = 0; i < 1'200'000; ++i) {
        column.add(i % 4096 == 0 && i < 9000 ? 1e13
                                             : 1e9 + static_cast<double>(random() % 1000) / 7);
    }
    const Query query{{Shape::rolling, 1'100'000, 1, engine::Anchor::forward}, {"var", "mean"}, 1};
    EXPECT_TRUE(matches_reference(query, column, run(query, column, {device(), 1 << 16}),
                                  {0, 1, 4096, 8191, 8192}));
}

TEST_P(Properties, OnlyAWindowsOwnSumCanOverflow) {
    constexpr std::int64_t huge = std::numeric_limits<std::int64_t>::max();
    Column column{Type::i64, std::vector<std::uint64_t>(20'000),
                  std::vector<std::uint8_t>(20'000, 1)};
    for (const auto& [row, value] :
         {std::pair{9000, huge}, {9001, huge}, {9002, -huge}, {9003, -huge}}) {
        column.words[row] = value;
    }
    EXPECT_EQ(run({{}, {"sum"}, {}}, column, {device()})[0].words, std::vector<std::uint64_t>{0});
    EXPECT_EQ(run({{Shape::bucket, 4, 4}, {"sum"}, {}}, column, {device()})[0].words[2250], 0);
    for (const engine::Window& window :
         {engine::Window{Shape::rolling, 2}, {Shape::bucket, 2, 2}}) {
        EXPECT_EQ(run({window, {"mean"}, {}}, column, {device()})[0].real(9001 / window.step),
                  0x1p63);
        try {
            run({window, {"sum"}, {}}, column, {device()});
            ADD_FAILURE() << "no overflow";
        } catch (const Failure& failure) {
            EXPECT_EQ(failure.cause(), Cause::overflow);
            EXPECT_NE(std::string(failure.what()).find("rows 9000 to 9001"), std::string::npos)
                << failure.what();
        }
    }
}

TEST_P(Properties, NoRowsGiveOneMissingTotalAndNoWindows) {
    for (const Type type : all_types) {
        const Query whole{{}, all_aggregates, {}};
        EXPECT_TRUE(
            matches_reference(whole, {type, {}, {}}, run(whole, {type, {}, {}}, {device()}), {0}));
        EXPECT_EQ(run({{Shape::rolling, 3}, {"sum"}, {}}, {type, {}, {}}, {device()})[0].rows(), 0);
    }
}

TEST_P(Properties, TasksRunWhereTheyAreToldTo) {
    Random random(6);
    engine::Tally tally;
    test::Setup setup{device()};
    setup.tally = &tally;
    run({{Shape::rolling, 10}, {"max"}, {}},
        random_column(random, Type::f32, 10 * ops::block_rows, true), setup);
    EXPECT_EQ(tally.cpu_tasks + tally.cuda_tasks, 10);
    EXPECT_EQ(device() == runtime::Device::cpu ? tally.cuda_tasks.load() : 0, 0);
    EXPECT_EQ(device() == runtime::Device::cuda ? tally.cpu_tasks.load() : 0, 0);
}

} // namespace
} // namespace windrow::test
