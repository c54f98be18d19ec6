// Lets the threads of a block share the upper parts of their ranges.
#pragma once

#include "stage.cuh"

namespace windrow::ops::gpu {

// A Span within a tile. A GPU takes twice as long over 64-bit numbers.
struct Places {
    int lo;
    int hi;

    __device__ bool empty() const { return hi <= lo; }
    friend __device__ Places nodes_inside(Places places, int levels) {
        return {-(-places.lo >> run_bits * levels), places.hi >> run_bits * levels};
    }
};

// How far the ends of `span` lie beyond those of `first`, and the reverse.
__device__ inline Places places_of(Span span, Span first) {
    return {static_cast<int>(span.lo - first.lo), static_cast<int>(span.hi - first.hi)};
}
__device__ inline Span span_of(Places places, Span first) {
    return {first.lo + places.lo, first.hi + places.hi};
}

// The totals of some ranges of nodes, each computed once for the whole block. Neither end of them
// steps back, so the sum of their ends tells them apart.
template <class State, int threads> struct SharedTotals {
    static constexpr int entry_bytes = sizeof(State) + sizeof(std::uint64_t);

    State* totals;
    int size;

    __device__ int* starts() const { return reinterpret_cast<int*>(totals + size); }
    __device__ const State& at(Places nodes) const { return totals[nodes.lo + nodes.hi]; }
    __device__ void ask(Places nodes) const { starts()[nodes.lo + nodes.hi] = nodes.lo; }

    // The whole block calls these two.
    __device__ void clear() const {
        for (int i = static_cast<int>(threadIdx.x); i < size; i += threads) {
            starts()[i] = -1;
        }
    }
    template <class Visitor> __device__ void each_asked(const Visitor& visitor) const {
        for (int i = static_cast<int>(threadIdx.x); i < size; i += threads) {
            if (const int lo = starts()[i]; lo >= 0) {
                visitor(Places{lo, i - lo}, totals[i]);
            }
        }
    }
};

} // namespace windrow::ops::gpu
