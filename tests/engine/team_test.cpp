// Parallel codelets with more threads than a test machine's policies would give them.
#include <cfenv>
#include <numeric>

#include "codelets/ops/summary.hpp"
#include "codelets/team.hpp"
#include "tests/engine/harness.hpp"

namespace windrow::test {
namespace {

struct Teamwork : testing::Test {
    // Sets `job` up for one aggregate of `values`.
    template <class T> void plan(const char* aggregate, Type type, const std::vector<T>& values) {
        engine::Query query;
        query.aggregates = {aggregate};
        const codelets::Pass pass = engine::Measure(query, {{"x", type}}, 0).arguments().passes[0];
        op = pass.op;
        job.parameters = pass.parameters;
        job.rows = {{{values.data(), nullptr, {0, rows}, type}}, 1};
    }

    static constexpr std::int64_t rows = 41 * ops::block_rows;
    ops::Operator op;
    ops::Job job;
};

TEST_F(Teamwork, SummariesHaveTheBitsOfOneThread) {
    Random random(5);
    std::vector<double> values(rows);
    std::generate(values.begin(), values.end(), [&] { return std::log(random()); });
    plan("var", Type::f64, values);
    ASSERT_EQ(op.state_bytes, 32U);
    const auto summary = [&](int threads) {
        const Span span{ops::block_rows, rows};
        using State = std::array<std::uint64_t, 4>;
        std::vector<State> slots(ops::summary_slots(span));
        const ops::Summary whole{slots.data(), span};
        codelets::TeamKernels{op, threads}.summarise(job, whole, {});
        std::vector<State> nodes;
        ops::for_each_node(
            span, [&](ops::NodeId node) { nodes.push_back(ops::slot<State>(whole, node)); });
        return nodes;
    };
    for (const int threads : {2, 7, 20, 64}) {
        EXPECT_EQ(summary(threads), summary(1)) << threads;
    }
}

TEST_F(Teamwork, ThreadsThatTheHostHasUsedRoundAsUsual) {
    const std::vector<double> values(rows, 0.1);
    plan("sum", Type::f64, values);
    job.ranges = {-9, 1, 10, rows, true};
    job.outputs = {0, rows};
    const auto sums = [&](int rounding) {
#pragma omp parallel num_threads(4)
        std::fesetround(rounding);
        std::vector<std::uint64_t> words(rows);
        job.out[0] = {words.data(), nullptr, 0};
        job.out_count = 1;
        codelets::TeamKernels{op, 4}.evaluate(job, {});
        EXPECT_EQ(std::fegetround(), rounding);
        return words;
    };
    const auto upward = sums(FE_UPWARD);
    EXPECT_TRUE(upward == sums(FE_TONEAREST));
}

TEST_F(Teamwork, EveryOutputIsWrittenAndTheFirstOverflowIsReported) {
    std::vector<std::int64_t> values(rows);
    std::iota(values.begin(), values.end(), 0);
    values[50'000] = values[150'000] = INT64_MAX;
    plan("sum", Type::i64, values);
    std::vector<std::uint64_t> sums(rows);
    std::uint64_t overflow = ops::no_overflow;
    job.ranges = {-1, 1, 2, rows, true};
    job.outputs = {0, rows};
    job.out[job.out_count++] = {sums.data(), nullptr, 0};
    job.first_overflow = &overflow;
    codelets::TeamKernels{op, 9}.evaluate(job, {});
    EXPECT_EQ(overflow, 50'000U);
    std::int64_t right = 0;
    for (std::int64_t i = 1; i < rows; ++i) {
        right += sums[i] == static_cast<std::uint64_t>(2 * i - 1) ? 1 : 0;
    }
    EXPECT_EQ(right, rows - 5);
}

} // namespace
} // namespace windrow::test
