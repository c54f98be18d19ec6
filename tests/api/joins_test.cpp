// Windows at another table's times, on arrays and on a host program's handles.
#include <random>

#include "tests/api/guest_devices.hpp"
#include "tests/api/refused.hpp"

namespace windrow::guest {
namespace {

// Integers, so that sums are exact in any order. Times have no order.
struct Ticks {
    std::vector<std::int64_t> t, k, v;

    Ticks(std::size_t count, std::uint64_t keys) {
        for (std::mt19937_64 random(count); t.size() < count;) {
            t.push_back(static_cast<std::int64_t>(random() % 50'000));
            k.push_back(static_cast<std::int64_t>(random() % keys));
            v.push_back(static_cast<std::int64_t>(random() % 1000));
        }
    }

    // Of row `i` of `at`.
    std::int64_t excess(const Ticks& at, std::size_t i) const {
        std::int64_t sum = 0;
        for (std::size_t row = 0; row < t.size(); ++row) {
            sum += k[row] == at.k[i] && t[row] <= at.t[i] && t[row] > at.t[i] - 300 ? v[row] : 0;
        }
        return at.v[i] - sum;
    }
};

Query excess_query() {
    Query query = Query::rolling("excess = v - sum(v)", "t", "300ns");
    query.by = "k";
    query.min_count = 0;
    return query;
}

Plan excess_plan(const Query& query = excess_query()) {
    const std::vector fields{field<std::int64_t>("t"), field<std::int64_t>("k"),
                             field<std::int64_t>("v")};
    return {query, fields, fields};
}

TEST(Joins, ArraysGetAResultForEachRowOfTheOtherTable) {
    const Plan plan = excess_plan();
    for (const auto& [count, at_count] : {std::pair{150'000, 300}, {40, 9000}, {0, 5}, {5, 0}}) {
        const Ticks quotes(count, 7);
        const Ticks trades(at_count, 8);
        std::vector<std::int64_t> found(plan.result_rows(at_count));
        EXPECT_EQ(
            plan.compute({quotes.t, quotes.k, quotes.v, trades.t, trades.k, trades.v}, {found}),
            at_count);
        for (std::size_t i = 0; i < found.size(); ++i) {
            ASSERT_EQ(found[i], quotes.excess(trades, i)) << count << " rows, at row " << i;
        }
    }
}

TEST(Joins, TheOtherTableHasNamesTypesAndAUnitOfItsOwn) {
    Query query = Query::rolling("last", "t", "inf");
    query.by = "k";
    query.time_unit = "s";
    query.where = "v > 0";
    query.having = "size > 0";
    query.at_time = "when";
    query.at_by = "id";
    query.at_time_unit = "ms";
    const Plan plan(query, {field<std::int64_t>("t"), field<std::int32_t>("k"), field<double>("v")},
                    {field<double>("size"), field<double>("id"), field<std::int64_t>("when")});
    const std::vector<std::int64_t> t{1, 2, 3};
    const std::vector<std::int32_t> k{7, 7, 7};
    const std::vector<double> v{10, 20, -1};
    const std::vector<double> size{1, 0, 1};
    const std::vector<double> id{7, 7, 7};
    const std::vector<std::int64_t> when{1999, 5000, 4000};
    std::vector<std::int64_t> row(3);
    std::vector<double> last(3);
    ASSERT_EQ(plan.compute({t, k, v, size, id, when}, {row, last}), 2);
    EXPECT_EQ(std::pair(row[0], last[0]), std::pair(0L, 10.0));
    EXPECT_EQ(std::pair(row[1], last[1]), std::pair(2L, 20.0));
}

TEST(Joins, CallsWithOneTableRefuseThePlan) {
    const Plan plan = excess_plan();
    const std::array<windrow_input, 6> inputs{};
    const windrow_output result{};
    EXPECT_TRUE(refused(WINDROW_INVALID, "windrow_compute_at", [&] {
        check(windrow_compute(plan.get(), inputs.data(), 0, &result, nullptr, nullptr));
    }));
    EXPECT_TRUE(refused(WINDROW_INVALID, "another table", [&] { Stream(plan, [](auto&&...) {}); }));
    EXPECT_TRUE(
        refused(WINDROW_INVALID, "another table", [&] { static_cast<void>(Series(plan)); }));
    Query query = excess_query();
    query.at_time = "when";
    EXPECT_TRUE(refused(WINDROW_INVALID, "of the other table is named 'when'",
                        [&] { excess_plan(query); }));
    EXPECT_TRUE(refused(WINDROW_INVALID, "no other table", [&] { Plan(query, plan.inputs()); }));
    EXPECT_TRUE(refused(WINDROW_INVALID, "only rolling",
                        [&] { excess_plan(Query::bucket("sum", "t", "1s")); }));
}

using Joined = GuestOnDevice;
WINDROW_ON_CORES_AND_GPU(Joined);

TEST_P(Joined, HandlesOfTwoTablesHaveLengthsOfTheirOwn) {
    Ticks quotes(60'000, 7);
    Ticks trades(500, 8);
    std::vector<Handle> handles;
    for (Ticks* const table : {&quotes, &trades}) {
        for (auto* const column : {&table->t, &table->k, &table->v}) {
            auto* const own = spare<std::int64_t>();
            std::copy(column->begin(), column->end(), own);
            handles.push_back(vector(own, column->size()));
            place(handles.back());
        }
    }
    auto* const found = spare<std::int64_t>();
    const Handle result = vector(found, trades.t.size());
    const Job job = excess_plan().submit({handles.begin(), handles.end()}, {result}, options);
    job.wait();
    EXPECT_EQ(job.result_rows(), trades.t.size());
    expect_in_place(handles[0]);
    starpu_data_acquire(result, STARPU_R);
    for (std::size_t i = 0; i < trades.t.size(); ++i) {
        EXPECT_EQ(found[i], quotes.excess(trades, i)) << "row " << i;
    }
    starpu_data_release(result);
    handles[5] = handles[2];
    EXPECT_TRUE(refused(WINDROW_BAD_HANDLE, "has 60000 rows", [&] {
        excess_plan().submit({handles.begin(), handles.end()}, {result}, options);
    }));
}

} // namespace
} // namespace windrow::guest
