// Host work, such as parsing and formatting, as StarPU tasks whose results come back in order.
#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <optional>

#include "src/runtime/trace.hpp"

namespace windrow::runtime {

enum class JobKind { read, parse, format, generate, group, order, bounds, place, panel, compute };

// A task that runs `work` and then, in its callback, `done`. Neither may throw. `size` is what its
// cost grows with, for the performance model. It is for cores, but a GPU's worker can run it too.
starpu_task* job_task(JobKind kind, std::int64_t size, std::function<void()> work,
                      std::function<void()> done = {});
// `buffers` are those that it has been given.
void submit_job(starpu_task* task, const Buffers& buffers = {});

// Submits one, or runs `work` at once in a worker, or when there is no CPU worker.
void submit_job(JobKind kind, std::int64_t size, std::function<void()> work);

// How many jobs or steps to keep in flight so that no worker waits.
std::size_t pipeline_depth();

template <class Result> class OrderedJobs {
public:
    explicit OrderedJobs(JobKind kind) : kind_(kind) {}
    // Jobs may refer to members declared before this one.
    ~OrderedJobs() {
        for (const Pending& job : results_) {
            job.result.wait();
        }
    }
    OrderedJobs(const OrderedJobs&) = delete;
    OrderedJobs& operator=(const OrderedJobs&) = delete;

    // The job counts as holding `bytes` until it is taken.
    template <class Work> void submit(std::int64_t size, Work work, std::size_t bytes = 0) {
        auto promise = std::make_shared<std::promise<Result>>();
        Pending job{promise->get_future(), bytes};
        // What `work` holds is released before its result shows, not whenever StarPU gets to it.
        submit_job(kind_, size,
                   [promise, end = job.end, work = std::make_optional(std::move(work))]() mutable {
                       try {
                           Result value = (*work)();
                           work.reset();
                           end->add();
                           promise->set_value(std::move(value));
                       } catch (...) {
                           work.reset();
                           promise->set_exception(std::current_exception());
                       }
                   });
        results_.push_back(std::move(job));
        held_ += bytes;
    }

    std::size_t size() const { return results_.size(); }
    std::size_t held() const { return held_; }
    bool empty() const { return results_.empty(); }
    bool full() const { return results_.size() >= pipeline_depth(); }
    bool ready() const {
        return !empty() && results_.front().result.wait_for(std::chrono::seconds(0)) ==
                               std::future_status::ready;
    }

    // Waits for the oldest job. Rethrows what it threw.
    Result take() {
        Pending oldest = std::move(results_.front());
        held_ -= oldest.bytes;
        results_.pop_front();
        const Waiting waiting(oldest.end.get());
        return oldest.result.get();
    }

private:
    struct Pending {
        std::future<Result> result;
        std::size_t bytes;
        std::shared_ptr<Causes> end = std::make_shared<Causes>();
    };

    JobKind kind_;
    std::deque<Pending> results_;
    std::size_t held_ = 0;
};

} // namespace windrow::runtime
