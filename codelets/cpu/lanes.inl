// The names of ops/scalar.hpp on Highway vectors, for one instruction set. Every function gives
// each lane the bits that its scalar twin would.

namespace hn = hwy::HWY_NAMESPACE;

using RealTag = hn::CappedTag<double, run_length>;
using BitsTag = hn::RebindToUnsigned<RealTag>;
using SignedTag = hn::RebindToSigned<RealTag>;
using Real = hn::Vec<RealTag>;
using Bits = hn::Vec<BitsTag>;
using Mask = decltype(hn::FirstN(RealTag(), 0));

constexpr int lanes = static_cast<int>(hn::MaxLanes(RealTag()));

WINDROW_INLINE hn::Vec<SignedTag> as_signed(Bits value) { return hn::BitCast(SignedTag(), value); }
template <class AnyMask> WINDROW_INLINE Mask as_mask(AnyMask mask) {
    return hn::RebindMask(RealTag(), mask);
}

WINDROW_INLINE Real real(double value) { return hn::Set(RealTag(), value); }
WINDROW_INLINE Bits bits(std::uint64_t value) { return hn::Set(BitsTag(), value); }
WINDROW_INLINE Real as_real(Bits value) { return hn::BitCast(RealTag(), value); }
WINDROW_INLINE Bits as_bits(Real value) { return hn::BitCast(BitsTag(), value); }
WINDROW_INLINE Real signed_to_real(Bits value) {
    return hn::ConvertTo(RealTag(), as_signed(value));
}
WINDROW_INLINE Bits real_to_signed(Real value) {
    return hn::BitCast(BitsTag(), hn::ConvertTo(SignedTag(), value));
}
WINDROW_INLINE Bits spread_sign(Bits value) {
    return hn::BitCast(BitsTag(), hn::BroadcastSignBit(as_signed(value)));
}
template <int count> WINDROW_INLINE Bits shift_right(Bits value) {
    return hn::ShiftRight<count>(value);
}
template <int count> WINDROW_INLINE Bits shift_left(Bits value) {
    return hn::ShiftLeft<count>(value);
}
WINDROW_INLINE Real square_root(Real value) { return hn::Sqrt(value); }
WINDROW_INLINE Real magnitude(Real value) { return hn::Abs(value); }
constexpr bool has_fused_products = HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3;
WINDROW_INLINE Real fused(Real a, Real b, Real c) { return hn::MulAdd(a, b, c); }
WINDROW_INLINE Real looked_up(const double* table, Bits index) {
    return hn::GatherIndex(RealTag(), table, as_signed(index));
}
WINDROW_INLINE Real round_down(Real value) { return hn::Floor(value); }

WINDROW_INLINE Mask always() { return hn::FirstN(RealTag(), lanes); }
WINDROW_INLINE Mask never() { return hn::Lt(real(0), real(0)); }
WINDROW_INLINE Mask both(Mask a, Mask b) { return hn::And(a, b); }
WINDROW_INLINE bool every(Mask mask) { return hn::AllTrue(RealTag(), mask); }
WINDROW_INLINE Mask opposite(Mask a) { return hn::Not(a); }
WINDROW_INLINE Mask equal(Real a, Real b) { return hn::Eq(a, b); }
WINDROW_INLINE Mask equal(Bits a, Bits b) { return as_mask(hn::Eq(a, b)); }
WINDROW_INLINE Mask less(Real a, Real b) { return hn::Lt(a, b); }
WINDROW_INLINE Mask at_least(Real a, Real b) { return hn::Ge(a, b); }
WINDROW_INLINE Mask less(Bits a, Bits b) { return as_mask(hn::Lt(a, b)); }
WINDROW_INLINE Mask less_signed(Bits a, Bits b) {
    return as_mask(hn::Lt(as_signed(a), as_signed(b)));
}
WINDROW_INLINE Bits least_signed(Bits a, Bits b) {
    return hn::BitCast(BitsTag(), hn::Min(as_signed(a), as_signed(b)));
}
WINDROW_INLINE Mask has_bit(Bits value, int bit) {
    return as_mask(hn::TestBit(value, bits(std::uint64_t{1} << bit)));
}
WINDROW_INLINE Real select(Mask mask, Real yes, Real no) { return hn::IfThenElse(mask, yes, no); }
WINDROW_INLINE Bits select(Mask mask, Bits yes, Bits no) {
    return hn::IfThenElse(hn::RebindMask(BitsTag(), mask), yes, no);
}

WINDROW_INLINE Bits load(const std::uint64_t* from) { return hn::LoadU(BitsTag(), from); }
WINDROW_INLINE void store(Bits value, std::uint64_t* to) { hn::StoreU(value, BitsTag(), to); }

template <std::size_t bytes> WINDROW_INLINE void copy_words(void* to, const void* from) {
    WINDROW_UNROLL_WORDS
    for (std::size_t at = 0; at < bytes / sizeof(std::uint64_t); at += lanes) {
        store(load(static_cast<const std::uint64_t*>(from) + at),
              static_cast<std::uint64_t*>(to) + at);
    }
}

// What tiles.inl needs beyond that.

// 0, 16, 32, ...: how far each lane's run starts after the first lane's.
WINDROW_INLINE Bits lane_starts() { return hn::ShiftLeft<run_bits>(hn::Iota(BitsTag(), 0)); }

WINDROW_INLINE Bits count_bits(Bits value) { return hn::PopulationCount(value); }

// For a number below 2^52. Few instruction sets can convert in one step.
WINDROW_INLINE Real small_to_real(Bits value) {
    return as_real(value | as_bits(real(0x1p52))) - real(0x1p52);
}

// An aligned store that goes past the caches. Other cores may see it only after flush_stores().
WINDROW_INLINE void store_past_caches(Bits value, std::uint64_t* to) {
    hn::Stream(value, BitsTag(), to);
}
WINDROW_INLINE void flush_stores() { hwy::FlushStream(); }

// Transposes a square of words, whose row i is at `row(i)`. Separating even from odd words
// log2(lanes) times does it. Loading half rows saves the first time, and splits fewer cache lines.
template <class RowAt>
WINDROW_INLINE void load_transposed(const RowAt& row, Bits (&columns)[lanes]) {
#if HWY_TARGET == HWY_SCALAR
    columns[0] = load(row(0));
#else
    constexpr int half = lanes / 2;
    const hn::Half<BitsTag> half_tag;
    // Four lanes interleave faster than they separate. That wants rows 0 and 2 side by side.
    constexpr int step = lanes == 4 ? 1 : 2;
    HWY_UNROLL(2)
    for (int side = 0; side < lanes; side += half) {
        Bits* const part = columns + side;
        HWY_UNROLL(4)
        for (int i = 0; i < half; ++i) {
            part[i] = hn::Combine(BitsTag(), hn::LoadU(half_tag, row(step * i + 3 - step) + side),
                                  hn::LoadU(half_tag, row(step * i) + side));
        }
        HWY_UNROLL(2)
        for (int round = 1; round < half; round *= 2) {
            Bits next[half];
            HWY_UNROLL(2)
            for (int i = 0; i < half / 2; ++i) {
                const Bits a = part[2 * i];
                const Bits b = part[2 * i + 1];
                next[i] = lanes == 4 ? hn::InterleaveLower(BitsTag(), a, b)
                                     : hn::ConcatEven(BitsTag(), b, a);
                next[i + half / 2] = lanes == 4 ? hn::InterleaveUpper(BitsTag(), a, b)
                                                : hn::ConcatOdd(BitsTag(), b, a);
            }
            HWY_UNROLL(4)
            for (int i = 0; i < half; ++i) {
                part[i] = next[i];
            }
        }
    }
#endif
}

#include "../ops/contract.inl"
#include "../ops/run.inl"
