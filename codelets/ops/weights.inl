// wmean and ewma. Integers are read as doubles.

struct WeightedMean : OperatorBase<Domain::real> {
    static constexpr Offer offers[] = {{"wmean", Yields::real, 0, Takes::column}};
    static constexpr bool paired = true;
    static constexpr bool heavy = true;

    struct State {
        Real n;
        Real sum;
        Real weight;
    };

    WINDROW_INLINE State identity() const { return {real(0), real(-0.0), real(-0.0)}; }
    WINDROW_INLINE State lift(const Pair& row) const {
        const Real weight = as_real(row.partner);
        return {count_of(row), select(row.present, as_real(row.value) * weight, real(-0.0)),
                select(row.present, weight, real(-0.0))};
    }
    WINDROW_INLINE State combine(const State& a, const State& b) const {
        return {a.n + b.n, a.sum + b.sum, a.weight + b.weight};
    }
    WINDROW_INLINE Result finish(const State& state, int /*offer*/) const {
        return result(state.sum / state.weight, any_values(state.n));
    }
};

// Weights are relative to the latest value's. The quotient is then the same from any later moment,
// so rows that are missing at the end of a window change nothing.
struct DecayingMean : OperatorBase<Domain::real> {
    static constexpr Offer offers[] = {{"ewma", Yields::real, 0, Takes::half_life}};
    static constexpr bool follows_time = true;
    static constexpr bool heavy = true;

    struct State {
        Real n;
        Bits latest;
        Real sum;
        Real weight;
    };

    WINDROW_INLINE State identity() const { return {real(0), bits(0), real(-0.0), real(0)}; }
    WINDROW_INLINE State lift(const Row& row) const {
        return {count_of(row), row.index, select(row.present, as_real(row.value), real(-0.0)),
                count_of(row)};
    }
    WINDROW_INLINE State combine(const State& a, const State& b) const {
        const Mask later = any_values(b.n);
        const Real signed_age =
            signed_to_real(select(both(any_values(a.n), later), b.latest - a.latest, bits(0)));
        const Real age = select(less(signed_age, real(0)), signed_age + real(0x1p64), signed_age);
        const Real decay = halved(age * real(this->rate));
        // An infinity never fades, but a decay of 0 would make it NaN.
        const Real sum = select(equal(a.sum - a.sum, real(0)), a.sum * decay, a.sum);
        return {a.n + b.n, select(later, b.latest, a.latest), sum + b.sum,
                a.weight * decay + b.weight};
    }
    WINDROW_INLINE Result finish(const State& state, int /*offer*/) const {
        return result(state.sum / state.weight, any_values(state.n));
    }
};
