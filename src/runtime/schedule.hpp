// What a run did, and what each part of it had to wait for. It is plain data, and outlives StarPU.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <tuple>
#include <vector>

#include "codelets/effort.hpp"

namespace windrow::runtime {

constexpr int nobody = -1;

struct TracedWorker {
    std::string name;
    bool is_gpu = false;

    auto members() { return std::tie(name, is_gpu); }
};

struct TracedHandle {
    std::int64_t bytes = 0;
    bool at_home = false; // it is registered with host memory
    bool on_gpu = false;  // a GPU had its value when it was first used
};

struct Access {
    int handle = 0;
    bool reads = false;
    bool writes = false;
};

// Tasks of one kind take about equally long.
struct TaskKind {
    std::string codelet;
    std::string label; // what changes their time for each row; empty for host work
    bool on_cores = true;
    bool on_gpus = false;

    auto members() { return std::tie(codelet, label, on_cores, on_gpus); }
};

enum class Act {
    task,
    work,   // of a calling thread, or of a worker in a callback
    fetch,  // of a handle to host memory
    moment, // at which several activities have ended, or a task has come so far
};

// Times are in microseconds since StarPU started.
struct Activity {
    Act act = Act::moment;
    double start = 0;
    double end = 0;
    std::vector<int> after = {}; // earlier activities, which had to end first
    int inside = nobody;         // a moment: the task whose function reached it
    int caller = nobody;         // work: the number of its thread, unless that is a worker
    int worker = nobody;
    std::vector<Access> accesses = {};

    // The rest is for tasks.
    int kind = 0;
    std::int64_t rows = 0;
    int priority = 0;
    codelets::Effort guess = {}; // that the policy begins with
    double fetch_start = 0;      // when the worker began to wait for its data
    double fetch_end = 0;
    std::vector<int> helpers = {}; // the other workers of a parallel task

    bool ran() const { return act == Act::task && worker != nobody; }
    double seconds() const { return (end - start) * 1e-6; }
    auto members() {
        return std::tie(act, start, end, after, inside, caller, worker, accesses, kind, rows,
                        priority, guess, fetch_start, fetch_end, helpers);
    }
};

// A copy of a handle. GPUs count from 0, and the host is `nobody`.
struct Transfer {
    int from = nobody;
    int to = nobody;
    std::int64_t bytes = 0;
    double start = 0;
    double end = 0;
};

struct Schedule {
    std::string policy;
    std::string simulated;             // the name of that machine; empty for a real run
    std::vector<TracedWorker> workers; // by number
    std::vector<TaskKind> kinds;
    std::vector<TracedHandle> handles;
    std::vector<Activity> activities; // each after those that it waits for
    std::vector<Transfer> transfers;
    double start = 0;
    double end = 0;

    std::vector<std::reference_wrapper<const Activity>> tasks() const {
        std::vector<std::reference_wrapper<const Activity>> ran;
        std::copy_if(activities.begin(), activities.end(), std::back_inserter(ran),
                     std::mem_fn(&Activity::ran));
        return ran;
    }
    std::int64_t bytes_of(const Activity& activity) const {
        std::int64_t bytes = 0;
        for (const Access& access : activity.accesses) {
            bytes += handles[access.handle].bytes;
        }
        return bytes;
    }
    double seconds() const { return (end - start) * 1e-6; }
    auto members() {
        return std::tie(policy, simulated, workers, kinds, handles, activities, transfers, start,
                        end);
    }
};

} // namespace windrow::runtime
