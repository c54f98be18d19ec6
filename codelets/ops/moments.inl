// var and std, from sums of offsets to a pivot that lies among the values. No combine divides, and
// nothing is subtracted from a running total.

template <Domain domain> struct Pivot {
    Real value;

    WINDROW_INLINE static Pivot zero() { return {real(0)}; }
    WINDROW_INLINE static Pivot of(const Row& row, std::uint64_t /*bias*/) {
        return {select(row.present, as_real(row.value), real(0))};
    }
    WINDROW_INLINE static Pivot choose(Mask mask, const Pivot& yes, const Pivot& no) {
        return {select(mask, yes.value, no.value)};
    }
    WINDROW_INLINE Real minus(const Pivot& other) const { return value - other.value; }
    WINDROW_INLINE Pivot moved(Real distance) const { return {value + distance}; }
};

// A 64-bit integer as two whole doubles, so that close values subtract exactly.
template <> struct Pivot<Domain::integer> {
    Real high;
    Real low;

    WINDROW_INLINE static Pivot zero() { return {real(0), real(0)}; }
    WINDROW_INLINE static Pivot of(const Row& row, std::uint64_t bias) {
        const Bits value = select(row.present, row.value ^ bits(bias), bits(0));
        const Bits low = value & bits(0xffffffff);
        return {signed_to_real(value - low), signed_to_real(low)};
    }
    WINDROW_INLINE static Pivot choose(Mask mask, const Pivot& yes, const Pivot& no) {
        return {select(mask, yes.high, no.high), select(mask, yes.low, no.low)};
    }
    WINDROW_INLINE Real minus(const Pivot& other) const {
        return (high - other.high) + (low - other.low);
    }
    WINDROW_INLINE Pivot moved(Real distance) const {
        return {high, low + round_down(distance + real(0.5))};
    }
};

template <Domain domain> struct Variance : OperatorBase<domain> {
    using Centre = Pivot<domain>;
    static constexpr Offer offers[] = {{"var", Yields::real}, {"std", Yields::real}};
    static constexpr bool has_shortcuts = true;
    static constexpr bool divides_by_count = true;

    struct State {
        Real n;
        Centre pivot;
        Real offsets; // the sum of (value - pivot)
        Real squares; // the sum of their squares
    };

    WINDROW_INLINE State identity() const { return {real(0), Centre::zero(), real(0), real(0)}; }
    WINDROW_INLINE State lift(const Row& row) const {
        const Centre pivot = Centre::of(row, this->bias);
        const Real offset = domain == Domain::real ? pivot.minus(pivot) : real(0); // inf: NaN
        return {count_of(row), pivot, offset, real(0)};
    }

    // The side with fewer values moves to the other's pivot. Otherwise one outlier at a window's
    // start would become the pivot of all the rest, and cost a factor of their count in accuracy.
    WINDROW_INLINE State combine(const State& a, const State& b) const {
        const Mask a_moves = less(a.n, b.n);
        const Centre pivot = Centre::choose(a_moves, b.pivot, a.pivot);
        return joined(a, b, pivot, Centre::choose(a_moves, a.pivot, b.pivot).minus(pivot),
                      select(a_moves, a.n, b.n), select(a_moves, a.offsets, b.offsets));
    }
    WINDROW_INLINE State absorb(const State& large, const State& small) const {
        return joined(large, small, large.pivot, small.pivot.minus(large.pivot), small.n,
                      small.offsets);
    }
    WINDROW_INLINE State append(const State& state, const Row& row) const {
        const Centre own = Centre::of(row, this->bias);
        return with_one(state, row, Centre::choose(any_values(state.n), state.pivot, own), own);
    }
    // Of two values, the earlier is the pivot.
    WINDROW_INLINE State prepend(const Row& row, const State& state) const {
        const Centre own = Centre::of(row, this->bias);
        const Mask leads = both(row.present, less(state.n, real(2)));
        return with_one(state, row, Centre::choose(leads, own, state.pivot),
                        Centre::choose(equal(state.n, real(1)), state.pivot, own));
    }

    // Moves the pivot to the mean.
    WINDROW_INLINE State settle(const State& state) const {
        const Real to_mean = select(any_values(state.n), state.offsets / state.n, real(0));
        const Centre pivot = state.pivot.moved(to_mean);
        const Real distance = state.pivot.minus(pivot);
        const Real offsets = state.offsets + state.n * distance;
        return {state.n, pivot, offsets, state.squares + distance * (state.offsets + offsets)};
    }

    template <bool steady> WINDROW_INLINE Result finish(const State& state, int offer) const {
        const Real spread = state.squares - state.offsets * over<steady>(state.offsets, state.n);
        const Real degrees = state.n - real(this->ddof);
        const Real variance = over<steady>(select(less(spread, real(0)), real(0), spread), degrees);
        return result(offer == 0 ? variance : square_root(variance), any_values(degrees));
    }

private:
    // One side, with `count` values and these `offsets`, had its pivot `distance` from `pivot`.
    WINDROW_INLINE static State joined(const State& a, const State& b, const Centre& pivot,
                                       Real distance, Real count, Real offsets) {
        const Real shift = count * distance;
        return {a.n + b.n, pivot, (a.offsets + b.offsets) + shift,
                (a.squares + b.squares) + distance * ((offsets + offsets) + shift)};
    }
    WINDROW_INLINE static State with_one(const State& state, const Row& row, const Centre& pivot,
                                         const Centre& value) {
        const Real distance = select(row.present, value.minus(pivot), real(0));
        return {state.n + count_of(row), pivot, state.offsets + distance,
                state.squares + distance * distance};
    }
};
