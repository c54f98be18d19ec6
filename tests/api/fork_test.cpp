// Programs that fork while StarPU runs.
#include <thread>

#include "tests/api/child.hpp"
#include "tests/api/guest.hpp"
#include "tests/api/refused.hpp"

namespace windrow::guest {
namespace {

void expect_a_sum() {
    const std::vector<double> ones(rows, 1);
    std::vector<double> total(1);
    Plan(Query("sum"), {field<double>()}).compute({ones}, {total});
    EXPECT_EQ(total[0], rows);
}

TEST(Forks, ASessionServesTheParentTheChildAndItsChild) {
    auto session = std::make_unique<Session>();
    expect_a_sum();
    EXPECT_TRUE(holds_in_a_child([&] {
        expect_a_sum();
        EXPECT_NE(starpu_is_initialized(), 0);
        EXPECT_TRUE(holds_in_a_child(expect_a_sum));
        session.reset();
        EXPECT_EQ(starpu_is_initialized(), 0);
        expect_a_sum();
    }));
    EXPECT_TRUE(holds_in_a_child([&] { session.reset(); }));
    expect_a_sum();
    EXPECT_NE(starpu_is_initialized(), 0);
}

TEST(Forks, WaitForTheCallsOfOtherThreads) {
    const Session session;
    std::atomic<bool> enough = false;
    std::thread other([&] {
        while (!enough) {
            expect_a_sum();
        }
    });
    for (int i = 0; i < 5; ++i) {
        expect_a_sum();
        EXPECT_TRUE(holds_in_a_child(expect_a_sum));
    }
    enough = true;
    other.join();
}

TEST(Forks, AnUnfinishedStreamGoesOnOnlyInTheParent) {
    const std::vector<double> ones(rows, 1);
    double total = 0;
    auto session = std::make_unique<Session>();
    auto stream = std::make_unique<Stream>(
        Plan(Query("sum"), {field<double>()}),
        [&](std::int64_t, const std::vector<Input>& sums) { total = *sums[0].as<double>(); });
    stream->push({ones});
    EXPECT_TRUE(holds_in_a_child([&] {
        EXPECT_TRUE(refused(WINDROW_INVALID, "stream was unfinished", expect_a_sum));
        EXPECT_TRUE(refused(WINDROW_INVALID, "forked", [&] { stream->finish(); }));
        EXPECT_TRUE(refused(WINDROW_INVALID, "forked", [] { Session(); }));
        stream.reset();
        session.reset();
    }));
    stream->push({ones});
    stream->finish();
    EXPECT_EQ(total, 2 * rows);
    EXPECT_TRUE(holds_in_a_child([&] {
        expect_a_sum();
        stream.reset();
    }));
}

TEST(Forks, AChildThatReturnsFromASinkGetsAnError) {
    EXPECT_TRUE(holds_in_a_child([] {
        const std::vector<double> ones(rows, 1);
        Options options;
        options.partition_rows = 4096;
        pid_t child = -1;
        Stream stream(
            Plan(Query::rolling("sum", 2), {field<double>()}),
            [&](std::int64_t, const std::vector<Input>&) {
                child = child < 0 ? fork() : child;
                alarm(60);
            },
            options);
        const bool failed = refused(WINDROW_INVALID, "forked", [&] { stream.push({ones}); });
        if (child == 0) {
            _exit(failed ? 0 : 1);
        }
        int status = -1;
        waitpid(child, &status, 0);
        EXPECT_EQ(status, 0);
        EXPECT_FALSE(failed);
    }));
}

TEST(Forks, TheParentKeepsItsGpuAndTheChildUsesTheCores) {
    if (a_gpu_is_refused()) {
        GTEST_SKIP() << "needs a GPU";
    }
    Options options;
    options.device = WINDROW_DEVICE_CUDA;
    const Session session(options);
    EXPECT_TRUE(holds_in_a_child([] {
        EXPECT_TRUE(a_gpu_is_refused());
        expect_a_sum();
    }));
    EXPECT_TRUE(holds_in_a_child([] {
        setenv("STARPU_HOSTNAME", "uncalibrated", 1);
        EXPECT_TRUE(refused(WINDROW_SYSTEM, "before forking", expect_a_sum));
    }));
    expect_a_sum();
    EXPECT_GT(starpu_cuda_worker_get_count(), 0U);
}

TEST_F(Guest, AChildCannotUseItsParentsStarpu) {
    const Handle input = vector(ramp.data());
    const Handle output = vector(sums.data());
    auto task =
        std::make_unique<Task>(plan, std::vector<Handles>{input}, std::vector<Handles>{output});
    Gate producer({{input, STARPU_RW}});
    const Job job = plan.submit({input}, {output});
    EXPECT_TRUE(holds_in_a_child([&] {
        EXPECT_TRUE(refused(WINDROW_INVALID, "own StarPU", expect_a_sum));
        EXPECT_TRUE(refused(WINDROW_INVALID, "forked", [&] { plan.submit({input}, {output}); }));
        EXPECT_TRUE(job.is_done());
        EXPECT_TRUE(refused(WINDROW_INVALID, "forked", [&] { job.wait(); }));
        EXPECT_TRUE(refused(WINDROW_INVALID, "forked", [&] { task->wait(); }));
        task.reset();
    }));
    producer.open();
    job.wait();
    EXPECT_TRUE(is_right(output));
}

} // namespace
} // namespace windrow::guest
