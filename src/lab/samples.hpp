// Sample data that depends only on its description, on any machine.
#pragma once

#include "src/runtime/array.hpp"

namespace windrow::lab {

enum class Pattern { uniform, normal, walk, ones, ramp };

struct Sample {
    std::int64_t rows = 1000;
    std::int64_t columns = 1;
    Type type = Type::f64;
    Pattern pattern = Pattern::uniform;
    std::uint64_t seed = 1;
    double missing = 0; // a share; floats get NaN, and integers validity bytes
};

Batch make_rows(const Sample& sample, Span rows);

// On all cores. It does not need StarPU.
Batch make_all(const Sample& sample);
// The same, into columns like those that it would allocate.
void fill_all(const Sample& sample, const Batch& batch);

} // namespace windrow::lab
