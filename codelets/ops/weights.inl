// wmean and ewma. Integers are read as doubles.

struct WeightedMean : OperatorBase<Domain::real> {
    static constexpr Offer offers[] = {{"wmean", Yields::real, 0, Takes::column}};
    static constexpr bool paired = true;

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
        const Real decay =
            decay_over(select(both(any_values(a.n), later), b.latest - a.latest, bits(0)));
        // An infinity never fades, but a decay of 0 would make it NaN.
        const Real sum = select(equal(a.sum - a.sum, real(0)), a.sum * decay, a.sum);
        return {a.n + b.n, select(later, b.latest, a.latest), sum + b.sum,
                a.weight * decay + b.weight};
    }
    WINDROW_INLINE Result finish(const State& state, int /*offer*/) const {
        return result(state.sum / state.weight, any_values(state.n));
    }

private:
    WINDROW_INLINE Real decay_over(Bits age) const {
        return every(less(age, bits(run_length + 1))) ? looked_up(this->weights, age)
                                                      : computed_decay(age, this->rate);
    }
    WINDROW_SELDOM static Real computed_decay(Bits age, double rate) {
        const Real length = signed_to_real(age);
        return halved(select(less(length, real(0)), length + real(0x1p64), length) * real(rate));
    }
};
