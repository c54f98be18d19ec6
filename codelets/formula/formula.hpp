// The kernels that compute expressions.
#pragma once

#include "../ops/operators.hpp"
#include "program.hpp"

namespace windrow::ops {

void compute_on_cpu(const Formula& formula, Computed to);
void compute_on_cuda(const Formula& formula, Computed to, Device device);

// A built-in operator in the formula's domain, and where its nodes of the block level go.
struct FusedPass {
    OperatorId id{};
    Parameters parameters;
    void* nodes = nullptr;
};

constexpr int max_fused = 8;

struct FusedPasses {
    FusedPass passes[max_fused];
    int count = 0;
};

// Totals each block of the formula's rows, which are whole blocks, without storing them.
void total_blocks_on_cuda(const Formula& formula, const FusedPasses& passes, Device device);

} // namespace windrow::ops
