// What windrow is compared with on the cores. None of it uses StarPU or windrow's kernels.
#pragma once

#include "src/lab/bench/reductions.hpp"

namespace windrow::lab::bench {

// These three share their work among OpenMP's threads.
std::uint64_t sum_words(const std::uint64_t* words, std::int64_t count); // modulo 2^64
void copy_in_parallel(std::byte* to, const std::byte* from, std::int64_t bytes);
void fill_in_parallel(std::byte* to, std::byte value, std::int64_t bytes);

// Way::serial or Way::openmp. Writes 8 bytes to `total`.
void reduce_on_host(Way way, const Reduction& reduction, void* total);

} // namespace windrow::lab::bench
