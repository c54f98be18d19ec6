// The arithmetic of sweeps: bounds, latencies and ranks.
#include <numeric>
#include <random>

#include <gtest/gtest.h>

#include "src/lab/bound.hpp"
#include "src/lab/sweep/latency.hpp"
#include "src/lab/sweep/ranking.hpp"

namespace windrow::lab {
namespace {

struct Experiment {
    runtime::Schedule schedule;
    Durations durations;

    Experiment(int cores, int gpus) {
        schedule.kinds.emplace_back().on_gpus = true;
        schedule.workers.resize(cores);
        schedule.workers.resize(cores + gpus, {"", true});
    }

    // It reads `bytes` of its own from the host.
    void add(codelets::Effort seconds, std::vector<int> after = {}, std::int64_t bytes = 0) {
        runtime::Activity task{.act = runtime::Act::task, .after = std::move(after), .worker = 0};
        task.accesses.push_back({static_cast<int>(schedule.handles.size()), true, false});
        schedule.handles.push_back({bytes, true, false});
        schedule.activities.push_back(task);
        durations.push_back(seconds);
    }

    // Tries every worker and every order, with one link of a byte a second that copies in that
    // order.
    double best_schedule() const {
        const std::size_t count = durations.size();
        const std::size_t workers = schedule.workers.size();
        std::vector<int> order(count);
        std::iota(order.begin(), order.end(), 0);
        double best = INFINITY;
        do {
            for (std::size_t choice = 0; static_cast<double>(choice) < std::pow(workers, count);
                 ++choice) {
                std::vector<double> ends(count, INFINITY);
                std::vector<double> free(workers);
                double link = 0;
                std::size_t digits = choice;
                for (const int task : order) {
                    const std::size_t worker = std::exchange(digits, digits / workers) % workers;
                    const bool on_gpu = schedule.workers[worker].is_gpu;
                    link += on_gpu ? static_cast<double>(schedule.handles[task].bytes) : 0;
                    double start = std::max(free[worker], on_gpu ? link : 0);
                    for (const int earlier : schedule.activities[task].after) {
                        start = std::max(start, ends[earlier]);
                    }
                    free[worker] = ends[task] =
                        start + (on_gpu ? durations[task].on_gpu : durations[task].on_core);
                }
                best = std::min(best, std::ranges::max(ends));
            }
        } while (std::ranges::next_permutation(order).found);
        return best;
    }

    Bound bound() const { return bound_of(schedule, durations, {1, 1, 1}); }
};

TEST(Bounds, NoScheduleIsShorter) {
    std::mt19937 random(20);
    const auto up_to = [&](int most) { return static_cast<int>(random() % (most + 1)); };
    for (int round = 0; round < 60; ++round) {
        Experiment experiment(1 + up_to(1), up_to(3) > 0 ? 1 : 0);
        for (int task = 0; task < 4; ++task) {
            experiment.add({1.0 + up_to(9), 1.0 + up_to(9)},
                           std::vector(task > 0 ? up_to(1) : 0, up_to(std::max(task - 1, 0))),
                           up_to(6));
        }
        EXPECT_LE(experiment.bound().seconds(), experiment.best_schedule() + 1e-9) << round;
    }
}

TEST(Bounds, AChainTakesTheFasterWorkerAtEachStep) {
    Experiment experiment(4, 4);
    experiment.add({5, 2});
    experiment.add({1, 7}, {0});
    experiment.add({9, 4}, {0, 1});
    EXPECT_EQ(experiment.bound().seconds(), 7);
}

TEST(Bounds, EachStepBetweenBarriersSharesTheCores) {
    Experiment experiment(2, 0);
    for (int task = 0; task < 4; ++task) {
        experiment.add({3, 0});
    }
    experiment.add({10, 0}, {0, 1, 2, 3});
    EXPECT_EQ(experiment.bound().seconds(), 16);
}

TEST(Bounds, UnlikeWorkersTakeWhatSuitsThem) {
    Experiment experiment(2, 1);
    for (int task = 0; task < 20; ++task) {
        experiment.add({10, 1});
        experiment.add({1, 1});
    }
    // The cores take all of the second kind and 5/3 of the first: (20 + 50/3) / 2 = 20 - 5/3.
    EXPECT_NEAR(experiment.bound().seconds(), 55.0 / 3, 0.1);
}

TEST(Bounds, AGpuGetsOnlyWhatItsLinkCarries) {
    Experiment experiment(1, 1);
    for (int task = 0; task < 30; ++task) {
        experiment.add({4, 0.01}, {}, 2);
    }
    EXPECT_NEAR(experiment.bound().seconds(), 40, 0.2); // ten on the core, twenty over the link
}

TEST(Latencies, AreThoseOfEachRow) {
    sweep::Latencies latencies(1000);
    std::vector<double> each;
    for (const auto& [first, end, time] :
         {std::tuple{0, 700, 0.9}, {700, 900, 0.95}, {900, 3000, 4.0}}) {
        latencies.deliver(end - first, time);
        latencies.settle(first, end);
        for (int row = first; row < end; ++row) {
            each.push_back(time - (row + 1) / 1000.0);
        }
    }
    std::ranges::sort(each);
    EXPECT_NEAR(latencies.quantile(0.5), each[1500], 0.002);
    EXPECT_NEAR(latencies.quantile(0.99), each[2970], 0.002);
}

TEST(Standings, TellApartOnlyWhatChanceWouldNotSwap) {
    // In the tables of the rank-sum test, five and five differ at 5% with at most two inversions.
    EXPECT_TRUE(sweep::can_be_told_apart({1, 2, 3, 4, 7}, {5, 6, 8, 9, 10}));
    EXPECT_FALSE(sweep::can_be_told_apart({1, 2, 3, 4, 8}, {5, 6, 7, 9, 10}));
    EXPECT_FALSE(sweep::can_be_told_apart({1, 2, 3}, {100, 200, 300}));
    const sweep::Rank rank = sweep::rank_among({{5, 6, 7, 8}, {1, 2, 3, 4}, {4, 6, 8, 9}}, 0);
    EXPECT_EQ(rank.place, 2);
    EXPECT_EQ(rank.tied_with, "3");
}

} // namespace
} // namespace windrow::lab
