// StarPU handles: jobs that windrow submits, and tasks that the caller does.
#include "src/api/distributed.hpp"
#include "src/api/outcome.hpp"
#include "src/exec/handles/continuation.hpp"
#include "src/exec/handles/lone_task.hpp"
#include "src/exec/handles/table_continuation.hpp"

namespace windrow::api {
namespace {

std::vector<engine::HandleColumn> columns_of(const windrow_handles* given, std::size_t count) {
    require_starpu();
    required(given, "the array of columns");
    std::vector<engine::HandleColumn> columns(count);
    for (std::size_t i = 0; i < count; ++i) {
        if (const auto [values, valid, chunks] = given[i]; chunks > 0) {
            required(values, "an array of handles");
            columns[i] = {{values, values + chunks},
                          {valid, valid != nullptr ? valid + chunks : nullptr}};
        }
    }
    return columns;
}

std::vector<engine::HandleWork> given_work(const windrow_plan& plan, const windrow_handles* inputs,
                                           const windrow_handles* results) {
    return work_of(plan, columns_of(inputs, plan.inputs.size()),
                   columns_of(results, plan.results.size()));
}

engine::Submission::Callback callback_of(const windrow_options& options) {
    if (options.callback == nullptr) {
        return {};
    }
    return [options](const engine::Submission& submission) {
        const std::optional<Failure> failure = submission.failure();
        const codelets::HostEnvironment host;
        options.callback(options.user, status_of(failure), failure ? failure->what() : "");
    };
}

struct OwnedTask : windrow_task {
    engine::LoneTask lone;

    explicit OwnedTask(const std::vector<engine::HandleWork>& work) : windrow_task(), lone(work) {
        codelet = &lone.codelet();
        arguments = lone.arguments().data();
        arguments_size = lone.arguments().size_bytes();
        buffers = lone.buffers().data();
        buffer_count = static_cast<int>(lone.buffers().size());
    }
};

} // namespace
} // namespace windrow::api

using namespace windrow;

struct windrow_job {
    std::shared_ptr<engine::Submission> submission;
    std::shared_ptr<std::int64_t> result_rows = std::make_shared<std::int64_t>();
};

struct windrow_series {
    windrow_plan plan;
    engine::Continuation column;
    engine::TableContinuation table; // in its place, if the plan needs the host
};

namespace windrow::api {
namespace {

// What all kinds of job share. `submit(options, result_rows, when_done)` gives the submission.
template <class Submit>
void start_job(const windrow_plan& plan, const windrow_handles* inputs,
               const windrow_handles* results, const windrow_options* options, windrow_job** job,
               const Submit& submit) {
    Options chosen(options);
    chosen.given.cancel = nullptr; // the program's next tasks would read what was never written
    auto made = std::make_unique<windrow_job>();
    const auto start = [&](engine::Submission::Callback when_done) {
        return submit(chosen, made->result_rows, std::move(when_done));
    };
    if (starpu_data_handle_t outcome = chosen.given.outcome) {
        check_outcome(outcome, columns_of(inputs, plan.inputs.size()));
        check_outcome(outcome, columns_of(results, plan.results.size()));
        made->submission = submit_with_outcome(start, outcome, made->result_rows,
                                               chosen.placement(), callback_of(chosen.given));
    } else {
        made->submission = start(callback_of(chosen.given));
    }
    if (job != nullptr) {
        *job = made.release();
    }
}

} // namespace
} // namespace windrow::api

windrow_status windrow_submit(const windrow_plan* plan, const windrow_handles* inputs,
                              const windrow_handles* results, const windrow_options* options,
                              windrow_job** job) {
    const auto submit = [&](const api::Options& chosen, const auto& result_rows, auto when_done) {
        const auto from = api::columns_of(inputs, plan->inputs.size());
        const auto to = api::columns_of(results, plan->results.size());
        const bool on_ranks = api::is_distributed(from) || api::is_distributed(to);
        return (on_ranks ? api::submit_distributed : api::submit_columns)(
            *plan, from, to, chosen, result_rows, std::move(when_done));
    };
    return api::guarded([&] {
        if (job != nullptr) {
            *job = nullptr;
        }
        api::start_job(api::for_plain(plan), inputs, results, options, job, submit);
    });
}

windrow_status windrow_job_wait(const windrow_job* job) {
    return api::guarded([&] {
        const engine::Submission& submission = *api::required(job, "job").submission;
        if (!submission.done()) {
            api::require_outside_tasks();
        }
        submission.wait_for_success();
    });
}

int windrow_job_is_done(const windrow_job* job) {
    // Whoever polls in a stranded child should go on to windrow_job_wait, and its error.
    return job != nullptr && (job->submission->done() || runtime::stranded()) ? 1 : 0;
}

int64_t windrow_job_result_rows(const windrow_job* job) {
    return job != nullptr && job->submission->done() ? *job->result_rows : -1;
}

void windrow_job_destroy(windrow_job* job) { delete job; }

windrow_status windrow_series_create(windrow_series** series, const windrow_plan* plan) {
    return api::guarded([&] {
        api::required(series, "series") = nullptr;
        const engine::SharedPlan& bound = api::for_plain(plan).bound;
        api::require_tables(*plan, false, "windrow_submit");
        engine::require_streamable(*bound, "use windrow_submit");
        *series = new windrow_series{*plan,
                                     engine::Continuation(bound->query.window),
                                     {bound, plan->lateness, plan->drop_late}};
    });
}

int64_t windrow_series_result_rows(const windrow_series* series, int64_t input_rows, int last) {
    const bool sound = series != nullptr && !series->plan.has_stages() &&
                       !series->column.has_ended() && input_rows >= 0 && input_rows < ops::endless;
    return sound ? series->column.outputs_for(input_rows, last != 0).size() : -1;
}

windrow_status windrow_series_submit(windrow_series* series, const windrow_handles* inputs,
                                     const windrow_handles* results, int last,
                                     const windrow_options* options, windrow_job** job) {
    const auto submit = [&](const api::Options& chosen, const auto& result_rows, auto when_done) {
        const windrow_plan& plan = series->plan;
        const auto read = api::columns_of(inputs, plan.inputs.size());
        const auto written = api::columns_of(results, plan.results.size());
        if (api::is_distributed(read) || api::is_distributed(written)) {
            throw Failure(Cause::handle,
                          "a series lives on one rank, and another owns some of these handles");
        }
        if (plan.has_stages()) {
            const auto [from, to] = api::checked_table(plan, read, written);
            return series->table.submit(from, to, last != 0, chosen.stream(), result_rows,
                                        std::move(when_done));
        }
        const auto work = api::given_work(plan, inputs, results);
        return series->column.submit(work, last != 0, chosen.placement(), chosen.partition_rows,
                                     std::move(when_done), result_rows.get());
    };
    return api::guarded([&] {
        if (job != nullptr) {
            *job = nullptr;
        }
        api::start_job(api::required(series, "series").plan, inputs, results, options, job, submit);
    });
}

void windrow_series_destroy(windrow_series* series) { api::destroy(series); }

windrow_status windrow_task_create(windrow_task** task, const windrow_plan* plan,
                                   const windrow_handles* inputs, const windrow_handles* results) {
    return api::guarded([&] {
        api::required(task, "task") = nullptr;
        if (api::for_plain(plan).has_stages()) {
            throw Failure(Cause::usage, "this query has several stages, as all with keys, a time, "
                                        "`then`, definitions or filters do; use windrow_submit");
        }
        if (const std::size_t count =
                engine::measures_of(plan->bound->query, plan->bound->columns).size();
            count != 1) {
            throw Failure(Cause::usage, "one task aggregates one column, but the plan has {}",
                          count);
        }
        *task = new api::OwnedTask(api::given_work(*plan, inputs, results));
    });
}

windrow_status windrow_task_wait(const windrow_task* task) {
    return api::guarded([&] {
        api::require_outside_tasks();
        static_cast<const api::OwnedTask&>(api::required(task, "task")).lone.wait();
    });
}

void windrow_task_destroy(windrow_task* task) { api::destroy(static_cast<api::OwnedTask*>(task)); }
