// windrow inside a program that owns StarPU, and has tasks and handles of its own.
#include "tests/api/guest.hpp"
#include "tests/api/refused.hpp"

namespace windrow::guest {
namespace {

TEST_F(Guest, FinishesQuietlyWhileAHostTaskIsBlocked) {
    Handle input = vector(ramp.data());
    const Gate gate({{input, STARPU_R}});
    testing::internal::CaptureStdout();
    testing::internal::CaptureStderr();

    for (int i = 0; i < 2; ++i) {
        Handle output = vector(nullptr);
        plan.submit({input}, {output}, options).wait();
        EXPECT_TRUE(is_right(output));
    }
    {
        const Session session;
        plan.compute({ramp}, {sums}, options);
        EXPECT_TRUE(is_right(sums.data()));
    }
    std::size_t streamed = 0;
    Stream stream(plan, [&](std::int64_t, const std::vector<Input>& results) {
        streamed += results[0].rows;
    });
    stream.push({ramp});
    stream.finish();
    EXPECT_EQ(streamed, rows);

    EXPECT_EQ(testing::internal::GetCapturedStderr() + testing::internal::GetCapturedStdout(), "");
    std::promise<void> still_running;
    host_task([&](void** /*buffers*/) { still_running.set_value(); });
    still_running.get_future().wait();
}

TEST_F(Guest, RunsBetweenAProducerAndAConsumerWithoutBlocking) {
    for (const bool homes : {true, false}) {
        Handle input = vector(homes ? spare<double>() : nullptr);
        Handle output = vector(homes ? sums.data() : nullptr);
        Gate gate({{input, STARPU_W}});
        host_task([&](void** buffers) { std::copy(ramp.begin(), ramp.end(), doubles(buffers[0])); },
                  {{input, STARPU_W}});
        const Job job = plan.submit({input}, {output}, options);
        // Overwriting the input must wait for windrow too.
        host_task([](void** buffers) { std::fill_n(doubles(buffers[0]), rows, 0); },
                  {{input, STARPU_W}});
        bool right = false;
        host_task([&](void** buffers) { right = is_right(doubles(buffers[0])); },
                  {{output, STARPU_R}});
        EXPECT_FALSE(job.is_done());
        gate.open();
        starpu_task_wait_for_all();
        job.wait();
        EXPECT_TRUE(job.is_done());
        EXPECT_TRUE(right);
    }
}

TEST_F(Guest, OverflowReachesTheCallbackAndTheJob) {
    auto* const values = spare<std::int64_t>();
    values[70'000] = values[70'001] = values[150'000] = values[150'001] = INT64_MAX;
    std::string heard;
    options.user = &heard;
    options.callback = [](void* user, windrow_status status, const char* message) {
        *static_cast<std::string*>(user) += std::to_string(status) + message;
    };
    const Job job = Plan(Query::rolling("sum", 2), {field<std::int64_t>()})
                        .submit({vector(values)}, {vector(sums.data())}, options);
    EXPECT_TRUE(refused(WINDROW_OVERFLOW, "rows 70000 to 70001", [&] { job.wait(); }));
    EXPECT_EQ(heard, std::to_string(WINDROW_OVERFLOW) + windrow_last_error());
}

TEST_F(Guest, UsesTheGivenContextAndPriority) {
    int worker = starpu_worker_get_by_type(STARPU_CPU_WORKER, 1);
    const unsigned context =
        starpu_sched_ctx_create(&worker, 1, "one", STARPU_SCHED_CTX_POLICY_NAME, "prio", 0);
    using Log = std::vector<std::pair<int, int>>;
    Log log;
    options.sched_ctx = context;
    options.user = &log;
    options.callback = [](void* user, windrow_status /*status*/, const char* /*message*/) {
        static_cast<Log*>(user)->emplace_back(starpu_task_get_current()->priority,
                                              starpu_worker_get_id());
    };
    Gate gate({}, context);
    std::vector<Job> jobs;
    for (const int priority : {-1, 1, 0}) {
        options.priority = priority;
        jobs.push_back(plan.submit({vector(ramp.data(), 100)}, {vector(nullptr, 100)}, options));
    }
    gate.open();
    std::for_each(jobs.begin(), jobs.end(), std::mem_fn(&Job::wait));
    EXPECT_EQ(log, (Log{{1, worker}, {0, worker}, {-1, worker}}));
    starpu_sched_ctx_delete(context);

    for (const std::int64_t absent : {std::int64_t{context}, std::int64_t{7}, std::int64_t{9999}}) {
        options.sched_ctx = absent;
        EXPECT_TRUE(
            refused(WINDROW_INVALID, "context", [&] { plan.compute({ramp}, {sums}, options); }));
    }
}

TEST_F(Guest, AContextCanHaveOurPolicyAndChangeItsWorkers) {
    std::array<int, 3> cores{};
    starpu_worker_get_ids_by_type(STARPU_CPU_WORKER, cores.data(), cores.size());
    const unsigned context = starpu_sched_ctx_create(
        cores.data(), 1, "ours", STARPU_SCHED_CTX_POLICY_STRUCT, windrow_sched_policy(), 0);
    options.sched_ctx = context;
    const auto runs_on = [&] {
        std::promise<int> worker;
        host_task([&](void** /*buffers*/) { worker.set_value(starpu_worker_get_id()); }, {},
                  context);
        const int found = worker.get_future().get();
        starpu_task_wait_for_all_in_ctx(context);
        return found;
    };
    EXPECT_EQ(runs_on(), cores[0]);
    starpu_sched_ctx_add_workers(&cores[2], 1, context);
    starpu_sched_ctx_remove_workers(cores.data(), 1, context);
    EXPECT_EQ(runs_on(), cores[2]);

    Handle result = vector(sums.data());
    plan.submit({vector(ramp.data())}, {result}, options).wait();
    EXPECT_TRUE(is_right(result));
    starpu_task_wait_for_all();
    starpu_sched_ctx_delete(context);
}

TEST_F(Guest, UnusableHandlesAreRefused) {
    Handle input = vector(ramp.data());
    Handle output = vector(sums.data());
    const auto refuses = [&](const std::string& words, Handle from, Handle to) {
        return refused(WINDROW_BAD_HANDLE, words, [&] { plan.submit({from}, {to}); });
    };
    EXPECT_TRUE(refuses("null", nullptr, output));
    EXPECT_TRUE(refuses("4 bytes", vector(ramp.data(), rows, 4), output));
    EXPECT_TRUE(refuses("needs 200000 elements", input, vector(nullptr, rows - 1)));
    EXPECT_TRUE(refuses("also given", input, input));

    Handle loose = vector(ramp.data());
    starpu_data_set_sequential_consistency_flag(loose, 0);
    EXPECT_TRUE(refuses("sequential consistency", loose, output));

    Handle variable = nullptr;
    starpu_variable_data_register(&variable, -1, 0, 8);
    EXPECT_TRUE(refuses("not a vector", variable, output));
    starpu_data_unregister(variable);
}

starpu_data_filter in_three() {
    starpu_data_filter filter{};
    filter.filter_func = starpu_vector_filter_block;
    filter.nchildren = 3;
    return filter;
}

TEST_F(Guest, PartitionedHandlesAreRefusedButTheirChildrenWork) {
    Handle input = vector(ramp.data());
    Handle output = vector(sums.data());
    starpu_data_filter filter = in_three();
    const auto children = [&](Handle parent) {
        starpu_data_partition(parent, &filter);
        return std::vector{starpu_data_get_child(parent, 0), starpu_data_get_child(parent, 1),
                           starpu_data_get_child(parent, 2)};
    };
    plan.submit({children(input)}, {children(output)}, options).wait();
    EXPECT_TRUE(refused(WINDROW_BAD_HANDLE, "children", [&] { plan.submit({input}, {output}); }));
    starpu_data_unpartition(input, STARPU_MAIN_RAM);
    starpu_data_unpartition(output, STARPU_MAIN_RAM);
    EXPECT_TRUE(is_right(output));
}

TEST_F(Guest, TheHostsOwnPartitionPlansWork) {
    Handle input = vector(ramp.data());
    Handle output = vector(sums.data());
    starpu_data_filter filter = in_three();
    std::vector<Handle> inputs(3);
    std::vector<Handle> outputs(3);
    starpu_data_partition_plan(input, &filter, inputs.data());
    starpu_data_partition_plan(output, &filter, outputs.data());
    for (int form = 0; form < 4; ++form) {
        host_task([](void** buffers) { *doubles(buffers[0]) = -1; }, {{outputs[1], STARPU_RW}});
        host_task([](void** /*buffers*/) {}, {{inputs[1], STARPU_RW}});
        plan.submit({form % 2 == 0 ? Handles(input) : Handles(inputs)},
                    {form < 2 ? Handles(output) : Handles(outputs)}, options);
        EXPECT_TRUE(is_right(output)) << "form " << form;
    }
    starpu_data_partition_clean(input, 3, inputs.data());
    starpu_data_partition_clean(output, 3, outputs.data());
}

TEST_F(Guest, ThreadsSubmitOnOneInput) {
    Handle input = vector(ramp.data());
    std::vector<std::future<bool>> results;
    while (results.size() < 4) {
        results.push_back(std::async(std::launch::async, [&, output = vector(spare<double>())] {
            for (int i = 0; i < 5; ++i) {
                plan.submit({input}, {output}, options);
            }
            return is_right(output);
        }));
    }
    for (auto& result : results) {
        EXPECT_TRUE(result.get());
    }
}

TEST_F(Guest, ATaskMaySubmitButNotBlock) {
    Handle input = vector(ramp.data());
    Handle output = vector(sums.data());
    std::promise<Job> job;
    host_task([&](void** /*buffers*/) {
        EXPECT_TRUE(refused(WINDROW_INVALID, "blocks", [&] { plan.compute({ramp}, {sums}); }));
        job.set_value(plan.submit({input}, {output}, options));
    });
    job.get_future().get().wait();
    EXPECT_TRUE(is_right(output));
}

TEST_F(Guest, TheHostInsertsTheCodeletItself) {
    Handle output = vector(nullptr);
    const std::vector halves{vector(ramp.data(), 5), vector(ramp.data() + 5, rows - 5)};
    const Task task(plan, {halves}, {output});
    insert(task);
    insert(task);
    EXPECT_TRUE(is_right(output));
    task.wait();

    auto* const huge = spare<std::uint64_t>();
    std::fill_n(huge, 5000, UINT64_MAX);
    const Task overflowing(Plan(Query("sum"), {field<std::uint64_t>()}), {vector(huge, 5000)},
                           {vector(nullptr, 1)});
    insert(overflowing);
    EXPECT_TRUE(refused(WINDROW_OVERFLOW, "rows 0 to 4999", [&] { overflowing.wait(); }));
}

// With a StarPU of its own, where the late worker goes on listing the deleted context.
using GuestContext = Guest;

TEST_F(GuestContext, CanBeDeletedWhileARemovedWorkerIsOnItsWayIntoOurPolicy) {
    struct Steps {
        std::promise<void> arrived;
        std::promise<void> deleted;
        std::promise<starpu_task*> answer;
    };
    static Steps steps;
    steps = {};
    starpu_sched_policy delayed = *windrow_sched_policy();
    delayed.pop_task = [](unsigned context) -> starpu_task* {
        if (starpu_sched_ctx_contains_worker(starpu_worker_get_id(), context) != 0) {
            return windrow_sched_policy()->pop_task(context);
        }
        steps.arrived.set_value();
        steps.deleted.get_future().wait();
        steps.answer.set_value(windrow_sched_policy()->pop_task(context));
        return nullptr;
    };
    std::array<int, 2> cores{starpu_worker_get_by_type(STARPU_CPU_WORKER, 0),
                             starpu_worker_get_by_type(STARPU_CPU_WORKER, 2)};
    const unsigned context = starpu_sched_ctx_create(cores.data(), cores.size(), "ours",
                                                     STARPU_SCHED_CTX_POLICY_STRUCT, &delayed, 0);
    starpu_sched_ctx_remove_workers(cores.data(), 1, context);
    steps.arrived.get_future().wait();
    starpu_sched_ctx_delete(context);
    steps.deleted.set_value();
    EXPECT_EQ(steps.answer.get_future().get(), nullptr);
}

} // namespace
} // namespace windrow::guest
