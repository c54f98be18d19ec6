// A host program whose data is either in host memory or only on a GPU.
#pragma once

#include "tests/api/cases.hpp"
#include "tests/api/guest.hpp"

namespace windrow::guest {

class GuestOnDevice : public Guest, public testing::WithParamInterface<windrow_device> {
protected:
    void SetUp() override {
        if (on_gpu() && starpu_cuda_worker_get_count() == 0) {
            GTEST_SKIP() << "there is no GPU";
        }
        // For a GPU, the place of the data decides.
        options.device = on_gpu() ? WINDROW_DEVICE_AUTO : WINDROW_DEVICE_CPU;
    }

    static bool on_gpu() { return GetParam() == WINDROW_DEVICE_CUDA; }
    static int node() {
        return on_gpu() ? static_cast<int>(starpu_worker_get_memory_node(
                              starpu_worker_get_by_type(STARPU_CUDA_WORKER, 0)))
                        : STARPU_MAIN_RAM;
    }

    // Leaves the only valid copy on the test's device.
    static void place(Handle handle) {
        ASSERT_EQ(starpu_data_acquire_on_node(handle, node(), STARPU_RW), 0);
        starpu_data_release_on_node(handle, node());
    }

    // For a handle whose tasks are done. A GPU's test fails if it has been on the host.
    static void expect_in_place(Handle handle) {
        int on_host = 0;
        starpu_data_query_status(handle, STARPU_MAIN_RAM, nullptr, &on_host, nullptr);
        EXPECT_TRUE(!on_gpu() || on_host == 0);
    }

    // Registered for as long as it lives: one vector, or `series` lines that start `ld` apart.
    struct Registered {
        Handle values = nullptr;
        Handle valid = nullptr;

        Registered(cases::Cells& words, std::size_t first, std::size_t count) {
            starpu_vector_data_register(&values, STARPU_MAIN_RAM, address(words.values, first),
                                        count, 8);
            starpu_vector_data_register(&valid, STARPU_MAIN_RAM, address(words.valid, first), count,
                                        1);
        }
        Registered(cases::Cells& words, std::size_t count, std::size_t series, std::size_t ld) {
            starpu_matrix_data_register(&values, STARPU_MAIN_RAM, address(words.values, 0), ld,
                                        count, series, 8);
            starpu_matrix_data_register(&valid, STARPU_MAIN_RAM, address(words.valid, 0), ld, count,
                                        series, 1);
        }
        ~Registered() {
            starpu_data_unregister(values);
            starpu_data_unregister(valid);
        }
        Registered(const Registered&) = delete;
        Registered& operator=(const Registered&) = delete;

        Handles handles() const { return {values, &valid}; }
        Handles placed() const {
            place(values);
            place(valid);
            return handles();
        }

        template <class T> static std::uintptr_t address(std::vector<T>& all, std::size_t first) {
            return reinterpret_cast<std::uintptr_t>(all.data() + first);
        }
    };

    std::mt19937_64 random{std::random_device::result_type{14}}; // NOLINT(cert-msc*)
};

#define WINDROW_ON_CORES_AND_GPU(Suite)                                                \
    INSTANTIATE_TEST_SUITE_P(Guest, Suite,                                             \
                             testing::Values(WINDROW_DEVICE_CPU, WINDROW_DEVICE_CUDA), \
                             [](const auto& info) { return info.index == 0 ? "cores" : "gpu"; })

} // namespace windrow::guest
