// One blocking call on tensors. That on plain arrays is the case of one series.
#pragma once

#include "src/api/plans.hpp"
#include "src/api/tensors/strided.hpp"

namespace windrow::api {

struct Tensor {
    Type type;
    std::int64_t rows;
    Strided values;
    Strided valid;
};

// Its arguments, checked.
struct TensorCall {
    const windrow_plan& plan;
    const Options& options;
    std::int64_t series;
    std::int64_t rows;
    std::vector<Tensor> inputs; // as the plan lists them
    Batch results;              // of the first series; those of the others follow

    Batch results_of(std::int64_t number) const;
};

void compute_tensors(const windrow_plan& plan, const windrow_tensor* inputs,
                     const windrow_layout& layout, const windrow_output* results,
                     std::int64_t* result_rows, const Options& options);

// These set `result_rows` as compute_into does.
void compute_on_host(const TensorCall& call, std::int64_t& result_rows);
void compute_on_gpu(const TensorCall& call, int gpu, void* stream, std::int64_t& result_rows);

} // namespace windrow::api
