// Listed windows that advance by one row for a long stretch are those of a plain column, and take
// its SIMD kernel. The range tree gives them the same bits either way.
#pragma once

#include "codelets/ops/job.hpp"

namespace windrow::codelets {

// Does what `op.cpu.segments` does.
void segments_by_stretches(const ops::Operator& op, const ops::SegmentJob& job);

// The part of a job that is of some of its segments.
ops::SegmentJob with_segments(ops::SegmentJob job, ops::Span segments);

} // namespace windrow::codelets
