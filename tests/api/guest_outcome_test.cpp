// A job's status and row count in a handle.
#include "tests/api/guest_devices.hpp"
#include "tests/api/refused.hpp"

namespace windrow::guest {
namespace {

class GuestOutcome : public GuestOnDevice {
protected:
    using Found = std::pair<std::int64_t, std::int64_t>;

    // What a task sees that is submitted right behind a job, while the job's `input` is not ready.
    Found seen_after(Handle input, const std::function<Job()>& submit) {
        options.outcome = vector(nullptr, 1, sizeof(windrow_outcome));
        Gate gate({{input, STARPU_RW}});
        const Job job = submit();
        Found found{-1, -1};
        host_task(
            [&](void** buffers) {
                const auto* const outcome = reinterpret_cast<windrow_outcome*>(doubles(buffers[0]));
                found = {outcome->status, outcome->result_rows};
            },
            {{options.outcome, STARPU_R}});
        EXPECT_NE(starpu_data_acquire_try(options.outcome, STARPU_R), 0);
        gate.open();
        starpu_task_wait_for_all();
        EXPECT_TRUE(job.is_done());
        EXPECT_EQ(job.result_rows(), found.second);
        return found;
    }
};

TEST_P(GuestOutcome, FollowsAPlainJobWhetherOrNotItFails) {
    auto* const values = spare<std::int64_t>();
    values[7] = values[8] = INT64_MAX;
    Handle input = vector(values);
    Handle result = vector(nullptr, rows / 10);
    for (const auto& [aggregate, status] :
         {std::pair{"max", WINDROW_OK}, {"sum", WINDROW_OVERFLOW}}) {
        const Plan made(Query::bucket(aggregate, 10), {field<std::int64_t>()});
        EXPECT_EQ(seen_after(input, [&] { return made.submit({input}, {result}, options); }),
                  Found(status, rows / 10));
    }
}

TEST_P(GuestOutcome, CountsTheRowsOfATable) {
    auto* const keys = spare<std::int64_t>();
    keys[5] = 1;
    keys[6] = 2;
    Handle input = vector(keys);
    Handle values = vector(ramp.data());
    Query query("sum");
    query.by = "k";
    const Plan made(query, {field<double>(), field<std::int64_t>("k")});
    for (const auto& [room, status] : {std::pair{10, WINDROW_OK}, {2, WINDROW_NO_ROOM}}) {
        const std::array results{vector(nullptr, room), vector(nullptr, room)};
        EXPECT_EQ(
            seen_after(input,
                       [&] {
                           return made.submit({values, input}, {results[0], results[1]}, options);
                       }),
            Found(status, 3));
    }
}

TEST_P(GuestOutcome, CountsTheWindowsThatAChunkCompletes) {
    Series series(Plan(Query::bucket("sum", 4), {field<double>()}));
    Handle input = vector(ramp.data(), 10);
    Handle result = vector(nullptr, 3);
    for (const std::int64_t count : {2, 3}) {
        EXPECT_EQ(seen_after(input, [&] { return series.submit({input}, {result}, options); }),
                  Found(WINDROW_OK, count));
    }
}

WINDROW_ON_CORES_AND_GPU(GuestOutcome);

TEST_F(Guest, AnOutcomeMayBeAVariableAndIsWrittenInTheOrderOfItsJobs) {
    windrow_outcome outcome{};
    starpu_variable_data_register(&options.outcome, STARPU_MAIN_RAM,
                                  reinterpret_cast<std::uintptr_t>(&outcome), sizeof outcome);
    Handle slow = vector(ramp.data(), 5);
    Gate gate({{slow, STARPU_RW}});
    plan.submit({slow}, {vector(nullptr, 5)}, options);
    const Job second = plan.submit({vector(sums.data(), 7)}, {vector(nullptr, 7)}, options);
    gate.open();
    second.wait();
    starpu_data_unregister(options.outcome);
    EXPECT_EQ(outcome.result_rows, 7);
}

TEST_F(Guest, AnOutcomeIsCheckedAndUntouchedIfNothingIsSubmitted) {
    Handle input = vector(ramp.data(), 2);
    Handle result = vector(sums.data(), 2);
    const auto refuses = [&](const char* message, Handle outcome, Handle to) {
        options.outcome = outcome;
        return refused(WINDROW_BAD_HANDLE, message, [&] { plan.submit({input}, {to}, options); });
    };
    EXPECT_TRUE(refuses("16 bytes", vector(nullptr, 3), result));
    EXPECT_TRUE(refuses("something else", input, result));
    EXPECT_TRUE(refuses("something else", result, result));
    EXPECT_TRUE(refuses("needs 2 elements", result, vector(nullptr, 3)));
    ASSERT_EQ(starpu_data_acquire_try(result, STARPU_RW), 0);
    starpu_data_release(result);
}

TEST_F(Guest, OptionsFromBeforeThereWereOutcomesStillWork) {
    options.size = offsetof(windrow_options, outcome);
    options.outcome = vector(nullptr, 3); // which is not theirs, and would be refused
    Handle result = vector(sums.data());
    plan.submit({vector(ramp.data())}, {result}, options).wait();
    EXPECT_TRUE(is_right(result));
}

} // namespace
} // namespace windrow::guest
