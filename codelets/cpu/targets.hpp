// The instruction sets that kernels are compiled for. Include this before any Highway header.
#pragma once

// Operator states are structs of vectors, which rules out SVE and RVV. The x86 sets left out
// add nothing for 64-bit lanes, and each would cost compile time.
#ifndef WINDROW_SIMD_TARGETS
#define WINDROW_SIMD_TARGETS (HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_NEON | HWY_EMU128 | HWY_SCALAR)
#endif
#define HWY_DISABLED_TARGETS (~(WINDROW_SIMD_TARGETS))

// Those for which the operators with large states are compiled too. They take long to compile, and
// would gain little from two lanes.
#ifndef WINDROW_WIDE_TARGETS
#define WINDROW_WIDE_TARGETS (HWY_AVX3 | HWY_AVX2)
#endif

#include <hwy/cache_control.h> // for lanes.inl, which is included inside a namespace
