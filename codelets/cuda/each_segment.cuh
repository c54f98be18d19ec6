// Evaluates the listed ranges of several series on the GPU: a thread to a node, then to an output.
#pragma once

#include "../ops/segments.hpp"
#include "stage.cuh"

namespace windrow::ops::gpu {

constexpr int segment_threads = 128;

// The last segment for which `start(segment)` is at most `place`, or the first.
template <class Start>
__device__ Segment segment_at(const SegmentJob& job, std::int64_t place, const Start& start) {
    Span among{0, job.shape.segments};
    while (among.size() > 1) {
        const std::int64_t middle = among.lo + among.size() / 2;
        (start(job.segments[middle]) <= place ? among.lo : among.hi) = middle;
    }
    return job.segments[among.lo];
}

template <class Op>
__global__ __launch_bounds__(segment_threads) void build_segments(
    const __grid_constant__ SegmentJob job, const __grid_constant__ NodeLayout layout,
    typename Op::State* const nodes, const int level) {
    const auto start = [&](const Segment& segment) {
        return places_before(segment.first, segment.holes_before, level);
    };
    const Segment segment = segment_at(job, grid_thread(), start);
    const auto op = configured<Op>(job.parameters);
    const SegmentTree<Op> tree{op, job, segment, layout, nodes};
    const std::int64_t i = grid_thread() - start(segment);
    if (i >= 0 && i < tree.stored_count(level)) {
        tree.build(level, i);
    }
}

template <class Op>
__global__
__launch_bounds__(segment_threads) void finish_segments(const __grid_constant__ SegmentJob job,
                                                        const __grid_constant__ NodeLayout layout,
                                                        typename Op::State* const nodes) {
    const std::int64_t i = grid_thread();
    if (i >= job.shape.outputs) {
        return;
    }
    const Segment segment =
        job.folded != nullptr
            ? job.segments[i]
            : segment_at(job, i, [](const Segment& candidate) { return candidate.output; });
    const auto op = configured<Op>(job.parameters);
    const SegmentTree<Op> tree{op, job, segment, layout, nodes};
    if (job.folded != nullptr) {
        tree.write_carry(job.ranges[i]);
    } else {
        const Span range = job.range(segment, i);
        tree.store(op.in_window(tree.total(range), range), i);
    }
}

template <class Op> void segments(const SegmentJob& job, Device device) {
    const NodeLayout layout(job.shape);
    auto* const nodes = static_cast<typename Op::State*>(device.scratch);
    for (int level = 1; level <= layout.top; ++level) {
        const std::int64_t places = layout.starts[level + 1] - layout.starts[level];
        launch(build_segments<Op>, divide_up(places, segment_threads), segment_threads, 0, device,
               job, layout, nodes, level);
    }
    launch(finish_segments<Op>, divide_up(job.shape.outputs, segment_threads), segment_threads, 0,
           device, job, layout, nodes);
}

template <class Op> std::size_t segments_scratch(const SegmentShape& shape) {
    return sizeof(typename Op::State) * NodeLayout(shape).size();
}

} // namespace windrow::ops::gpu
