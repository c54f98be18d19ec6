// Compiles every operator for every instruction set. Highway includes this file once for each.
#include "codelets/cpu/kernels.hpp"

#include "codelets/cpu/each_range.hpp"
#include "codelets/cpu/each_segment.hpp"
#include "codelets/cpu/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codelets/cpu/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace windrow::ops::HWY_NAMESPACE {

#include "codelets/cpu/lanes.inl"

#include "codelets/cpu/tiles.inl"
#include "codelets/ops/operators.inl"

// Only the commonest operators repay their compile time for every instruction set.
constexpr bool has_own_kernels(OperatorId id) {
    const int64_t target = HWY_TARGET;
    const bool has_avx2 = target == HWY_AVX3 && (HWY_TARGETS & HWY_AVX2) != 0;
    return target == HWY_STATIC_TARGET || (target != HWY_SSE4 && !has_avx2) ||
           id == OperatorId::Sum || id == OperatorId::Extreme || id == OperatorId::Variance;
}

template <Domain domain> Kernels kernels_in(OperatorId id) {
    switch (id) {
#define WINDROW_CASE(Op)                                          \
    case OperatorId::Op:                                          \
        if constexpr (has_own_kernels(OperatorId::Op)) {          \
            return cpu_kernels<Op<domain>, scalar::Op<domain>>(); \
        }                                                         \
        return narrower_kernels(id, domain, HWY_TARGET == HWY_AVX3);
        WINDROW_OPERATORS(WINDROW_CASE)
#undef WINDROW_CASE
#if HWY_TARGET & WINDROW_WIDE_TARGETS
#define WINDROW_CASE(Op) \
    case OperatorId::Op: \
        return cpu_kernels<Op, scalar::Op>();
        WINDROW_REAL_OPERATORS(WINDROW_CASE)
#undef WINDROW_CASE
#else
    default:
        return one_lane_kernels(id);
#endif
    }
    return {};
}

Kernels kernels_for(OperatorId id, Domain domain) {
    return domain == Domain::real ? kernels_in<Domain::real>(id) : kernels_in<Domain::integer>(id);
}

std::int64_t this_target() { return HWY_TARGET; }

} // namespace windrow::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace windrow::ops {
namespace {

std::string name_of(std::int64_t target) {
    std::string name = target == HWY_AVX3 ? "avx512" : hwy::TargetName(target);
    for (char& letter : name) {
        letter = static_cast<char>(std::tolower(letter));
    }
    return name;
}

// Asked once, before use_simd_target narrows what Highway reports.
const std::vector<std::int64_t>& usable_targets() {
    static const auto targets = hwy::SupportedAndGeneratedTargets();
    return targets;
}

} // namespace

HWY_EXPORT(kernels_for);
HWY_EXPORT(this_target);

Kernels narrower_kernels(OperatorId id, Domain domain, [[maybe_unused]] bool avx2) {
#if HWY_TARGETS & HWY_AVX2
    if (avx2) {
        return N_AVX2::kernels_for(id, domain);
    }
#endif
    return HWY_STATIC_DISPATCH(kernels_for)(id, domain);
}

Kernels builtin_cpu_kernels(OperatorId id, Domain domain) {
    return HWY_DYNAMIC_DISPATCH(kernels_for)(id, domain);
}

std::vector<std::string> simd_targets() {
    std::vector<std::string> names;
    for (const std::int64_t target : usable_targets()) {
        names.push_back(name_of(target));
    }
    return names;
}

std::string simd_target() { return name_of(HWY_DYNAMIC_DISPATCH(this_target)()); }

bool use_simd_target(const std::string& name) {
    for (const std::int64_t target : usable_targets()) {
        if (name_of(target) == name) {
            hwy::DisableTargets(target - 1); // better targets have lower bits
            return true;
        }
    }
    return false;
}

} // namespace windrow::ops
#endif
