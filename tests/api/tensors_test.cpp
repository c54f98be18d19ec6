// Tensors, and the options that a language's binding needs.
#include <array>
#include <numeric>
#include <optional>
#include <thread>

#include <starpu.h>

#include "tests/api/refused.hpp"

namespace windrow {
namespace {

class Tensors : public testing::Test {
protected:
    std::vector<std::int64_t> compute(const Query& query, const std::vector<std::int64_t>& shape,
                                      const std::vector<std::int64_t>& strides = {},
                                      const Options& options = {}) {
        const Plan plan(query, {field<std::int32_t>()});
        const std::int64_t series =
            std::reduce(shape.begin(), shape.end() - 1, std::int64_t{1}, std::multiplies());
        std::vector<std::int64_t> results(series * plan.result_rows(shape.back()));
        const windrow_tensor input{start, strides.empty() ? nullptr : strides.data(), valid,
                                   valid_strides};
        windrow_layout layout = WINDROW_LAYOUT_INIT;
        layout.axes = shape.size();
        layout.shape = shape.data();
        const std::vector<windrow_output> outputs(plan.results().size(), {results.data(), nullptr});
        check(windrow_compute_tensors(plan.get(), &input, &layout, outputs.data(), nullptr,
                                      &options));
        return results;
    }

    Tensors() { std::iota(values.begin(), values.end(), 0); }

    std::vector<std::int32_t> values = std::vector<std::int32_t>(600'000);
    const void* start = values.data();
    const std::uint8_t* valid = nullptr;
    const std::int64_t* valid_strides = nullptr;
};

using Sums = std::vector<std::int64_t>;

TEST_F(Tensors, RowsLieAlongTheLastAxis) {
    EXPECT_EQ(compute(Query::rolling("sum", 2), {2, 3}), (Sums{0, 1, 3, 0, 7, 9}));
    EXPECT_EQ(compute(Query::rolling("sum", 2), {3, 2}, {4, 12}), (Sums{0, 3, 0, 5, 0, 7}));
    EXPECT_EQ(compute(Query("s=sum(value)+1", WINDROW_WHOLE), {2, 2, 2}, {0, 8, 4}),
              (Sums{2, 6, 2, 6}));
    start = &values[5];
    EXPECT_EQ(compute(Query::rolling("last", 1), {2, 2}, {-4, -8}), (Sums{5, 3, 4, 2}));
    const std::array<std::uint8_t, 2> flags{0, 1};
    const std::array<std::int64_t, 2> along_rows{0, 1};
    valid = flags.data();
    valid_strides = along_rows.data();
    EXPECT_EQ(compute(Query("sum", WINDROW_WHOLE), {2, 2}), (Sums{6, 8}));
}

TEST_F(Tensors, ManyShortSeriesAndFewLongOnesAreGatheredByTasks) {
    const Session session;
    for (const std::int64_t series : {3, 30'000}) {
        const std::int64_t rows = std::ssize(values) / series;
        const Sums sums = compute(Query("sum", WINDROW_WHOLE), {series, rows}, {4, 4 * series});
        for (std::int64_t s = 0; s < series; ++s) {
            ASSERT_EQ(sums[s], s * rows + series * rows * (rows - 1) / 2);
        }
    }
}

TEST_F(Tensors, MistakesAreRefused) {
    Query filtered("sum", WINDROW_WHOLE);
    filtered.where = "value > 0";
    EXPECT_TRUE(refused(WINDROW_INVALID, "only one axis", [&] { compute(filtered, {2, 2}); }));
    EXPECT_TRUE(refused(WINDROW_INVALID, "overlaps", [&] {
        compute(Query::rolling("min,max", 1), {2, 2});
    }));
    EXPECT_TRUE(refused(WINDROW_INVALID, "more elements", [&] {
        compute(Query("sum", WINDROW_WHOLE), {1 << 20, std::int64_t{1} << 50});
    }));
    start = nullptr;
    EXPECT_TRUE(refused(WINDROW_INVALID, "NULL", [&] { compute(Query::rolling("sum", 1), {2}); }));
}

TEST_F(Tensors, AFlagCancelsACallOfHours) {
    const Session session;
    for (const char* const aggregate : {"max", "distinct"}) {
        for (const std::int64_t rows : {30'000, 600'000}) {
            volatile int flag = 0;
            Options options;
            options.cancel = &flag;
            const std::jthread canceller([&] {
                std::this_thread::sleep_for(std::chrono::milliseconds(30));
                __atomic_store_n(&flag, 1, __ATOMIC_RELEASE);
            });
            EXPECT_TRUE(refused(WINDROW_CANCELLED, "cancelled", [&] {
                compute(Query(aggregate, WINDROW_WHOLE), {1'000'000, rows}, {0, 4}, options);
            }));
        }
    }
    EXPECT_EQ(compute(Query("max", WINDROW_WHOLE), {600'000}), Sums{599'999});
}

TEST_F(Tensors, ALazySessionLeavesTheStartToACall) {
    Options options;
    options.lazy = 1;
    std::optional<Session> session(options);
    compute(Query("sum", WINDROW_WHOLE), {100});
    EXPECT_FALSE(starpu_is_initialized());
    compute(Query("sum", WINDROW_WHOLE), {600'000});
    EXPECT_TRUE(starpu_is_initialized());
    session.reset();
    EXPECT_FALSE(starpu_is_initialized());
}

} // namespace
} // namespace windrow
