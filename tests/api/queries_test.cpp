// Definitions, nested windows and filters, on arrays, in streams and on handles.
#include "tests/api/guest_devices.hpp"
#include "tests/api/refused.hpp"

namespace windrow::queries {
namespace {

using Whole = std::vector<std::int64_t>;

const Whole seconds{0, 1, 2, 3, 4, 5, 6, 7};
const Whole shops{1, 2, 1, 2, 1, 2, 1, 2};
const Whole sales{1, 10, 3, 30, 6, 60, 10, 100};

Plan plan_for(Query query) {
    query.by = query.by != nullptr ? query.by : "shop";
    query.time = "t";
    query.time_unit = "s";
    return {query,
            {field<std::int64_t>("t"), field<std::int64_t>("shop"), field<std::int64_t>("v")}};
}

std::string names_of(const Plan& plan) {
    std::string names;
    for (const windrow_field& result : plan.results()) {
        names += std::string(result.name) + " ";
    }
    return names;
}

std::vector<Whole> results_of(const Plan& plan) {
    std::vector<Whole> columns(plan.results().size(), Whole(8));
    const std::int64_t rows =
        plan.compute({seconds, shops, sales}, std::vector<Output>(columns.begin(), columns.end()));
    std::ranges::for_each(columns, [rows](Whole& column) { column.resize(rows); });
    return columns;
}

TEST(Queries, DefinitionsFollowAListWithSeveralWidths) {
    Query query("sum", WINDROW_ROLLING);
    query.widths = "2,5s";
    query.min_count = 1;
    query.definitions = "rise = max(diff(v)) over 2; began = first(t) over inf";
    const Plan plan = plan_for(query);
    EXPECT_EQ(names_of(plan), "v_sum_2 v_sum_5s rise began ");
    EXPECT_EQ(results_of(plan), (std::vector<Whole>{{1, 10, 4, 40, 9, 90, 16, 160},
                                                    {1, 10, 4, 40, 10, 100, 19, 190},
                                                    {0, 0, 2, 20, 3, 30, 4, 40},
                                                    {0, 1, 0, 1, 0, 1, 0, 1}}));
}

TEST(Queries, FiltersSayWhichRowsAreLeft) {
    Query query("total = sum(v) over all", WINDROW_ROLLING);
    query.where = "v != 3 and t >= '1970-01-01 00:00:01'";
    query.having = "total > 6";
    const Plan plan = plan_for(query);
    EXPECT_EQ(names_of(plan), "row total ");
    EXPECT_EQ(results_of(plan), (std::vector<Whole>{{1, 3, 5, 6, 7}, {10, 40, 100, 16, 200}}));
}

TEST(Queries, WindowsRunAlongTheBucketsOfAComputedKey) {
    Query query = Query::bucket("n = count(); most = max(v)", "t", "4s");
    query.expressions = "large = v >= 10";
    query.by = "large";
    query.then = "before = coalesce(lag(most), -1)";
    const Plan plan = plan_for(query);
    EXPECT_EQ(names_of(plan), "large start end n most before ");
    EXPECT_EQ(results_of(plan), (std::vector<Whole>{{0, 1, 0, 1},
                                                    {0, 0, 4, 4},
                                                    {4, 4, 8, 8},
                                                    {2, 2, 1, 3},
                                                    {3, 30, 6, 100},
                                                    {-1, -1, 3, 30}}));
}

TEST(Queries, OfTheFirstReleaseEndBeforeTheirDefinitions) {
    Query query = Query::rolling("sum", 2);
    query.size = offsetof(windrow_query, definitions);
    query.where = "what its memory happens to hold";
    EXPECT_EQ(names_of(plan_for(query)), "v_sum ");
}

TEST(Queries, APositionHasTheDigitsThatItPrintsWith) {
    Query query = Query::bucket("n = 1.0 * count(); far = max(depth)", nullptr, "0.2");
    query.along = "depth";
    const Plan plan(query, {field<double>("depth")});
    EXPECT_EQ(names_of(plan), "start end n far ");
    std::vector found(4, std::vector<double>(3));
    EXPECT_EQ(plan.compute({std::array{0.6, -0.1, 0.7, 123456789.6}},
                           {found[0], found[1], found[2], found[3]}),
              3);
    EXPECT_EQ(
        found,
        (std::vector<std::vector<double>>{
            {-0.2, 0.6, 123456789.6}, {0, 0.8, 123456789.8}, {1, 2, 1}, {-0.1, 0.7, 123456789.6}}));
    EXPECT_TRUE(refused(WINDROW_OVERFLOW, "'depth'", [&] {
        plan.compute({std::array{1e10}}, {found[0], found[1], found[2], found[3]});
    }));
}

TEST(Queries, AStreamRefusesAWindowThatItCouldNeverEnd) {
    const Plan plan = plan_for(Query("left = sum(v) over all forward", WINDROW_ROLLING));
    EXPECT_EQ(results_of(plan)[0], (Whole{20, 200, 19, 190, 16, 160, 10, 100}));
    EXPECT_TRUE(refused(WINDROW_INVALID, "never answer", [&] { const Stream stream(plan, {}); }));
    EXPECT_TRUE(refused(WINDROW_INVALID, "never answer", [&] { const Series series(plan); }));
}

TEST(Queries, MistakesAreFoundWhenThePlanIsMade) {
    const auto made = [](const char* text) {
        return [=] { plan_for(Query(text, WINDROW_ROLLING)); };
    };
    EXPECT_TRUE(refused(WINDROW_INVALID, "did you mean 'shop'", made("a = mean(shap) over 3")));
    EXPECT_TRUE(refused(WINDROW_INVALID, "has no window", made("a = mean(v)")));
    EXPECT_TRUE(refused(WINDROW_INVALID, "is text", made("a = if(v > 1, 'up', 'down')")));
}

class GuestQueries : public guest::GuestOnDevice {};

TEST_P(GuestQueries, HandlesGetTheBitsOfArrays) {
    constexpr std::size_t length = 30'000;
    std::vector table{cases::random_cells(length, WINDROW_F64, random), cases::Cells(length)};
    for (std::uint64_t& key : table[1].values) {
        key = random() % 40;
    }
    Query query("z = (x - mean(x)) / std(x); peak = max(ema(diff(x), 5) over all)",
                WINDROW_ROLLING);
    query.by = "k";
    query.width = 20;
    query.min_count = 2;
    const Plan made(query, {field<double>("x"), field<std::int64_t>("k")});
    std::vector results(2, cases::Cells(length));
    {
        const std::array inputs{Registered(table[0], 0, length), Registered(table[1], 0, length)};
        const std::array outputs{Registered(results[0], 0, length),
                                 Registered(results[1], 0, length)};
        made.submit({inputs[0].placed(), inputs[1].placed()},
                    {outputs[0].handles(), outputs[1].handles()}, options)
            .wait();
        expect_in_place(inputs[0].values);
        expect_in_place(outputs[1].values);
    }
    EXPECT_TRUE(results == cases::computed(made, table));
}

// Enough rows for a GPU to take them whole, in several copies.
TEST_P(GuestQueries, ArraysHaveTheSameBitsOnAnyDevice) {
    const std::size_t length = on_gpu() ? 2'200'000 : 150'000;
    std::vector table{cases::random_cells(length, WINDROW_F64, random),
                      cases::random_cells(length, WINDROW_I64, random), cases::Cells(length)};
    constexpr std::array<std::uint64_t, 3> edges{INT64_MAX, 0x8000000000000000, 0};
    for (std::size_t row = 0; row < length; ++row) {
        table[0].values[row] = row % 5 == 0 ? edges.at(1 + row % 2) : table[0].values[row];
        table[1].values[row] = row % 9 == 0 ? edges.at(random() % 3) : random() % 30;
        table[2].values[row] = random() % 40;
    }
    Query rolling("a = distinct(x); b = distinct(n); c = mad(x); d = mad(n); e = max(diff(x) * 2)",
                  WINDROW_ROLLING);
    rolling.width = 20;
    rolling.min_count = 3;
    for (Query query : {rolling, Query("distinct,count,mad"), Query::rolling("mean,median", 9)}) {
        query.by = "k";
        const Plan made(query,
                        {field<double>("x"), field<std::int64_t>("n"), field<std::int64_t>("k")});
        options.partition_rows = 4096;
        EXPECT_TRUE(cases::computed(made, table, options) == cases::computed(made, table));
    }
}

WINDROW_ON_CORES_AND_GPU(GuestQueries);

} // namespace
} // namespace windrow::queries
