// A host program for tests: it owns StarPU, and has tasks and handles of its own.
#pragma once

#include <filesystem>
#include <future>
#include <numeric>

#include <gtest/gtest.h>
#include <starpu.h>
#include <windrow/windrow.hpp>

namespace windrow::guest {

constexpr std::size_t rows = 200'000;
using Handle = starpu_data_handle_t;

// A task of the host's, on a CPU worker.
inline void host_task(std::function<void(void**)> work, std::vector<starpu_data_descr> buffers = {},
                      unsigned context = 0) {
    static starpu_codelet codelet = [] {
        starpu_codelet made{};
        made.nbuffers = STARPU_VARIABLE_NBUFFERS;
        made.cpu_funcs[0] = [](void** data, void* function) {
            (*std::unique_ptr<decltype(work)>(static_cast<decltype(work)*>(function)))(data);
        };
        return made;
    }();
    ASSERT_EQ(starpu_task_insert(&codelet, STARPU_DATA_MODE_ARRAY, buffers.data(),
                                 static_cast<int>(buffers.size()), STARPU_CL_ARGS_NFREE,
                                 new auto(std::move(work)), sizeof work, STARPU_SCHED_CTX, context,
                                 0),
              0);
}

inline void insert(const Task& task, unsigned long long where = STARPU_CPU | STARPU_CUDA) {
    ASSERT_EQ(starpu_task_insert(task->codelet, STARPU_DATA_MODE_ARRAY, task->buffers,
                                 task->buffer_count, STARPU_CL_ARGS_NFREE, task->arguments,
                                 task->arguments_size, STARPU_EXECUTE_WHERE, where, 0),
              0);
}

inline double* doubles(void* buffer) {
    return reinterpret_cast<double*>(STARPU_VECTOR_GET_PTR(buffer)); // NOLINT
}

// Keeps a worker inside a host task until it is opened or destroyed.
class Gate {
public:
    explicit Gate(std::vector<starpu_data_descr> buffers = {}, unsigned context = 0) {
        std::promise<void> entered;
        auto future = entered.get_future();
        host_task(
            [inside = std::make_shared<std::promise<void>>(std::move(entered)),
             opened = opener_->get_future().share()](void** /*buffers*/) {
                inside->set_value();
                opened.wait();
            },
            std::move(buffers), context);
        future.wait();
    }
    void open() { opener_.reset(); }

private:
    std::optional<std::promise<void>> opener_{std::in_place};
};

class Guest : public testing::Test {
protected:
    static void SetUpTestSuite() {
        setenv("STARPU_SILENT", "1", 1);
        setenv("STARPU_MINIMUM_CLEAN_BUFFERS", "0", 1); // or an idle GPU copies data to the host
        setenv("STARPU_PERF_MODEL_DIR", (std::filesystem::current_path() / "tests/models").c_str(),
               1);
        starpu_conf conf{};
        starpu_conf_init(&conf);
        conf.ncpus = 3;
        const bool ours = conf.sched_policy_name != nullptr &&
                          conf.sched_policy_name == std::string_view("windrow");
        if (ours) {
            conf.sched_policy_name = nullptr;
            conf.sched_policy = windrow_sched_policy();
        }
        ASSERT_EQ(starpu_init(&conf), 0);
        ASSERT_EQ(starpu_sched_ctx_get_sched_policy(0)->pop_task ==
                      windrow_sched_policy()->pop_task,
                  ours);
    }
    static void TearDownTestSuite() {
        starpu_shutdown();
        unsetenv("STARPU_PERF_MODEL_DIR");
    }

    Guest() {
        std::iota(ramp.begin(), ramp.end(), 0);
        options.partition_rows = 8192;
    }
    void TearDown() override {
        std::for_each(handles_.begin(), handles_.end(), starpu_data_unregister);
    }

    // With no memory, the handle has no home.
    Handle vector(void* memory, std::size_t count = rows, std::size_t size = sizeof(double)) {
        starpu_vector_data_register(&handles_.emplace_back(),
                                    memory != nullptr ? STARPU_MAIN_RAM : -1,
                                    reinterpret_cast<std::uintptr_t>(memory), count, size);
        return handles_.back();
    }

    // Zeros that outlive the handles.
    template <class T> T* spare() {
        return static_cast<T*>(spares_.emplace_back(std::shared_ptr<T[]>(new T[rows]())).get());
    }

    // Whether `sums` holds the plan's results for the ramp.
    static bool is_right(const double* sums) {
        for (std::size_t i = 2; i < rows; ++i) {
            if (sums[i] != 3 * static_cast<double>(i - 1)) {
                return false;
            }
        }
        return true;
    }
    static bool is_right(Handle sums) {
        starpu_data_acquire(sums, STARPU_R);
        const bool right =
            is_right(static_cast<double*>(starpu_data_handle_to_pointer(sums, STARPU_MAIN_RAM)));
        starpu_data_release(sums);
        return right;
    }

    const Plan plan{Query::rolling("sum", 3), {field<double>()}};
    Options options;
    std::vector<double> ramp = std::vector<double>(rows);
    std::vector<double> sums = std::vector<double>(rows);

private:
    std::vector<Handle> handles_;
    std::vector<std::shared_ptr<void>> spares_;
};

} // namespace windrow::guest
