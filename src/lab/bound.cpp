#include "src/lab/bound.hpp"

#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <set>
#include <utility>

namespace windrow::lab {
namespace {

using runtime::Act;
using runtime::Activity;
using runtime::nobody;

constexpr double never = std::numeric_limits<double>::infinity();

// Bytes that cross the links if a task runs on a GPU.
struct Crossing {
    double in = 0;
    double out = 0;
};

class Problem {
public:
    Problem(const runtime::Schedule& schedule, const Durations& durations)
        : schedule_(schedule), durations_(durations),
          gpus_(static_cast<double>(
              std::ranges::count_if(schedule.workers, &runtime::TracedWorker::is_gpu))),
          cores_(static_cast<double>(schedule.workers.size()) - gpus_) {}

    double critical_path() const {
        std::vector<double> starts;
        std::vector<double> ends;
        std::vector<int> sources; // each one's last task, if a plain chain leads there
        for (const Activity& activity : schedule_.activities) {
            double start = 0;
            std::set<int> awaited;
            for (const int earlier : activity.after) {
                start = std::max(start, ends[earlier]);
                awaited.insert(sources[earlier]);
            }
            awaited.erase(nobody);
            start = std::max(start, end_of_all(awaited, starts));
            sources.push_back(activity.ran()        ? static_cast<int>(starts.size())
                              : awaited.size() == 1 ? *awaited.begin()
                                                    : nobody);
            if (const int task = activity.inside; task != nobody) {
                const double into = (activity.start - schedule_.activities[task].start) * 1e-6;
                start = std::max(start, std::min(starts[task] + into, ends[task]));
            }
            const codelets::Effort seconds = allowed(starts.size());
            starts.push_back(start);
            ends.push_back(start + std::min(seconds.on_core, seconds.on_gpu));
        }
        // What a callback does after the run has ended delays nothing.
        double longest = 0;
        for (std::size_t i = 0; i < ends.size(); ++i) {
            longest = std::max(longest, schedule_.activities[i].end <= schedule_.end ? ends[i] : 0);
        }
        return longest;
    }

    // The dual of the linear programme. Give the five resources any weights that add up to 1: the
    // run lasts at least the weighted mean of their loads, and each task adds to that at least what
    // it would on its cheaper side. So all weights give a bound, and the search only tightens it.
    double shared_work(const runtime::Links& links) const {
        const std::vector<Load> loads = loads_for(links);
        Load weights;
        weights.fill(1.0 / weights.size());
        double best =
            std::max(weigh(loads, {1, 0, 0, 0, 0}).first, weigh(loads, {0, 1, 0, 0, 0}).first);
        constexpr int steps = 600;
        for (int step = 0; step < steps && gpus_ > 0; ++step) {
            const auto [mean, totals] = weigh(loads, weights);
            best = std::max(best, mean);
            const double most = std::max(std::ranges::max(totals), 1e-300);
            const double stride = std::pow(0.99, step);
            for (std::size_t r = 0; r < weights.size(); ++r) {
                weights[r] *= std::exp(stride * totals[r] / most);
            }
            const double sum = std::reduce(weights.begin(), weights.end());
            std::ranges::for_each(weights, [sum](double& weight) { weight /= sum; });
        }
        return best;
    }

private:
    // Seconds of all cores; and of all GPUs, the links in, the links out and the links both ways.
    using Load = std::array<double, 5>;

    // Infinite where it cannot run.
    codelets::Effort allowed(std::size_t index) const {
        const Activity& activity = schedule_.activities[index];
        if (!activity.ran()) {
            return durations_[index];
        }
        const runtime::TaskKind& kind = schedule_.kinds[activity.kind];
        return {kind.on_cores && cores_ > 0 ? durations_[index].on_core : never,
                kind.on_gpus && gpus_ > 0 ? durations_[index].on_gpu : never};
    }

    // Those that only cores can run have to share them.
    double end_of_all(const std::set<int>& tasks, const std::vector<double>& starts) const {
        double first = never;
        double work = 0;
        for (const int task : tasks) {
            if (const codelets::Effort seconds = allowed(task); seconds.on_gpu == never) {
                first = std::min(first, starts[task]);
                work += seconds.on_core;
            }
        }
        return work > 0 ? first + work / cores_ : 0;
    }

    // A value that the host made crosses once, so its readers share it. A value that the host needs
    // comes back from its writer.
    std::vector<Crossing> crossings() const {
        struct Value {
            bool from_host;
            int writer = nobody;
            bool to_host = false;
            std::vector<int> readers = {};
        };
        std::vector<Crossing> all(schedule_.activities.size());
        const auto charge = [&](const Value& value, std::size_t handle) {
            const auto bytes = static_cast<double>(schedule_.handles[handle].bytes);
            for (const int reader : value.readers) {
                all[reader].in += value.from_host ? bytes / std::ssize(value.readers) : 0;
            }
            if (value.to_host && value.writer != nobody) {
                all[value.writer].out += bytes;
            }
        };
        std::vector<Value> values;
        for (const runtime::TracedHandle& handle : schedule_.handles) {
            values.push_back({handle.at_home && !handle.on_gpu});
        }
        for (int i = 0; i < std::ssize(all); ++i) {
            const Activity& activity = schedule_.activities[i];
            const bool on_host = activity.act == Act::fetch || allowed(i).on_gpu == never;
            for (const runtime::Access& access : activity.accesses) {
                Value& value = values[access.handle];
                value.to_host |= access.reads && on_host;
                value.readers.insert(value.readers.end(), access.reads && !on_host ? 1 : 0, i);
                if (access.writes) {
                    charge(std::exchange(value, {on_host, i}), access.handle);
                }
            }
        }
        for (std::size_t handle = 0; handle < values.size(); ++handle) {
            charge(values[handle], handle);
        }
        return all;
    }

    std::vector<Load> loads_for(const runtime::Links& links) const {
        const auto over = [](double amount, double speed) {
            return speed > 0 ? amount / speed : 0;
        };
        const std::vector<Crossing> bytes = crossings();
        std::vector<Load> loads;
        for (std::size_t i = 0; i < bytes.size(); ++i) {
            if (const Activity& task = schedule_.activities[i];
                task.ran() && task.end <= schedule_.end) {
                const auto [on_core, on_gpu] = allowed(i);
                const auto [in, out] = bytes[i];
                loads.push_back({on_core * static_cast<double>(task.helpers.size() + 1) / cores_,
                                 on_gpu / gpus_, over(in, links.to_gpus),
                                 over(out, links.from_gpus), over(in + out, links.both_ways)});
            }
        }
        return loads;
    }

    // With each task on its cheaper side: the weighted mean of the resources' loads, and those.
    static std::pair<double, Load> weigh(const std::vector<Load>& loads, const Load& weights) {
        Load totals{};
        for (const Load& load : loads) {
            const bool on_gpu =
                load[0] == never ||
                (load[1] != never &&
                 std::inner_product(load.begin() + 1, load.end(), weights.begin() + 1, 0.0) <
                     load[0] * weights[0]);
            for (std::size_t r = on_gpu ? 1 : 0; r < (on_gpu ? load.size() : 1); ++r) {
                totals[r] += load[r];
            }
        }
        return {std::inner_product(totals.begin(), totals.end(), weights.begin(), 0.0), totals};
    }

    const runtime::Schedule& schedule_;
    const Durations& durations_;
    double gpus_;
    double cores_;
};

} // namespace

Durations durations_in(const runtime::Schedule& schedule, const TaskTimes& others) {
    Durations durations;
    for (const Activity& activity : schedule.activities) {
        const double took = activity.ran() || activity.act == Act::work ? activity.seconds() : 0;
        codelets::Effort& seconds = durations.emplace_back(codelets::Effort{took, took});
        if (activity.ran()) {
            const bool on_gpu = schedule.workers[activity.worker].is_gpu;
            (on_gpu ? seconds.on_core : seconds.on_gpu) =
                others.seconds(schedule.kinds[activity.kind], !on_gpu, activity.rows).value_or(0);
        }
    }
    return durations;
}

Bound bound_of(const runtime::Schedule& schedule, const Durations& durations,
               const runtime::Links& links) {
    const Problem problem(schedule, durations);
    return {problem.critical_path(), problem.shared_work(links)};
}

} // namespace windrow::lab
