// skew, kurt, cov, corr and slope. Like the variance, they keep sums of offsets from a pivot that
// lies among the values. Integers are read as doubles.

// What the operators of this file share. Their State has `moved`, which gives the same values as
// offsets from another state's pivots, `plus`, which adds the sums of a state with the same pivots,
// and `mean`, a state whose pivots are the means. For one more row it has `pivots_of`, which takes
// another state's pivots in some lanes, and `with_one`, which adds the offsets of another state's
// pivots.
template <class Op> struct AroundPivots : OperatorBase<Domain::real> {
    static constexpr bool has_shortcuts = true;
    static constexpr bool divides_by_count = true;

    // The side with fewer values moves, for the reason that Variance gives.
    template <class State> WINDROW_INLINE State combine(const State& a, const State& b) const {
        const Mask a_moves = less(a.n, b.n);
        const State staying = either(a_moves, b, a);
        return staying.plus(either(a_moves, a, b).moved(staying));
    }
    template <class State>
    WINDROW_INLINE State absorb(const State& large, const State& small) const {
        return large.plus(small.moved(large));
    }
    template <class State, class AnyRow>
    WINDROW_INLINE State append(const State& state, const AnyRow& row) const {
        const State own = Op::pivots_at(row);
        return state.pivots_of(own, both(row.present, equal(state.n, real(0))))
            .with_one(own, row.present);
    }
    // Of two values, the earlier is the pivot.
    template <class State, class AnyRow>
    WINDROW_INLINE State prepend(const AnyRow& row, const State& state) const {
        const State own = Op::pivots_at(row);
        return state.pivots_of(own, both(row.present, less(state.n, real(2))))
            .with_one(own.pivots_of(state, equal(state.n, real(1))), row.present);
    }
    template <class State> WINDROW_INLINE State settle(const State& state) const {
        return state.moved(state.mean());
    }

protected:
    WINDROW_INLINE static Real or_zero(const Row& row, Bits value) {
        return select(row.present, as_real(value), real(0));
    }
    WINDROW_INLINE static Real mean_of(Real pivot, Real offsets, Real n) {
        return pivot + select(any_values(n), offsets / n, real(0));
    }
};

struct Moments : AroundPivots<Moments> {
    static constexpr Offer offers[] = {{"skew", Yields::real}, {"kurt", Yields::real}};

    struct State {
        Real n;
        Real pivot;
        Real first; // the sums of (value - pivot) to these powers
        Real second;
        Real third;
        Real fourth;

        // Adds `by` to every offset. The binomial coefficients build up as in Pascal's triangle.
        WINDROW_INLINE State shifted(Real by) const {
            Real sums[] = {n, first, second, third, fourth};
            WINDROW_UNROLL_WORDS
            for (int done = 0; done < 4; ++done) {
                WINDROW_UNROLL_WORDS
                for (int power = 4; power > done; --power) {
                    sums[power] = sums[power] + by * sums[power - 1];
                }
            }
            return {n, pivot, sums[1], sums[2], sums[3], sums[4]};
        }
        WINDROW_INLINE State moved(const State& to) const {
            State state = shifted(pivot - to.pivot);
            state.pivot = to.pivot;
            return state;
        }
        WINDROW_INLINE State plus(const State& other) const {
            return {n + other.n,         pivot,
                    first + other.first, second + other.second,
                    third + other.third, fourth + other.fourth};
        }
        WINDROW_INLINE State mean() const {
            State state = *this;
            state.pivot = mean_of(pivot, first, n);
            return state;
        }
        WINDROW_INLINE State pivots_of(const State& other, Mask where) const {
            return {n, select(where, other.pivot, pivot), first, second, third, fourth};
        }
        WINDROW_INLINE State with_one(const State& one, Mask present) const {
            const Real offset = select(present, one.pivot - pivot, real(0));
            const Real square = offset * offset;
            return plus({select(present, real(1), real(0)), pivot, offset, square, offset * square,
                         offset * (offset * square)});
        }
    };

    WINDROW_INLINE State identity() const {
        return {real(0), real(0), real(0), real(0), real(0), real(0)};
    }
    WINDROW_INLINE static State pivots_at(const Row& row) {
        return {real(0), as_real(row.value), real(0), real(0), real(0), real(0)};
    }
    WINDROW_INLINE State lift(const Row& row) const {
        const Real pivot = or_zero(row, row.value);
        return {count_of(row), pivot, pivot - pivot, real(0), real(0), real(0)}; // inf: NaN
    }

    template <bool steady> WINDROW_INLINE Result finish(const State& state, int offer) const {
        const Real n = state.n;
        const State central = state.shifted(real(0) - over<steady>(state.first, n));
        // Both are undefined for a constant window.
        const Real variance = select(less(real(0), central.second), over<steady>(central.second, n),
                                     as_real(bits(nan_bits)));
        if (offer == 0) {
            const Real biased = over<steady>(central.third, n) / variance / square_root(variance);
            const Real skew = over<steady>(biased * square_root(n * (n - real(1))), n - real(2));
            return result(skew + real(0), less(real(2), n));
        }
        const Real biased = over<steady>(central.fourth, n) / variance / variance;
        const Real kurt = ((n + real(1)) * biased - real(3) * (n - real(1))) * (n - real(1)) /
                          ((n - real(2)) * (n - real(3)));
        return result(kurt, less(real(3), n));
    }
};

// y is the column, and x its partner.
struct Covariance : AroundPivots<Covariance> {
    static constexpr Offer offers[] = {{"cov", Yields::real, 0, Takes::column},
                                       {"corr", Yields::real, 0, Takes::column},
                                       {"slope", Yields::real, 0, Takes::column}};
    static constexpr bool paired = true;

    struct State {
        Real n;
        Real x_pivot;
        Real y_pivot;
        Real x; // the sums of the offsets, and of their products
        Real y;
        Real xx;
        Real yy;
        Real xy;

        WINDROW_INLINE State moved(const State& to) const {
            const Real dx = x_pivot - to.x_pivot;
            const Real dy = y_pivot - to.y_pivot;
            const Real new_x = x + n * dx;
            const Real new_y = y + n * dy;
            return {n,
                    to.x_pivot,
                    to.y_pivot,
                    new_x,
                    new_y,
                    xx + (dx * x + dx * new_x),
                    yy + (dy * y + dy * new_y),
                    xy + (dy * x + dx * new_y)};
        }
        WINDROW_INLINE State plus(const State& other) const {
            return {n + other.n, x_pivot,       y_pivot,       x + other.x,
                    y + other.y, xx + other.xx, yy + other.yy, xy + other.xy};
        }
        WINDROW_INLINE State mean() const {
            State state = *this;
            state.x_pivot = mean_of(x_pivot, x, n);
            state.y_pivot = mean_of(y_pivot, y, n);
            return state;
        }
        WINDROW_INLINE State pivots_of(const State& other, Mask where) const {
            return {n,
                    select(where, other.x_pivot, x_pivot),
                    select(where, other.y_pivot, y_pivot),
                    x,
                    y,
                    xx,
                    yy,
                    xy};
        }
        WINDROW_INLINE State with_one(const State& one, Mask present) const {
            const Real dx = select(present, one.x_pivot - x_pivot, real(0));
            const Real dy = select(present, one.y_pivot - y_pivot, real(0));
            return plus({select(present, real(1), real(0)), x_pivot, y_pivot, dx, dy, dx * dx,
                         dy * dy, dx * dy});
        }
    };

    WINDROW_INLINE State identity() const {
        return {real(0), real(0), real(0), real(0), real(0), real(0), real(0), real(0)};
    }
    WINDROW_INLINE static State pivots_at(const Pair& row) {
        return {
            real(0), as_real(row.partner), as_real(row.value), real(0), real(0), real(0), real(0),
            real(0)};
    }
    WINDROW_INLINE State lift(const Pair& row) const {
        const Real x = or_zero(row, row.partner);
        const Real y = or_zero(row, row.value);
        return {count_of(row), x, y, x - x, y - y, real(0), real(0), real(0)};
    }

    template <bool steady> WINDROW_INLINE Result finish(const State& state, int offer) const {
        const Real n = state.n;
        // The last terms are +0, or NaN after an infinity.
        const Real xy = state.xy - state.x * over<steady>(state.y, n) +
                        ((state.x - state.x) + (state.y - state.y));
        if (offer == 0) {
            return result(over<steady>(xy, n - real(this->ddof)), less(real(this->ddof), n));
        }
        const Real xx = state.xx - state.x * over<steady>(state.x, n);
        if (offer == 2) {
            return result(xy / xx, less(real(1), n));
        }
        // One root gives exactly 1 for a column and itself, but the product can leave the range.
        const Real yy = state.yy - state.y * over<steady>(state.y, n);
        const Mask in_range = both(less(real(0x1p-1000), xx * yy), less(xx * yy, real(0x1p1000)));
        const Real root = square_root(xx * yy);
        const Real corr =
            xy /
            (every(in_range) ? root : select(in_range, root, square_root(xx) * square_root(yy)));
        return result(
            select(less(real(1), corr), real(1), select(less(corr, real(-1)), real(-1), corr)),
            less(real(1), n));
    }
};
