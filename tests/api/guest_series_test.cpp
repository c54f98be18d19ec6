// A series that goes on from job to job.
#include <deque>

#include "tests/api/guest_devices.hpp"
#include "tests/api/refused.hpp"

namespace windrow::guest {
namespace {

using cases::Cells;

class GuestSeries : public GuestOnDevice {
protected:
    // Submits all chunks, of up to `longest` rows, before it waits for any.
    std::vector<Cells> continued(const Plan& made, std::vector<Cells> inputs, std::size_t longest) {
        const std::size_t length = inputs[0].values.size();
        std::vector<Cells> results(made.results().size(),
                                   Cells(made.result_rows(static_cast<std::int64_t>(length))));
        std::deque<Registered> all;
        std::vector<Job> jobs;
        Series series(made);
        std::size_t written = 0;
        for (std::size_t done = 0, last = 0; last == 0;) {
            const std::size_t count = std::min(random() % (longest + 1), length - done);
            last = done + count == length ? random() % 2 : 0;
            const std::size_t outputs =
                series.result_rows(static_cast<std::int64_t>(count), last != 0);
            std::vector<Handles> from(inputs.size());
            for (std::size_t i = 0; i < inputs.size() && count > 0; ++i) {
                from[i] = all.emplace_back(inputs[i], done, count).placed();
            }
            std::vector<Handles> to(results.size());
            for (std::size_t i = 0; i < results.size() && outputs > 0; ++i) {
                to[i] = all.emplace_back(results[i], written, outputs).handles();
            }
            jobs.push_back(series.submit(from, to, options, last != 0));
            done += count;
            written += outputs;
        }
        std::for_each(jobs.begin(), jobs.end(), std::mem_fn(&Job::wait));
        EXPECT_EQ(written, results[0].values.size());
        EXPECT_EQ(series.result_rows(1), -1);
        for (const Registered& column : all) {
            if (must_stay_in_place) {
                expect_in_place(column.values);
            }
        }
        all.clear();
        return results;
    }

    static std::vector<double> doubles_in(Handle handle) {
        starpu_data_acquire(handle, STARPU_R);
        const auto* const first =
            static_cast<double*>(starpu_data_handle_to_pointer(handle, STARPU_MAIN_RAM));
        std::vector<double> all(first, first + starpu_vector_get_nx(handle));
        starpu_data_release(handle);
        return all;
    }

    bool must_stay_in_place = true;
};

TEST_P(GuestSeries, HasTheBitsOfOneLongColumn) {
    options.partition_rows = 4096;
    for (const auto& [length, longest, wide] :
         {std::array<std::size_t, 3>{150'000, 20'000, 70'001}, {30'000, 900, 9000}, {60, 3, 20}}) {
        // A window without rows has no reason to be computed on a GPU.
        must_stay_in_place = longest > 3;
        for (const char* const aggregates : {cases::operators, cases::order_statistics}) {
            for (const Query& query : cases::windows(aggregates, static_cast<std::int64_t>(wide))) {
                SCOPED_TRACE(cases::described(query) + ", length " + std::to_string(length));
                const windrow_type type = random() % 2 == 0 ? WINDROW_F64 : WINDROW_I64;
                const Plan made(query, {{"x", type}});
                const Cells column = cases::random_cells(length, type, random);
                EXPECT_TRUE(continued(made, {column}, longest) == cases::computed(made, {column}));
            }
        }
    }
}

TEST_P(GuestSeries, HasExpressionsAndPairs) {
    options.partition_rows = WINDROW_DEFAULT;
    const std::vector columns{cases::random_cells(100'000, WINDROW_I64, random),
                              cases::random_cells(100'000, WINDROW_F64, random)};
    for (Query query : cases::windows("mean,corr:b", 40'000)) {
        SCOPED_TRACE(cases::described(query));
        query.expressions = "y=a*a+1;z=a/b";
        const Plan made(query, {field<std::int64_t>("a"), field<double>("b")});
        EXPECT_TRUE(continued(made, columns, 30'000) == cases::computed(made, columns));
    }
}

TEST_P(GuestSeries, AProducerMayReuseItsHandleWhileNothingHasRun) {
    constexpr std::size_t count = 1000;
    constexpr std::size_t chunks = 12;
    Handle chunk = vector(spare<std::int32_t>(), count, sizeof(std::int32_t));
    Series series(Plan(Query::rolling("mean", 2501), {field<std::int32_t>()}));
    std::vector<Handle> means;
    Gate gate({{chunk, STARPU_W}});
    for (std::size_t c = 0; c < chunks; ++c) {
        host_task(
            [c](void** buffers) {
                auto* const values = reinterpret_cast<std::int32_t*>(doubles(buffers[0]));
                std::iota(values, values + count, c * count);
            },
            {{chunk, STARPU_W}});
        means.push_back(vector(nullptr, count));
        EXPECT_FALSE(series.submit({chunk}, {means.back()}, options).is_done());
    }
    gate.open();
    for (std::size_t c = 0; c < chunks; ++c) {
        const std::vector<double> found = doubles_in(means[c]);
        for (std::size_t row = c * count; row < (c + 1) * count; ++row) {
            const double mean = found[row % count];
            ASSERT_TRUE(row < 2500 ? std::isnan(mean) : mean == static_cast<double>(row - 1250));
        }
    }
}

TEST_P(GuestSeries, TheRestOfALongerResultIsMissingAndAShorterOneIsRefused) {
    Series series(Plan(Query::bucket("sum", 4), {field<double>()}));
    Handle chunk = vector(ramp.data(), 10);
    Handle result = vector(nullptr, 3);
    place(chunk);
    EXPECT_TRUE(refused(WINDROW_BAD_HANDLE, "needs 2 elements",
                        [&] { series.submit({chunk}, {vector(nullptr, 1)}, options); }));
    const auto expect = [&](const Job& job, const std::vector<double>& wanted) {
        job.wait();
        EXPECT_EQ(job.result_rows(), wanted.size());
        std::vector<double> found = doubles_in(result);
        while (!found.empty() && std::isnan(found.back())) {
            found.pop_back();
        }
        EXPECT_EQ(found, wanted);
    };
    expect(series.submit({chunk}, {result}, options), {6, 22});
    expect(series.submit({chunk}, {result}, options), {18, 14, 30});
    expect(series.submit({vector(ramp.data(), 3)}, {result}, options), {});
    expect(series.finish({result}, options), {3});
    EXPECT_TRUE(refused(WINDROW_INVALID, "has ended", [&] { series.finish({result}); }));
}

TEST_P(GuestSeries, AFaultSpoilsTheJobsThatFollowIt) {
    Query query = Query::rolling("mean", WINDROW_EXPANDING);
    query.expressions = "y=x*x";
    Series series(Plan(query, {field<std::int64_t>("x")}));
    std::vector<Job> jobs;
    std::vector<Handle> means;
    for (int c = 0; c < 4; ++c) {
        auto* const values = spare<std::int64_t>();
        values[5] = c == 1 ? INT64_MAX : 0;
        Handle chunk = vector(values, 20'000);
        place(chunk);
        means.push_back(vector(nullptr, 20'000));
        jobs.push_back(series.submit({chunk}, {means.back()}, options));
    }
    jobs[0].wait();
    EXPECT_EQ(doubles_in(means[0]), std::vector<double>(20'000));
    for (int c = 1; c < 4; ++c) {
        EXPECT_TRUE(refused(WINDROW_OVERFLOW, "row 20005", [&] { jobs[c].wait(); }));
        EXPECT_TRUE(
            std::ranges::all_of(doubles_in(means[c]), [](double x) { return std::isnan(x); }));
    }
}

WINDROW_ON_CORES_AND_GPU(GuestSeries);

class GuestTableSeries : public GuestOnDevice {
protected:
    static constexpr std::size_t length = 30'000;

    // Times step back by up to 4 ticks.
    GuestTableSeries() {
        for (std::size_t row = 0; row < length; ++row) {
            table[1].values[row] = random() % 40;
            table[2].values[row] = 10 + row / 2 - random() % 5;
        }
    }

    static Plan plan_of(Query query) {
        query.columns = "x";
        query.lateness = query.time != nullptr ? "4ns" : nullptr;
        return {query, {field<double>("x"), field<std::int64_t>("k"), field<std::int64_t>("t")}};
    }

    // One job with results of `room` rows. Adds those that it writes to `results`.
    windrow_status submit(Series& series, std::size_t first, std::size_t count, std::size_t room,
                          std::vector<Cells>& results) {
        std::vector<Cells> chunk;
        std::vector<Cells> written(results.size(), Cells(room));
        std::deque<Registered> all;
        std::vector<Handles> from(table.size());
        chunk.reserve(table.size());
        for (std::size_t i = 0; i < table.size() && count > 0; ++i) {
            chunk.push_back(table[i].part(first, count));
            from[i] = all.emplace_back(chunk.back(), 0, count).placed();
        }
        std::vector<Handles> to;
        to.reserve(written.size());
        for (Cells& result : written) {
            to.push_back(all.emplace_back(result, 0, room).handles());
        }
        const Job job = series.submit(from, to, options, first + count == length);
        starpu_task_wait_for_all();
        all.clear();
        const std::size_t filled = std::min<std::size_t>(job.result_rows(), room);
        for (std::size_t i = 0; i < results.size(); ++i) {
            results[i].append(written[i].values.data(), written[i].valid.data(), filled);
            EXPECT_EQ(written[i].part(filled, room - filled).valid,
                      std::vector<std::uint8_t>(room - filled));
        }
        try {
            job.wait();
            return WINDROW_OK;
        } catch (const Error& error) {
            return error.status();
        }
    }

    std::vector<Cells> table{cases::random_cells(length, WINDROW_F64, random), Cells(length),
                             Cells(length)};
};

TEST_P(GuestTableSeries, HasTheBitsOfOneTableWhateverRoomItsResultsHave) {
    std::vector<Query> queries{Query("mean,argmax"), Query::rolling("std,median", 30),
                               Query::rolling("mean,count", "t", "900ns"),
                               Query::bucket("sum,last", "t", "4000ns")};
    queries.push_back(Query::rolling("z = std(diff(x)); next = lead(x, 3)", 30));
    queries.emplace_back(Query::rolling("n = distinct(x)", "t", "900ns")).where = "x > 0";
    queries.emplace_back(Query::bucket("n = count()", "t", "4000ns")).then = "m = mean(n) over 3";
    queries.back().having = "m > n";
    queries.emplace_back(Query::rolling("s = sum(x)", "t", "300ns")).step = 3;
    queries.back().then = "m = max(s) over 2000ns";
    for (Query& query : queries) {
        query.by = "k";
    }
    queries.push_back(Query::rolling("r = ema(interpolate(x), 9)", WINDROW_EXPANDING));
    queries.push_back(Query::bucket("mean", "t", "7ns"));
    queries.emplace_back(Query::rolling("mean", 100)).then = "d=x-x_mean";
    queries.back().anchor = WINDROW_CENTER;
    for (const Query& query : queries) {
        SCOPED_TRACE(cases::described(query));
        const Plan made = plan_of(query);
        Series series(made);
        std::vector<Cells> results(made.results().size());
        windrow_status status = WINDROW_OK;
        for (std::size_t done = 0, count = 0; done < length || status != WINDROW_OK;
             done += count) {
            count = std::min(random() % 6000, length - done);
            status = submit(series, done, count, 1 + random() % 4000, results);
            ASSERT_TRUE(status == WINDROW_OK ||
                        (status == WINDROW_NO_ROOM && done + count == length));
        }
        EXPECT_TRUE(results == cases::computed(made, table));
    }
}

TEST_P(GuestTableSeries, ALateRowFailsItsJobAndTheLaterOnesUnlessItIsDropped) {
    table[2].values[20'000] = 0;
    for (const int drop : {0, 1}) {
        Query query = Query::bucket("count", "t", "1s");
        query.drop_late = drop;
        Series series(plan_of(query));
        std::vector<Cells> results(3);
        EXPECT_EQ(submit(series, 0, 15'000, 2, results), WINDROW_OK);
        EXPECT_EQ(submit(series, 15'000, 10'000, 2, results),
                  drop != 0 ? WINDROW_OK : WINDROW_BAD_DATA);
        EXPECT_EQ(submit(series, 25'000, 5000, 2, results),
                  drop != 0 ? WINDROW_OK : WINDROW_BAD_DATA);
        const std::uint64_t present = std::count(table[0].valid.begin(), table[0].valid.end(), 1);
        EXPECT_EQ(results[2].values,
                  std::vector<std::uint64_t>(drop, present - table[0].valid[20'000]));
    }
}

TEST_P(GuestTableSeries, JobsKeepTheirOrderAndOutliveTheSeries) {
    Query query = Query::rolling("sum", WINDROW_EXPANDING);
    query.by = "k";
    Handle keys = vector(spare<std::int64_t>(), 10);
    const std::array chunks{vector(ramp.data(), 10), vector(&ramp[10], 10)};
    const std::array results{vector(nullptr, 10), vector(sums.data(), 10)};
    Gate gate({{chunks[0], STARPU_RW}});
    {
        Series series(Plan(query, {field<double>(), field<std::int64_t>("k")}));
        series.submit({chunks[0], keys}, {results[0]}, options);
        EXPECT_FALSE(series.submit({chunks[1], keys}, {results[1]}, options).is_done());
    }
    gate.open();
    starpu_data_acquire(results[1], STARPU_R);
    EXPECT_EQ(sums[9], 190);
    starpu_data_release(results[1]);
    starpu_task_wait_for_all();
}

WINDROW_ON_CORES_AND_GPU(GuestTableSeries);

} // namespace
} // namespace windrow::guest
