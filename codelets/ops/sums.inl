// count, sum and mean.

template <Domain domain> struct Count : OperatorBase<domain> {
    static constexpr Offer offers[] = {{"count", Yields::index}};
    static constexpr bool commutes = true;

    struct State {
        Real n;
    };

    WINDROW_INLINE State identity() const { return {real(0)}; }
    WINDROW_INLINE State lift(const Row& row) const { return {count_of(row)}; }
    WINDROW_INLINE State combine(const State& a, const State& b) const { return {a.n + b.n}; }
    WINDROW_INLINE Result finish(const State& state, int /*offer*/) const {
        return result(real_to_signed(state.n), always());
    }
};

// Offer 0 is the sum, which is +0 for no values, and offer 1 the mean.
template <bool steady = false> WINDROW_INLINE Result sum_or_mean(Real sum, Real n, int offer) {
    if (offer == 0) {
        return result(select(any_values(n), sum, real(0)), always());
    }
    return result(over<steady>(sum, n), any_values(n));
}

template <Domain domain> struct Sum : OperatorBase<domain> {
    static constexpr Offer offers[] = {{"sum", Yields::input}, {"mean", Yields::real}};
    static constexpr bool ignores_count = true;
    static constexpr bool divides_by_count = true;

    struct State {
        Real n;
        Real sum;
    };

    // Only -0 leaves every addend as it is: (-0) + (+0) is +0.
    WINDROW_INLINE State identity() const { return {real(0), real(-0.0)}; }
    WINDROW_INLINE State lift(const Row& row) const {
        return {count_of(row), select(row.present, as_real(row.value), real(-0.0))};
    }
    WINDROW_INLINE State combine(const State& a, const State& b) const {
        return {a.n + b.n, a.sum + b.sum};
    }
    template <bool steady> WINDROW_INLINE Result finish(const State& state, int offer) const {
        return sum_or_mean<steady>(state.sum, state.n, offer);
    }
};

// Integers add in 128 bits, so only a window's own total can overflow.
template <> struct Sum<Domain::integer> : OperatorBase<Domain::integer> {
    static constexpr Offer offers[] = {{"sum", Yields::input}, {"mean", Yields::real}};
    static constexpr bool ignores_count = true;
    static constexpr bool can_overflow = true;
    static constexpr bool adds_up = true;
    static constexpr bool commutes = true;

    struct State {
        Real n;
        Bits low;
        Bits high;
    };

    WINDROW_INLINE State identity() const { return {real(0), bits(0), bits(0)}; }
    WINDROW_INLINE State lift(const Row& row) const {
        const Bits low = select(row.present, row.value, bits(0));
        return {count_of(row), low, extension(low)};
    }
    WINDROW_INLINE State combine(const State& a, const State& b) const {
        const Bits low = a.low + b.low;
        return {a.n + b.n, low, a.high + b.high + select(less(low, a.low), bits(1), bits(0))};
    }
    WINDROW_INLINE Result finish(const State& state, int offer) const {
        if (offer == 0) {
            return {state.low, always(), opposite(equal(state.high, extension(state.low)))};
        }
        const Real high = signed_to_real(state.high - spread_sign(state.low));
        return sum_or_mean(high * real(0x1p64) + signed_to_real(state.low), state.n, offer);
    }

private:
    // The high word of a number that fits in the low one.
    WINDROW_INLINE Bits extension(Bits low) const { return spread_sign(low & bits(~bias)); }
};

// Keeps the rounding error of every addition (Knuth's two-sum) in a second double.
template <Domain domain> struct CompensatedSum : OperatorBase<domain> {
    static constexpr Offer offers[] = {{"sum", Yields::input}, {"mean", Yields::real}};
    static constexpr bool ignores_count = true;
    static constexpr bool precise = true;

    struct State {
        Real n;
        Real sum;
        Real error;
    };

    WINDROW_INLINE State identity() const { return {real(0), real(-0.0), real(0)}; }
    WINDROW_INLINE State lift(const Row& row) const {
        return {count_of(row), select(row.present, as_real(row.value), real(-0.0)), real(0)};
    }
    WINDROW_INLINE State combine(const State& a, const State& b) const {
        const Real sum = a.sum + b.sum;
        const Real from_b = sum - a.sum;
        const Real lost = (a.sum - (sum - from_b)) + (b.sum - from_b);
        return {a.n + b.n, sum, (a.error + b.error) + lost};
    }
    WINDROW_INLINE Result finish(const State& state, int offer) const {
        // An infinity makes the error NaN, and an error of +0 would turn a sum of -0 into +0.
        const Mask correct =
            both(equal(state.error, state.error), opposite(equal(state.error, real(0))));
        return sum_or_mean(select(correct, state.sum + state.error, state.sum), state.n, offer);
    }
};

// Integer sums are exact already.
template <Domain domain>
using PreciseSum = std::conditional_t<domain == Domain::real, CompensatedSum<domain>, Sum<domain>>;
