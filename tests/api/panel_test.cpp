// Many columns in one call or stream, which share tasks.
#include "tests/api/cases.hpp"
#include "tests/api/refused.hpp"

namespace windrow::cases {
namespace {

class Panel : public testing::Test {
protected:
    static constexpr std::size_t series = 130;
    static constexpr std::size_t length = 700;

    Panel() {
        for (std::size_t c = 0; c < series; ++c) {
            fields.push_back({nullptr, c % 3 == 0 ? WINDROW_I64 : WINDROW_F64});
            columns.push_back(random_cells(length, fields.back().type, random));
        }
    }

    // In batches of any length, with rounds of a few rows.
    std::vector<Cells> streamed(const Plan& plan) {
        std::vector<Cells> results(plan.results().size());
        Options options;
        options.partition_rows = 50;
        Stream stream(
            plan,
            [&](std::int64_t /*first*/, const std::vector<Input>& arrays) {
                for (std::size_t i = 0; i < arrays.size(); ++i) {
                    results[i].append(arrays[i].values, arrays[i].valid, arrays[i].rows);
                }
            },
            options);
        for (std::size_t done = 0, count = 0; done < length; done += count) {
            count = std::min<std::size_t>(random() % 120, length - done);
            std::vector<Input> batch;
            for (const Cells& column : columns) {
                batch.push_back({{&column.values[done], &column.valid[done]},
                                 fields[batch.size()].type,
                                 static_cast<std::int64_t>(count)});
            }
            stream.push(batch);
            if (count % 4 == 0) {
                stream.flush();
            }
        }
        stream.finish();
        return results;
    }

    const Session session;
    std::mt19937_64 random{std::random_device::result_type{14}}; // NOLINT(cert-msc*)
    std::vector<windrow_field> fields;
    std::vector<Cells> columns;
};

TEST_F(Panel, EachColumnHasTheBitsThatItHasAlone) {
    for (const char* const aggregates : {operators, order_statistics}) {
        for (const Query& query : windows(aggregates, 200)) {
            SCOPED_TRACE(described(query));
            const Plan plan(query, fields);
            const std::vector<Cells> together = computed(plan, columns);
            EXPECT_TRUE(streamed(plan) == together);
            for (const std::size_t c : {std::size_t{0}, std::size_t{1}, series - 2, series - 1}) {
                const std::vector<Cells> alone = computed(Plan(query, {fields[c]}), {columns[c]});
                EXPECT_TRUE(std::equal(alone.begin(), alone.end(), &together[c * alone.size()]));
            }
        }
    }
}

TEST_F(Panel, SumsAreThoseOfRecomputation) {
    Query query = Query::rolling("sum", 4);
    query.min_count = 0;
    const Plan plan(query, fields);
    const std::vector<Cells> sums = computed(plan, columns);
    EXPECT_STREQ(plan.results()[99].name, "c100_sum");
    for (std::size_t c = 0; c < series; c += 3) {
        for (std::size_t row = 0; row < length; ++row) {
            std::uint64_t sum = 0;
            for (std::size_t i = std::max<std::size_t>(row, 3) - 3; i <= row; ++i) {
                sum += columns[c].values[i] * columns[c].valid[i];
            }
            ASSERT_EQ(sums[c].values[row], sum);
        }
    }
}

TEST_F(Panel, ColumnsShareAPartnerThatIsOneOfThem) {
    const Query query = Query::rolling("cov:c2,mean", 30);
    const Plan plan(query, fields);
    const std::vector<Cells> together = computed(plan, columns);
    EXPECT_TRUE(streamed(plan) == together);
    for (const std::size_t c : {1, 2, 3, 100}) {
        Query pair = query;
        pair.columns = "x";
        const Plan alone(pair, {{"x", fields[c].type}, {"c2", fields[1].type}});
        EXPECT_TRUE(computed(alone, {columns[c], columns[1]})[0] == together[2 * c]) << c;
    }
}

TEST_F(Panel, AnOverflowNamesItsColumnAndRows) {
    columns[99].values[500] = columns[99].values[501] = INT64_MAX - 2'000'000;
    columns[99].valid[500] = columns[99].valid[501] = 1;
    const Plan plan(Query::rolling("sum", 2), fields);
    const std::string words = "'c100' over rows 500 to 501";
    EXPECT_TRUE(refused(WINDROW_OVERFLOW, words, [&] { computed(plan, columns); }));
    EXPECT_TRUE(refused(WINDROW_OVERFLOW, words, [&] { streamed(plan); }));
}

TEST_F(Panel, AFaultNamesItsRowBehindRowsThatAreGone) {
    columns[0].values[600] = INT64_MAX;
    columns[0].valid[600] = 1;
    Query query("max");
    query.expressions = "y=c1*c1";
    std::string names = "c1";
    for (std::size_t c = 2; c <= series; ++c) {
        names += ",c" + std::to_string(c);
    }
    query.columns = names.c_str();
    EXPECT_TRUE(refused(WINDROW_OVERFLOW, "row 600", [&] { streamed(Plan(query, fields)); }));
}

} // namespace
} // namespace windrow::cases
