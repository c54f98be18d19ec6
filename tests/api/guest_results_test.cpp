// What a host's next task finds in the results: no row is valid unless it is right.
#include <bit>
#include <cmath>

#include "tests/api/guest_devices.hpp"
#include "tests/api/refused.hpp"

namespace windrow::guest {
namespace {

// Runs each test on the cores, and on a GPU.
class GuestResults : public Guest, public testing::WithParamInterface<windrow_device> {
protected:
    void SetUp() override {
        if (GetParam() == WINDROW_DEVICE_CUDA && starpu_cuda_worker_get_count() == 0) {
            GTEST_SKIP() << "needs a GPU";
        }
        options.device = GetParam();
    }

    // A result that starts out as valid ones.
    struct Result {
        Handle values;
        Handle valid;
        std::vector<std::uint64_t> words;
        std::vector<std::uint8_t> flags;
    };

    template <class T> static void download(Handle handle, std::vector<T>& to) {
        starpu_data_acquire(handle, STARPU_R);
        const auto* const first =
            static_cast<T*>(starpu_data_handle_to_pointer(handle, STARPU_MAIN_RAM));
        to.assign(first, first + starpu_vector_get_nx(handle));
        starpu_data_release(handle);
    }

    // Computes `made` as a job or as one task, and reads the results before it asks for the status.
    std::vector<Result> run(const Plan& made, const std::vector<Handles>& inputs,
                            windrow_status status, bool one_task = false) {
        const auto count = static_cast<std::size_t>(
            made.result_rows(starpu_vector_get_nx(*inputs.front().values)));
        std::vector<Result> results(made.results().size());
        std::vector<Handles> targets;
        for (Result& result : results) {
            auto* const words = spare<std::uint64_t>();
            auto* const flags = spare<std::uint8_t>();
            std::fill_n(words, count, 1);
            std::fill_n(flags, count, 1);
            result = {vector(words, count), vector(flags, count, 1), {}, {}};
            targets.emplace_back(result.values, &result.valid);
        }
        const auto finish = [&](const auto& work) {
            for (Result& result : results) {
                download(result.values, result.words);
                download(result.valid, result.flags);
            }
            EXPECT_EQ(static_cast<bool>(refused(status, "", [&] { work.wait(); })),
                      status != WINDROW_OK);
        };
        if (one_task) {
            const Task task(made, inputs, targets);
            insert(task, GetParam() == WINDROW_DEVICE_CUDA ? STARPU_CUDA : STARPU_CPU);
            finish(task);
        } else {
            finish(made.submit(inputs, targets, options));
        }
        return results;
    }

    static std::vector<std::size_t> missing_rows(const Result& result, bool real = false) {
        std::vector<std::size_t> missing;
        std::size_t with_a_value = 0;
        for (std::size_t i = 0; i < result.flags.size(); ++i) {
            if (result.flags[i] == 0) {
                missing.push_back(i);
                const std::uint64_t word = result.words[i];
                with_a_value +=
                    (real ? std::isnan(std::bit_cast<double>(word)) : word == 0) ? 0 : 1;
            }
        }
        EXPECT_EQ(with_a_value, 0U);
        return missing;
    }
};

TEST_P(GuestResults, RowsThatAKeyedQueryDoesNotWriteAreMissing) {
    auto* const keys = spare<std::int64_t>();
    keys[5] = 1;
    Query query("sum,count");
    query.by = "k";
    const auto results = run(Plan(query, {field<double>(), field<std::int64_t>("k")}),
                             {vector(ramp.data()), vector(keys)}, WINDROW_OK);
    for (std::size_t i = 0; i < results.size(); ++i) {
        const auto missing = missing_rows(results[i], i == 1);
        ASSERT_EQ(missing.size(), rows - 2);
        EXPECT_EQ(missing.front(), 2U);
    }
}

TEST_P(GuestResults, OnlyTheSumsThatOverflowAreMissing) {
    auto* const values = spare<std::int64_t>();
    values[70'000] = values[70'001] = INT64_MAX;
    const Handle input = vector(values);
    Query sliding = Query::rolling("sum,mean", 2);
    sliding.min_count = 1;
    for (const auto& [query, row] : {std::pair{sliding, std::size_t{70'001}},
                                     {Query::bucket("sum,mean", 4), 17'500},
                                     {Query::bucket("sum,mean", 30'000), 2},
                                     {Query("sum,mean"), 0}}) {
        for (const bool one_task : {false, true}) {
            const auto results =
                run(Plan(query, {field<std::int64_t>()}), {input}, WINDROW_OVERFLOW, one_task);
            EXPECT_EQ(missing_rows(results[0]), std::vector{row});
            EXPECT_TRUE(missing_rows(results[1], true).empty());
        }
    }
}

TEST_P(GuestResults, AnOverflowInATableLeavesNoWrongRow) {
    auto* const values = spare<std::int64_t>();
    auto* const times = spare<std::int64_t>();
    std::iota(times, times + rows, 0);
    values[170'000] = values[170'001] = INT64_MAX;
    const auto results = run(Plan(Query::rolling("sum,mean", "t", "2ns"),
                                  {field<std::int64_t>(), field<std::int64_t>("t")}),
                             {vector(values), vector(times)}, WINDROW_OVERFLOW);
    const auto missing = missing_rows(results[0]);
    ASSERT_FALSE(missing.empty());
    EXPECT_LE(missing.front(), 170'001U);
    EXPECT_EQ(missing.front() + missing.size(), rows);
    EXPECT_EQ(missing_rows(results[1], true), missing);
}

TEST_P(GuestResults, AnExpressionThatOverflowsMakesAllResultsMissing) {
    for (const std::int64_t value : {std::int64_t{3}, INT64_MAX}) {
        auto* const values = spare<std::int64_t>();
        values[70'000] = value;
        const Handle input = vector(values);
        for (Query query : {Query::rolling("sum,mean", 50'000), Query("sum,mean")}) {
            query.expressions = "y=x*x";
            query.min_count = 1;
            for (const bool one_task : {false, true}) {
                const auto results = run(Plan(query, {field<std::int64_t>("x")}), {input},
                                         value == 3 ? WINDROW_OK : WINDROW_OVERFLOW, one_task);
                const std::size_t expected = value == 3 ? 0 : results[0].flags.size();
                EXPECT_EQ(missing_rows(results[0]).size(), expected);
                EXPECT_EQ(missing_rows(results[1], true).size(), expected);
            }
        }
    }
}

TEST_P(GuestResults, AnyNumberOfAggregatesHaveTheBitsOfEachAlone) {
    constexpr std::size_t count = 9000;
    std::vector<std::string> names{"count", "sum", "argmax"};
    for (int i = 1; i <= 20; ++i) {
        names.push_back("ewma:" + std::to_string(i));
    }
    std::vector<std::string> with_quantiles = names;
    for (int i = 1; i <= 40; ++i) {
        with_quantiles.push_back("p" + std::to_string(i));
    }
    auto* const values = spare<double>();
    std::transform(ramp.begin(), ramp.end(), values, [](double x) { return std::sin(x); });
    auto* const times = spare<std::int64_t>();
    std::iota(times, times + rows, 0);
    const std::array inputs{vector(values, count), vector(times, count)};

    const auto compare = [&](const std::vector<std::string>& all, bool timed, bool one_task) {
        const auto results_of = [&](const std::string& list) {
            Query query = timed ? Query::rolling(list.c_str(), "t", "30ns")
                                : Query::rolling(list.c_str(), 30);
            query.columns = "x";
            return run(Plan(query, {field<double>("x"), field<std::int64_t>("t")}),
                       {inputs[0], inputs[1]}, WINDROW_OK, one_task);
        };
        std::string list;
        for (const std::string& name : all) {
            list += (list.empty() ? "" : ",") + name;
        }
        const auto together = results_of(list);
        for (std::size_t i = all.size() - 1; i < all.size(); i -= 3) {
            EXPECT_TRUE(together[i].words == results_of(all[i])[0].words) << all[i];
        }
    };
    compare(with_quantiles, false, false);
    compare(with_quantiles, false, true);
    compare(names, true, false);
}

WINDROW_ON_CORES_AND_GPU(GuestResults);

} // namespace
} // namespace windrow::guest
