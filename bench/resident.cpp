// Times windrow_submit on data that lives on the GPU, from submission to completion, beside a peer:
// CUB for a reduction, and a device-to-device copy for windows. Every result is then compared with
// the CPU's, bit for bit.
//
//     bench/resident [GIB:TYPE:AGGREGATE[:w WIDTH | :e EVERY][:gaps][:abcd]]... 1:f64:mean:w1000
//
// With abcd it aggregates a*b/c+d, and the size is that of the four columns together.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <sstream>

#include <fmt/format.h>
#include <windrow/windrow.hpp>

#include "bench/peers.hpp"
#include "src/runtime/array.hpp"
#include "src/runtime/handle.hpp"
#include "src/runtime/runtime.hpp"

namespace windrow::bench {
namespace {

struct Case {
    std::string name;
    std::int64_t rows = 0;
    Type type = Type::f64;
    std::string aggregate;
    Query query{nullptr};
    bool gaps = false;
    int columns = 1;
};

Case parse(const std::string& name) {
    std::vector<std::string> parts;
    std::istringstream text(name);
    for (std::string part; std::getline(text, part, ':');) {
        parts.push_back(part);
    }
    Case made{name, 0, type_named(parts.at(1)).value(), parts.at(2)};
    made.rows =
        std::llround(std::stod(parts[0]) * 0x1p30 / static_cast<double>(size_of(made.type)));
    for (std::size_t i = 3; i < parts.size(); ++i) {
        const std::string size = parts[i].substr(1);
        if (parts[i] == "gaps") {
            made.gaps = true;
        } else if (parts[i] == "abcd") {
            made.columns = 4;
        } else if (parts[i][0] == 'w') {
            made.query =
                Query::rolling(nullptr, size == "all" ? WINDROW_EXPANDING : std::stoll(size));
        } else {
            made.query = Query::bucket(nullptr, std::stoll(size));
        }
    }
    return made;
}

Array random_rows(const Case& test) {
    Array array = Array::allocate(test.type, test.rows);
    ops::visit(test.type, [&]<class T>(T /*type*/) {
#pragma omp parallel for
        for (std::int64_t i = 0; i < test.rows; ++i) {
            std::uint64_t bits = (i + 1) * 0x9e3779b97f4a7c15;
            bits = (bits ^ (bits >> 31)) * 0xbf58476d1ce4e5b9;
            const double unit = static_cast<double>(bits >> 11) * 0x1p-53;
            array.as<T>()[i] = std::is_integral_v<T>          ? static_cast<T>(bits >> 34)
                               : test.gaps && bits % 100 == 0 ? std::numeric_limits<T>::quiet_NaN()
                                                              : static_cast<T>(unit);
        }
    });
    return array;
}

template <class Action> double median_seconds(const Action& action) {
    constexpr int warm_ups = 3;
    std::vector<double> times;
    for (int i = 0; i < warm_ups + 21; ++i) {
        const auto start = std::chrono::steady_clock::now();
        action();
        times.push_back(
            std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    std::sort(times.begin() + warm_ups, times.end());
    return times[(warm_ups + times.size()) / 2];
}

// The address of a handle's contents on the GPU, where this brings them.
void* on_gpu(const runtime::Handle& handle, starpu_data_access_mode mode) {
    const int node = static_cast<int>(
        starpu_worker_get_memory_node(starpu_worker_get_by_type(STARPU_CUDA_WORKER, 0)));
    starpu_data_acquire_on_node(handle.get(), node, mode);
    void* const address = starpu_data_handle_to_pointer(handle.get(), node);
    starpu_data_release_on_node(handle.get(), node);
    return address;
}

bool measure(const Case& test) {
    Query query = test.query;
    query.aggregates = test.aggregate.c_str();
    query.min_count = 1;
    query.expressions = test.columns > 1 ? "r=c1*c2/c3+c4" : nullptr;
    const windrow_field field{nullptr,
                              static_cast<windrow_type>(WINDROW_I32 + static_cast<int>(test.type))};
    const Plan plan(query, std::vector(test.columns, field));
    const std::int64_t length = test.rows / test.columns;
    const std::int64_t outputs = plan.result_rows(length);
    const std::size_t bytes = test.rows * size_of(test.type);
    const Array rows = random_rows(test);
    const Array expected = Array::allocate(Type::f64, outputs);
    const Array got = Array::allocate(Type::f64, outputs);
    const runtime::Handle input = runtime::host_vector(rows.values, test.rows, size_of(test.type));
    const runtime::Handle output = runtime::host_vector(got.values, outputs, sizeof(double));
    std::vector<runtime::Handle> columns;
    std::vector<starpu_data_handle_t> handles;
    for (int c = 0; c < test.columns; ++c) {
        columns.push_back(test.columns == 1 ? input
                                            : runtime::host_vector(rows.from(c * length).values,
                                                                   length, size_of(test.type)));
        handles.push_back(columns.back().get());
    }
    const auto run = [&](const runtime::Handle& to, windrow_device device) {
        Options options;
        options.device = device;
        plan.submit({handles.begin(), handles.end()}, {to.get()}, options).wait();
    };
    run(runtime::host_vector(expected.values, outputs, sizeof(double)), WINDROW_DEVICE_CPU);

    const void* const resident = on_gpu(input, STARPU_R);
    for (const runtime::Handle& column : columns) {
        on_gpu(column, STARPU_R);
    }
    const bool reduces = query.window == WINDROW_WHOLE;
    const runtime::Handle spare =
        runtime::temporary_vector(reduces ? 1 : test.rows, size_of(test.type));
    void* const copy = on_gpu(spare, STARPU_W);
    const auto copy_seconds = [&](bool by_kernel) {
        return median_seconds([&] { device_copy(resident, copy, bytes, by_kernel); });
    };
    const double peer = reduces ? median_seconds([&] { cub_sum(test.type, resident, test.rows); })
                                : std::min(copy_seconds(false), copy_seconds(true));
    const double ours = median_seconds([&] { run(output, WINDROW_DEVICE_AUTO); });

    starpu_data_acquire(output.get(), STARPU_R);
    const bool right =
        std::memcmp(got.values.get(), expected.values.get(), outputs * sizeof(double)) == 0;
    starpu_data_release(output.get());

    // Bandwidth counts each input and each result once.
    const double our_rate = static_cast<double>(bytes + outputs * sizeof(double)) / ours / 1e9;
    const double peer_rate = static_cast<double>(reduces ? bytes : 2 * bytes) / peer / 1e9;
    fmt::print("{:<28}{:>9.3f}{:>9.0f}  {:<6}{:>9.0f}{:>8.2f}  {}\n", test.name, ours * 1e3,
               our_rate, reduces ? "CUB" : "copy", peer_rate, our_rate / peer_rate,
               right ? "same" : "DIFFERENT");
    return right;
}

} // namespace
} // namespace windrow::bench

int main(int argc, char** argv) try {
    using namespace windrow;
    std::vector<std::string> names(argv + 1, argv + argc);
    if (names.empty()) {
        names = {
            "1:f64:sum",      "4:f64:sum",           "8:f64:sum",           "8:f32:sum",
            "8:u32:sum",      "1:f64:mean:w1000",    "4:f64:mean:w1000",    "4:f64:mean:w1000:gaps",
            "4:f64:mean:w16", "4:f64:mean:w1000000", "4:f64:max:w1000",     "4:f64:std:w1000",
            "4:f64:max:abcd", "1:f64:median:w1000",  "1:f64:median:w100000"};
    }
    const runtime::Runtime started(runtime::Device::all);
    std::array<char, 256> gpu{};
    starpu_worker_get_name(starpu_worker_get_by_type(STARPU_CUDA_WORKER, 0), gpu.data(),
                           gpu.size());
    fmt::print("{}\n{:<28}{:>9}{:>9}  {:<6}{:>9}{:>8}  {}\n", gpu.data(), "case", "ms", "GB/s",
               "peer", "GB/s", "ratio", "bits");
    bool right = true;
    for (const std::string& name : names) {
        right = bench::measure(bench::parse(name)) && right;
    }
    return right ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
