// The vocabulary that operators, kernels and the engine share: element types and row spans.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#define WINDROW_INLINE __host__ __device__ __forceinline__
#else
#define WINDROW_INLINE inline __attribute__((always_inline))
#endif

// A CUDA thread keeps an array in registers only when every index is a constant.
#ifdef __CUDA_ARCH__
#define WINDROW_UNROLL _Pragma("unroll")
#define WINDROW_PRAGMA(words) _Pragma(#words)
#define WINDROW_UNROLL_BY(count) WINDROW_PRAGMA(unroll(count))
// For what seldom runs, and would crowd the rest out of a GPU's instruction cache.
#define WINDROW_SELDOM inline __host__ __device__ __noinline__
#else
#define WINDROW_UNROLL
#define WINDROW_UNROLL_BY(count)
#define WINDROW_SELDOM WINDROW_INLINE
#endif

// For loops over the words of a state, which a core too must keep in registers; and for those that
// would only take longer to compile if they were unrolled.
#if defined(__CUDA_ARCH__)
#define WINDROW_UNROLL_WORDS WINDROW_UNROLL
#define WINDROW_ROLLED _Pragma("unroll 1")
#elif defined(__CUDACC__)
#define WINDROW_UNROLL_WORDS
#define WINDROW_ROLLED
#else
#define WINDROW_UNROLL_WORDS _Pragma("GCC unroll 16")
#define WINDROW_ROLLED _Pragma("GCC unroll 1")
#endif

// X(name, C++ type) for every element type.
#define WINDROW_TYPES(X) \
    X(i32, std::int32_t) \
    X(u32, std::uint32_t) X(i64, std::int64_t) X(u64, std::uint64_t) X(f32, float) X(f64, double)

namespace windrow::ops {

enum class Type : std::int32_t {
#define WINDROW_ENUMERATOR(name, T) name,
    WINDROW_TYPES(WINDROW_ENUMERATOR)
#undef WINDROW_ENUMERATOR
};

// Calls `visitor` with a zero of the C++ type behind `type`.
#ifdef __CUDACC__
#pragma nv_exec_check_disable
#endif
template <class Visitor> WINDROW_INLINE auto visit(Type type, const Visitor& visitor) {
    switch (type) {
#define WINDROW_CASE(name, T) \
    case Type::name:          \
        return visitor(static_cast<T>(0));
        WINDROW_TYPES(WINDROW_CASE)
#undef WINDROW_CASE
    }
    __builtin_unreachable();
}

WINDROW_INLINE constexpr bool is_float(Type type) { return type == Type::f32 || type == Type::f64; }
WINDROW_INLINE constexpr bool is_unsigned(Type type) {
    return type == Type::u32 || type == Type::u64;
}
// The 64-bit type that rows become when they are loaded.
WINDROW_INLINE constexpr Type widened(Type type) {
    return is_float(type) ? Type::f64 : is_unsigned(type) ? Type::u64 : Type::i64;
}
WINDROW_INLINE constexpr std::size_t size_of(Type type) { return type == widened(type) ? 8 : 4; }

// What an operator computes on: doubles, where NaN is missing, or 64-bit integers.
enum class Domain : std::int32_t { real, integer };

template <class To, class From> WINDROW_INLINE To bit_cast(const From& from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    memcpy(static_cast<void*>(&to), &from, sizeof to);
    return to;
}

// The only NaN that windrow writes.
constexpr std::uint64_t nan_bits = 0x7ff8000000000000;
constexpr std::uint64_t sign_bit = 0x8000000000000000;

WINDROW_INLINE constexpr std::int64_t lesser(std::int64_t a, std::int64_t b) {
    return b < a ? b : a;
}
WINDROW_INLINE constexpr std::int64_t greater(std::int64_t a, std::int64_t b) {
    return a < b ? b : a;
}
// For a >= 0 and b > 0.
WINDROW_INLINE constexpr std::int64_t divide_up(std::int64_t a, std::int64_t b) {
    return (a + b - 1) / b;
}

// The half-open range [lo, hi) of rows, outputs or tree nodes.
struct Span {
    std::int64_t lo = 0;
    std::int64_t hi = 0;

    WINDROW_INLINE constexpr std::int64_t size() const { return hi - lo; }
    WINDROW_INLINE constexpr bool empty() const { return hi <= lo; }
    WINDROW_INLINE constexpr bool holds(std::int64_t i) const { return lo <= i && i < hi; }
    WINDROW_INLINE constexpr bool holds(Span other) const {
        return lo <= other.lo && other.hi <= hi;
    }
    WINDROW_INLINE constexpr Span overlap(Span other) const {
        return {greater(lo, other.lo), lesser(hi, other.hi)};
    }
};

// A node of tree level L stands for 16^L rows. Sixteen aligned nodes of a level are a run.
constexpr int run_bits = 4;
constexpr int run_length = 1 << run_bits;
constexpr int level_count = 16;
// Partitions are whole blocks, and a block is one node of this level.
constexpr int block_level = 3;
constexpr std::int64_t block_rows = 1 << (run_bits * block_level);
// More rows than any series has. Sums of a few such numbers still fit in 64 bits.
constexpr std::int64_t endless = std::int64_t{1} << 60;

// The nodes `levels` further up that lie wholly inside `span`. Shifts round down, also below zero.
WINDROW_INLINE constexpr Span nodes_inside(Span span, int levels) {
    const int bits = run_bits * levels;
    return {-(-span.lo >> bits), span.hi >> bits};
}

// The same, with a size that is never negative.
WINDROW_INLINE constexpr Span whole_nodes(Span span, int levels) {
    const Span nodes = nodes_inside(span, levels);
    return {nodes.lo, greater(nodes.lo, nodes.hi)};
}

} // namespace windrow::ops
