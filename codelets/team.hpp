// Shares one task's kernels among OpenMP threads, when a policy has given it several cores. The
// range tree makes the bits independent of how the work is cut.
#pragma once

#include "codelets/formula/program.hpp"

namespace windrow::codelets {

// An operator's CPU kernels, with the calls of ops::Kernels.
struct TeamKernels {
    const ops::Operator& op;
    int threads;

    void evaluate(const ops::Job& job, ops::Device device) const;
    void summarise(const ops::Job& job, ops::Summary summary, ops::Device device) const;
    void merge(const ops::Merge& parts, ops::Device device) const { op.cpu.merge(parts, device); }
    void segments(const ops::SegmentJob& job, ops::Device device) const;
};

void compute_in_team(int threads, const ops::Formula& formula, ops::Computed to);

} // namespace windrow::codelets
