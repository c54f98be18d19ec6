// An operator that is neither commutative nor associative. Its result spells out the exact order
// and grouping of every combine, and where `settle` was applied.

template <Domain domain> struct Hash : OperatorBase<domain> {
    static constexpr Offer offers[] = {{"hash", Yields::index}};

    struct State {
        Real n;
        Bits hash;
    };

    WINDROW_INLINE State identity() const { return {real(0), bits(0)}; }
    WINDROW_INLINE State lift(const Row& row) const {
        return {count_of(row), select(row.present, row.value + row.index, bits(0))};
    }
    WINDROW_INLINE State combine(const State& a, const State& b) const {
        const Bits mixed = ((a.hash + a.hash + a.hash) ^ shift_right<29>(a.hash)) +
                           (b.hash ^ shift_right<7>(b.hash)) + bits(0x9e3779b97f4a7c15);
        return {a.n + b.n, select(both(any_values(a.n), any_values(b.n)), mixed, a.hash + b.hash)};
    }
    WINDROW_INLINE State settle(const State& state) const {
        return {state.n, select(any_values(state.n), state.hash + bits(12345), bits(0))};
    }
    WINDROW_INLINE Result finish(const State& state, int /*offer*/) const {
        return result(state.hash, always());
    }
};
