// Keys and times, on arrays and in streams.
#include <numeric>

#include "tests/api/refused.hpp"

namespace windrow {
namespace {

using Integers = std::vector<std::int64_t>;

// Its inputs are in none of the orders that the engine uses.
Plan plan_of(Query query) {
    query.by = "site";
    query.time_unit = "s";
    return {query,
            {field<std::int64_t>("t"), field<std::int32_t>("site"), field<std::int64_t>("v")}};
}

const Integers times{130, 0, 10, 70, 65, -5};
const std::vector<std::int32_t> sites{7, -2, 7, 7, -2, 7};
const Integers values{1, 20, 300, 4000, 50'000, 600'000};

TEST(Tables, RollingResultsFollowTheInputInAnyOrderOfTime) {
    const Plan plan = plan_of(Query::rolling("sum,argmax", "t", "61s"));
    Integers sums(plan.result_rows(6));
    Integers rows(sums.size());
    EXPECT_EQ(plan.compute({times, sites, values}, {sums, rows}), 6);
    EXPECT_EQ(sums, (Integers{4001, 20, 600'300, 4300, 50'000, 600'000}));
    EXPECT_EQ(rows, (Integers{3, 1, 5, 3, 4, 5}));
}

TEST(Tables, BucketsAreLabelledAndSayHowMuchRoomTheyNeed) {
    Query query = Query::bucket("sum", "t", "1min");
    EXPECT_EQ(plan_of(query).result_rows(6), 6);
    query.fill = 1;
    query.every = "50s";
    query.duration = "25s";
    const Plan plan = plan_of(query);
    EXPECT_EQ(plan.result_rows(6), -1);
    std::string names;
    for (const windrow_field& result : plan.results()) {
        names += std::string(result.name) + " ";
    }
    EXPECT_EQ(names, "site start end v_sum ");

    std::vector<Integers> out(4, Integers(3));
    const auto compute = [&] {
        return plan.compute({times, sites, values}, {out[0], out[1], out[2], out[3]});
    };
    EXPECT_TRUE(refused(WINDROW_NO_ROOM, "4 result rows", compute));
    out.assign(4, Integers(5, 9));
    EXPECT_EQ(compute(), 4);
    EXPECT_EQ(out, (std::vector<Integers>{{7, -2, 7, -2, 9},
                                          {0, 0, 50, 50, 9},
                                          {25, 25, 75, 75, 9},
                                          {300, 20, 4000, 50'000, 9}}));
}

// The start, end and sum of each bucket, for one site.
std::vector<Integers> buckets_of(const Query& query, const Integers& at) {
    const std::vector<std::int32_t> site(at.size());
    const Integers amounts(values.begin(), values.begin() + std::ssize(at));
    std::vector<Integers> out(4, Integers(at.size()));
    const auto count =
        plan_of(query).compute({at, site, amounts}, {out[0], out[1], out[2], out[3]});
    for (Integers& column : out) {
        column.resize(count);
    }
    return {out.begin() + 1, out.end()};
}

TEST(Tables, BucketsAreClosedLeftUnlessRightIsAskedFor) {
    Query query = Query::bucket("sum", "t", "1min");
    const Integers at{0, 30, 60};
    const std::vector<Integers> left{{0, 60}, {60, 120}, {21, 300}};
    EXPECT_EQ(query.closed, 0); // as in programs that are already compiled
    EXPECT_EQ(buckets_of(query, at), left);
    query.closed = WINDROW_CLOSED_LEFT;
    EXPECT_EQ(buckets_of(query, at), left);
    query.closed = WINDROW_CLOSED_RIGHT;
    EXPECT_EQ(buckets_of(query, at), (std::vector<Integers>{{-60, 0}, {0, 60}, {1, 320}}));
    query.closed = WINDROW_CLOSED_BOTH;
    EXPECT_TRUE(refused(WINDROW_INVALID, "left or right", [&] { plan_of(query); }));
}

TEST(Tables, QuartersOfADayFollowTheWallClockInAnyYear) {
    Query query = Query::bucket("sum", "t", "6h");
    query.tz = "Europe/Berlin";
    constexpr std::int64_t hour = 3600;
    constexpr std::int64_t four_centuries = 146'097 * 24 * hour;
    for (const std::int64_t cycles : {0, 1, 2, 3, 1'000'000}) {
        // On 30 March 2031, clocks go from 02:00 to 03:00.
        const std::int64_t midnight = 1'932'591'600 + cycles * four_centuries;
        const std::int64_t six = midnight + 5 * hour;
        EXPECT_EQ(buckets_of(query, {midnight, six - 1, six}),
                  (std::vector<Integers>{{midnight, six}, {six, six + 6 * hour}, {21, 300}}));
    }
}

TEST(Tables, AStreamRefusesOrCountsLateRows) {
    Query query = Query::bucket("count", "t", "1min");
    query.lateness = "65s";
    Integers counts;
    const auto sink = [&](std::int64_t /*first*/, const std::vector<Input>& results) {
        const auto* const first = results[3].as<std::int64_t>();
        counts.insert(counts.end(), first, first + results[3].rows);
    };
    EXPECT_TRUE(refused(WINDROW_BAD_DATA, "row 1 (from 0) is late", [&] {
        Stream(plan_of(query), sink).push({times, sites, values});
    }));
    query.drop_late = 1;
    Stream stream(plan_of(query), sink);
    stream.push({times, sites, values});
    stream.finish();
    EXPECT_EQ(stream.late_rows(), 3);
    EXPECT_EQ(counts, (Integers{1, 1, 1}));
}

TEST(Tables, AWatermarkClosesWindowsAndExpiresKeys) {
    Query query = Query::bucket("sum", "t", "10s");
    query.time_unit = "s";
    query.by = "k";
    query.width = WINDROW_EXPANDING;
    query.expire = "1min";
    query.drop_late = 1;
    const Plan plan(query,
                    {field<std::int64_t>("t"), field<std::int64_t>("k"), field<std::int64_t>("v")});
    Integers sums;
    Stream stream(plan, [&](std::int64_t /*first*/, const std::vector<Input>& results) {
        const auto* const first = results.back().as<std::int64_t>();
        sums.insert(sums.end(), first, first + results.back().rows);
    });
    const auto push = [&](const Integers& times, const Integers& keys, const Integers& values) {
        stream.push({times, keys, values});
    };
    push({1, 2, 9'000'000}, {7, 8, 7}, {1, 2, 1000});
    push({3}, {7}, {4});
    stream.advance(9);
    EXPECT_EQ(sums, Integers{});
    stream.advance(10);
    EXPECT_EQ(sums, (Integers{5, 2}));
    push({9, 63, 63}, {7, 7, 8}, {1000, 8, 16});
    stream.finish();
    EXPECT_EQ(sums, (Integers{5, 2, 13, 16}));
    EXPECT_EQ(stream.late_rows(), 2);

    Stream untimed(Plan(Query("sum"), {field<double>()}),
                   [](auto /*first*/, const auto& /*results*/) {});
    EXPECT_THROW(untimed.advance(0), Error);
}

TEST(Tables, KeysBeyondTheBudgetSpill) {
    Query query("sum");
    query.by = "k";
    Options options;
    options.memory = 1 << 20;
    Integers keys(100'000);
    std::iota(keys.begin(), keys.end(), 0);
    Integers sums;
    const auto sink = [&](std::int64_t /*first*/, const std::vector<Input>& results) {
        const auto* const first = results[1].as<std::int64_t>();
        sums.insert(sums.end(), first, first + results[1].rows);
    };
    Stream stream(Plan(query, {field<std::int64_t>("k"), field<std::int64_t>("v")}), sink, options);
    stream.push({keys, keys});
    stream.finish();
    EXPECT_EQ(sums, keys);
}

TEST(Tables, ExpressionsPartnersAndThenReachAnyInput) {
    Query query = Query::rolling("median,wmean:t", 2);
    query.expressions = "twice = v * 2";
    query.then = "above = twice > twice_median; side = if(above, site, 0)";
    const Plan plan(
        query, {field<std::int64_t>("t"), field<std::int32_t>("site"), field<std::int64_t>("v")});
    std::vector<double> medians(6);
    std::vector<double> means(6);
    Integers above(6);
    Integers side(6);
    std::vector<std::uint8_t> valid(6);
    plan.compute({times, sites, values}, {medians, means, above, {side, valid.data()}});
    EXPECT_STREQ(plan.results()[1].name, "twice_wmean_t");
    EXPECT_EQ(medians[3], 4300);
    EXPECT_EQ(means[3], (600 * 10 + 8000 * 70) / 80.0);
    EXPECT_EQ(side, (Integers{0, -2, 7, 7, -2, 7}));
    EXPECT_EQ(valid, (std::vector<std::uint8_t>{0, 1, 1, 1, 1, 1}));
}

TEST(Tables, BadQueriesAreRefused) {
    const auto changed = [](const auto& change) {
        return [change] {
            Query query = Query::bucket("sum", "t", "1h");
            change(query);
            plan_of(query);
        };
    };
    EXPECT_TRUE(refused(WINDROW_INVALID, "'when'", changed([](Query& q) { q.time = "when"; })));
    EXPECT_TRUE(refused(WINDROW_INVALID, "two roles", changed([](Query& q) { q.time = "site"; })));
    EXPECT_TRUE(refused(WINDROW_INVALID, "ambiguous", changed([](Query& q) { q.every = "5m"; })));
    EXPECT_TRUE(refused(WINDROW_INVALID, "unit", changed([](Query& q) { q.every = "5ms"; })));
    EXPECT_TRUE(refused(WINDROW_INVALID, "Mars", changed([](Query& q) { q.tz = "Mars/Base"; })));
    EXPECT_TRUE(refused(WINDROW_INVALID, "both be", changed([](Query& q) { q.width = 5; })));
    EXPECT_TRUE(refused(WINDROW_INVALID, "'w'", changed([](Query& q) { q.expressions = "r=w"; })));
    EXPECT_TRUE(
        refused(WINDROW_INVALID, "character 5", changed([](Query& q) { q.then = "r=1+"; })));
}

} // namespace
} // namespace windrow
