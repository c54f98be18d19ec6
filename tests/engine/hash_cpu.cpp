#include "codelets/cpu/each_range.hpp"
#include "codelets/cpu/each_segment.hpp"
#include "codelets/cpu/targets.hpp"
#include "tests/engine/hash_operator.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tests/engine/hash_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace windrow::ops::HWY_NAMESPACE {

#include "codelets/cpu/lanes.inl"

#include "codelets/cpu/tiles.inl"
#include "tests/engine/hash_operator.inl"

Kernels hash_kernels(Domain domain) {
    return domain == Domain::real
               ? cpu_kernels<Hash<Domain::real>, scalar::Hash<Domain::real>>()
               : cpu_kernels<Hash<Domain::integer>, scalar::Hash<Domain::integer>>();
}

} // namespace windrow::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace windrow::ops {

HWY_EXPORT(hash_kernels);

Kernels hash_cpu_kernels(Domain domain) { return HWY_DYNAMIC_DISPATCH(hash_kernels)(domain); }

} // namespace windrow::ops
#endif
