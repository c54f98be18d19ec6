// Times windrow_submit for a small job, beside a hand-written StarPU task that does the same.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <numeric>
#include <utility>

#include <starpu.h>
#include <windrow/windrow.hpp>

namespace {

constexpr unsigned rows = 1000;
constexpr unsigned width = 20;
constexpr int jobs = 1000; // in one turn
constexpr int turns = 21;
constexpr int columns = 50;

double* doubles(void* buffer) {
    return reinterpret_cast<double*>(STARPU_VECTOR_GET_PTR(buffer)); // NOLINT
}

void rolling_mean(void** buffers, void* /*argument*/) {
    const double* const values = doubles(buffers[0]);
    double sum = 0;
    for (unsigned i = 0; i < rows; ++i) {
        sum += values[i] - (i >= width ? values[i - width] : 0);
        doubles(buffers[1])[i] = sum / width;
    }
}

struct Column {
    std::vector<double> values = std::vector<double>(rows);
    starpu_data_handle_t handle = nullptr;

    Column() {
        std::iota(values.begin(), values.end(), 0);
        starpu_vector_data_register(&handle, STARPU_MAIN_RAM,
                                    reinterpret_cast<uintptr_t>(values.data()), rows,
                                    sizeof(double));
    }
    ~Column() { starpu_data_unregister(handle); }
    Column(const Column&) = delete;
    Column& operator=(const Column&) = delete;

    // Whether it holds the means of a ramp. Leaves it cleared.
    bool take_means() {
        starpu_data_acquire(handle, STARPU_RW);
        bool right = true;
        for (unsigned i = width - 1; i < rows; ++i) {
            right = right && std::exchange(values[i], 0) == i - (width - 1) / 2.0;
        }
        starpu_data_release(handle);
        return right;
    }
};

// Microseconds for each job, in each turn.
struct Times {
    std::vector<double> submitted;
    std::vector<double> done;
};

template <class Submit> void take_turn(Times& times, const Submit& submit) {
    std::vector<Column> inputs(columns);
    std::vector<Column> means(columns);
    const auto start = std::chrono::steady_clock::now();
    const auto elapsed = [&] {
        const std::chrono::duration<double, std::micro> all =
            std::chrono::steady_clock::now() - start;
        return all.count() / jobs;
    };
    for (int i = 0; i < jobs; ++i) {
        if (submit(inputs[i % columns].handle, means[i % columns].handle) != 0) {
            throw std::runtime_error("a job was refused");
        }
    }
    times.submitted.push_back(elapsed());
    starpu_task_wait_for_all();
    times.done.push_back(elapsed());
    if (!std::all_of(means.begin(), means.end(), std::mem_fn(&Column::take_means))) {
        throw std::runtime_error("a mean is wrong");
    }
}

double median(std::vector<double> times) {
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
}

void print(const char* until, const std::vector<double>& ours, const std::vector<double>& theirs) {
    std::printf("| %s | %.1f | %.1f | %.2f |\n", until, median(ours), median(theirs),
                median(ours) / median(theirs));
}

} // namespace

int main() try {
    if (starpu_init(nullptr) != 0) {
        return 1;
    }
    starpu_codelet codelet{};
    codelet.nbuffers = 2;
    codelet.modes[0] = STARPU_R;
    codelet.modes[1] = STARPU_W;
    codelet.cpu_funcs[0] = rolling_mean;
    const windrow::Plan plan(windrow::Query::rolling("mean", width), {windrow::field<double>()});

    Times ours;
    Times theirs;
    for (int turn = 0; turn < turns; ++turn) {
        take_turn(ours, [&](starpu_data_handle_t input, starpu_data_handle_t means) {
            const windrow::Handles from(input);
            const windrow::Handles to(means);
            return windrow_submit(plan.get(), &from, &to, nullptr, nullptr);
        });
        take_turn(theirs, [&](starpu_data_handle_t input, starpu_data_handle_t means) {
            return starpu_task_insert(&codelet, STARPU_R, input, STARPU_W, means, 0);
        });
    }
    std::printf("| us a job, until it is | windrow_submit | starpu_task_insert | ratio |\n"
                "|---|---|---|---|\n");
    print("submitted", ours.submitted, theirs.submitted);
    print("done", ours.done, theirs.done);
    starpu_shutdown();
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
