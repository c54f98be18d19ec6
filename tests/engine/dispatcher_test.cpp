// The scheduling rules, on simulated machines: time is a number, so nothing here is timed.
#include <deque>
#include <map>

#include <gtest/gtest.h>

#include "src/plan/gpu_gain.hpp"
#include "src/runtime/dispatcher.hpp"

namespace windrow::test {
namespace {

using runtime::Cost;

// Device 0 has `cores` workers. Each GPU holds up to three tasks, and works on one.
class Machine {
public:
    // What a task really takes on each device, and what its ticket says.
    Machine(int cores, std::vector<double> real, std::vector<Cost> guessed = {})
        : done(real.size()), cores_(cores), real_(std::move(real)), guessed_(std::move(guessed)),
          ends_(real_.size()) {
        for (int device = 0; device < std::ssize(real_); ++device) {
            dispatcher.set_workers(device, device == 0 ? cores : 1);
        }
        while (guessed_.size() < real_.size()) {
            guessed_.push_back({real_[guessed_.size()]});
        }
    }

    void add(int count, std::optional<int> bound = {}) {
        for (left_ += count; count > 0; --count) {
            dispatcher.add({&tasks_.emplace_back(), 0, 1, guessed_, bound}, now_);
        }
    }

    // Returns how long all tasks took. A device that is `stuck` asks for none.
    double run(int stuck = -1) {
        const double start = now_;
        for (; left_ > 0 && now_ < start + 1e5; now_ += tick) {
            for (int device = 0; device < std::ssize(real_); ++device) {
                device != stuck ? step(device) : void();
            }
        }
        return now_ - tick - start;
    }

    runtime::Dispatcher dispatcher;
    std::vector<int> done;

private:
    static constexpr double tick = 0.25;

    void step(int device) {
        auto& ends = ends_[device];
        for (; !ends.empty() && ends.begin()->first <= now_; ends.erase(ends.begin())) {
            dispatcher.finish(device, ends.begin()->second, now_);
            ++done[device];
            --left_;
        }
        while (std::ssize(ends) < (device == 0 ? cores_ : 3)) {
            void* const task = dispatcher.take(device, now_, [](void* /*task*/) { return true; });
            if (task == nullptr) {
                break;
            }
            const double begin = device == 0 || ends.empty() ? now_ : ends.rbegin()->first;
            ends.emplace(begin + real_[device], task);
        }
    }

    int cores_;
    std::vector<double> real_;
    std::vector<Cost> guessed_;
    std::vector<std::multimap<double, void*>> ends_;
    std::deque<char> tasks_;
    double now_ = 0;
    int left_ = 0;
};

// The least time in which `tasks` can be done: each goes to the worker that ends it first.
double best_time(int cores, const std::vector<double>& real, int tasks) {
    for (double time = 0;; ++time) {
        int possible = cores * static_cast<int>(time / real[0]);
        for (std::size_t gpu = 1; gpu < real.size(); ++gpu) {
            possible += static_cast<int>(time / real[gpu]);
        }
        if (possible >= tasks) {
            return time;
        }
    }
}

TEST(Dispatcher, EndsAsSoonAsPossibleOnAnyMachine) {
    const std::vector<std::vector<double>> machines{{11, 1},    {100, 1},      {2, 40},
                                                    {12, 1, 1}, {30, 1, 9, 3}, {5}};
    for (const std::vector<double>& real : machines) {
        for (const int tasks : {1, 2, 10, 40, 99, 256}) {
            Machine machine(15, real);
            machine.add(tasks);
            EXPECT_LE(machine.run(), 1.05 * best_time(15, real, tasks) + 1)
                << tasks << " tasks of " << testing::PrintToString(real);
        }
    }
}

TEST(Dispatcher, ASlowWorkerDoesNotGetTheLastTask) {
    Machine slow_cores(15, {100, 1});
    slow_cores.add(50);
    slow_cores.run();
    EXPECT_EQ(slow_cores.done, (std::vector{0, 50}));

    Machine slow_gpu(4, {1, 100});
    slow_gpu.add(50);
    slow_gpu.run();
    EXPECT_EQ(slow_gpu.done, (std::vector{50, 0}));
}

TEST(Dispatcher, LearnsThatAGuessIsWrong) {
    Machine machine(4, {2, 20}, {{2}, {1}}); // as when the memory is not pinned
    machine.add(400);
    machine.run();
    machine.done = {0, 0};
    machine.add(8);
    EXPECT_EQ(machine.run(), 4);
    EXPECT_EQ(machine.done, (std::vector{8, 0}));
}

TEST(Dispatcher, ResidentTasksStayOnTheirGpu) {
    Machine machine(15, {1, 5, 5});
    machine.add(20, 2);
    machine.run();
    EXPECT_EQ(machine.done, (std::vector{0, 0, 20}));
}

TEST(Dispatcher, TheyAreSetFreeWhenItLeaves) {
    Machine machine(2, {1, 5});
    machine.add(6, 1);
    machine.dispatcher.set_workers(1, 0);
    machine.run(1);
    EXPECT_EQ(machine.done, (std::vector{6, 0}));
}

TEST(Dispatcher, AGpuGetsNoMoreThanItsLinkCanBringBack) {
    Machine machine(10, {10, 1}, {{10}, {1, 4}});
    machine.add(500);
    const double time = machine.run();
    EXPECT_NEAR(machine.done[1], time / 4, 4);
}

TEST(Dispatcher, AnUnderratedLinkDoesNotSlowAGpuThatWorksAlone) {
    Machine machine(15, {200, 1}, {{200}, {1, 2}});
    machine.add(40);
    EXPECT_EQ(machine.run(), 40);
    EXPECT_EQ(machine.done, (std::vector{0, 40}));
}

TEST(Dispatcher, NobodyWaitsForEverForAFasterDevice) {
    Machine machine(2, {10, 1});
    machine.add(1);
    EXPECT_LE(machine.run(1), 21);
    EXPECT_EQ(machine.done, (std::vector{1, 0}));
}

TEST(Dispatcher, PriorityComesBeforeAgeAndFiltersAreObeyed) {
    runtime::Dispatcher dispatcher;
    dispatcher.set_workers(0, 4);
    std::string tasks = "abcd";
    for (char& task : tasks) {
        dispatcher.add({&task, task == 'c' ? 1 : 0, 0, {{1}}, {}}, 0);
    }
    std::string order;
    for (const char refused : {' ', 'a', ' ', ' '}) {
        const auto filter = [=](void* task) { return *static_cast<char*>(task) != refused; };
        order += *static_cast<char*>(dispatcher.take(0, 0, filter));
    }
    EXPECT_EQ(order, "cbad");
    EXPECT_FALSE(dispatcher.has_waiting(0));
}

TEST(Dispatcher, EachDeviceTakesTheKindThatSuitsIt) {
    runtime::Dispatcher dispatcher;
    dispatcher.set_workers(0, 200);
    dispatcher.set_workers(1, 1);
    // A sum is as fast on a core as on the GPU, a total a little slower and a median much.
    const std::map<char, double> on_core{{'s', 1}, {'t', 1.5}, {'m', 100}};
    std::string tasks = "mtsmts" + std::string(500, 's') + "mm";
    for (char& task : tasks) {
        dispatcher.add({&task, 0, std::uint64_t(task), {{on_core.at(task)}, {1}}, {}}, 0);
    }
    const auto next_four = [&](int device) {
        std::string order;
        while (order.size() < 4) {
            order += *static_cast<char*>(dispatcher.take(device, 0, [](void*) { return true; }));
        }
        return order;
    };
    EXPECT_EQ(next_four(0), "tsts");
    EXPECT_EQ(next_four(1), "mmmm");
}

TEST(StartingAGpu, PaysOnlyForMuchCostlyWorkOnFewCores) {
    engine::Query query;
    query.window = {engine::Shape::rolling, 1000};
    query.aggregates = {"sum", "mean", "max"};
    EXPECT_FALSE(engine::gpu_pays(query, 1LL << 40, 16));
    query.aggregates = {"median", "p90"};
    EXPECT_TRUE(engine::gpu_pays(query, 1LL << 29, 16));
    EXPECT_FALSE(engine::gpu_pays(query, 1LL << 22, 4));
    EXPECT_FALSE(engine::gpu_pays(query, 1LL << 29, 128));
    query.keys = 1;
    EXPECT_TRUE(engine::gpu_pays(query, 1LL << 30, 16));
    EXPECT_FALSE(engine::gpu_pays(query, 1LL << 29, 16));
}

} // namespace
} // namespace windrow::test
