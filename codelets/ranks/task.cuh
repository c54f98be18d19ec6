// Either kind of job, as the CUDA kernels of order statistics see it.
#pragma once

#include "../cuda/each_segment.cuh"
#include "windows.hpp"

namespace windrow::ops::ranks {

constexpr int threads = 256;

struct KeyedRow {
    Key key;
    bool present;
};

struct Source {
    Rows rows;
    Coding coding;

    __device__ KeyedRow at(std::int64_t row) const {
        const scalar::Row found = coding.domain == Domain::real
                                      ? gpu::row_at<Domain::real>(rows, row)
                                      : gpu::row_at<Domain::integer>(rows, row);
        return {found.present ? coding.key(found.value) : missing_key, found.present};
    }
};

struct Task {
    Source source;
    SegmentJob job; // without segments, only its Work counts
    RowWindows regular;

    __device__ Window window(std::int64_t i) const {
        if (job.segments == nullptr) {
            return regular(i);
        }
        const auto first_output = [](const Segment& segment) { return segment.output; };
        return SegmentWindows(job, gpu::segment_at(job, i, first_output))(i);
    }
};

} // namespace windrow::ops::ranks
