// What `bench reduce` compares: the ways to reduce, and the loads and operators that they take.
#pragma once

#include <array>
#include <cmath>
#include <initializer_list>
#include <string_view>
#include <type_traits>

#include "codelets/ops/basics.hpp"

namespace windrow::lab::bench {

enum class Way {
    serial,
    openmp,
    windrow_cores,
    thrust,
    cub,
    atomic,
    snapshot,
    shared_tree,
    shared_atomic,
    global_tree,
    global_tree_2,
    relaunch,
    two_pass,
    two_pass_warp,
    windrow_gpu,
};
inline const std::initializer_list<std::string_view> way_names{
    "serial",        "openmp",   "windrow-cores", "thrust",        "cub",
    "atomic",        "snapshot", "shared-tree",   "shared-atomic", "global-tree",
    "global-tree-2", "relaunch", "two-pass",      "two-pass-warp", "windrow-gpu"};

enum class Workload { sum_i32, sum_u32, sum_f32, max_abcd };
inline const std::initializer_list<std::string_view> workload_names{"sum-i32", "sum-u32", "sum-f32",
                                                                    "max-abcd"};

constexpr bool needs_gpu(Way way) { return way > Way::windrow_cores; }
constexpr bool applies(Way way, Workload workload) {
    return way != Way::snapshot || workload == Workload::max_abcd;
}

// A workload's columns, in the memory of whichever device reduces them.
struct Reduction {
    Workload workload;
    std::int64_t rows;
    std::array<const void*, 4> columns;
};

// Totals are 64 bits wide, like windrow's, so that every way solves the same problem.
template <class T> struct Add {
    using Total = T;
    static WINDROW_INLINE T identity() { return 0; }
    WINDROW_INLINE T operator()(T a, T b) const { return a + b; }
};

struct Greatest {
    using Total = double;
    static WINDROW_INLINE double identity() { return -HUGE_VAL; }
    WINDROW_INLINE double operator()(double a, double b) const { return a < b ? b : a; }
};

template <class T> struct LoadColumn {
    const T* values;
    WINDROW_INLINE T operator()(std::int64_t i) const { return values[i]; }
};

struct LoadAbcd {
    const float *a, *b, *c, *d;
    WINDROW_INLINE double operator()(std::int64_t i) const {
        return static_cast<double>(a[i]) * b[i] / c[i] + d[i];
    }
};

// Calls `visitor` with the reduction's load and its operator.
template <class Visitor> void visit_reduction(const Reduction& reduction, const Visitor& visitor) {
    const auto floats = [&](int i) { return static_cast<const float*>(reduction.columns[i]); };
    const void* const first = reduction.columns[0];
    switch (reduction.workload) {
    case Workload::sum_i32:
        return visitor(LoadColumn<std::int32_t>{static_cast<const std::int32_t*>(first)},
                       Add<std::int64_t>{});
    case Workload::sum_u32:
        return visitor(LoadColumn<std::uint32_t>{static_cast<const std::uint32_t*>(first)},
                       Add<std::uint64_t>{});
    case Workload::sum_f32:
        return visitor(LoadColumn<float>{floats(0)}, Add<double>{});
    case Workload::max_abcd:
        return visitor(LoadAbcd{floats(0), floats(1), floats(2), floats(3)}, Greatest{});
    }
}

} // namespace windrow::lab::bench
