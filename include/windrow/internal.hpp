// The kernels that operator.hpp instantiates. Do not include this: it may change in any release.
#pragma once

#ifdef __CUDACC__
// Generic code is instantiated with host-only types too, but never called on the device with them.
#pragma nv_diag_suppress 20011, 20014
#include "codelets/cuda/traversal.cuh"
#endif

#include "codelets/ops/custom.hpp"
#ifndef __CUDA_ARCH__
#include "codelets/cpu/one_lane.hpp"
#endif
