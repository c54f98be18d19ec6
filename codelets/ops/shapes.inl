// skew, kurt, cov, corr and slope. Like the variance, they keep sums of offsets from a pivot that
// lies among the values. Integers are read as doubles.

// What the operators of this file share. Their State has `moved`, which gives the same values as
// offsets from another state's pivots, `plus`, which adds the sums of a state with the same pivots,
// and `mean`, a state whose pivots are the means.
struct AroundPivots : OperatorBase<Domain::real> {
    static constexpr bool heavy = true;

    // The side with fewer values moves, for the reason that Variance gives.
    template <class State> WINDROW_INLINE State combine(const State& a, const State& b) const {
        const Mask a_moves = less(a.n, b.n);
        const State staying = either(a_moves, b, a);
        return staying.plus(either(a_moves, a, b).moved(staying));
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

private:
    template <class State>
    WINDROW_INLINE static State either(Mask mask, const State& yes, const State& no) {
        constexpr int count = sizeof(State) / sizeof(Real);
        Real words[2][count];
        copy_words<sizeof yes>(words[0], &yes);
        copy_words<sizeof no>(words[1], &no);
        WINDROW_UNROLL_WORDS
        for (int w = 0; w < count; ++w) {
            words[0][w] = select(mask, words[0][w], words[1][w]);
        }
        State chosen;
        copy_words<sizeof chosen>(&chosen, words[0]);
        return chosen;
    }
};

struct Moments : AroundPivots {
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
    };

    WINDROW_INLINE State identity() const {
        return {real(0), real(0), real(0), real(0), real(0), real(0)};
    }
    WINDROW_INLINE State lift(const Row& row) const {
        const Real pivot = or_zero(row, row.value);
        return {count_of(row), pivot, pivot - pivot, real(0), real(0), real(0)}; // inf: NaN
    }

    WINDROW_INLINE Result finish(const State& state, int offer) const {
        const Real n = state.n;
        const State central = state.shifted(real(0) - state.first / n);
        // Both are undefined for a constant window.
        const Real variance =
            select(less(real(0), central.second), central.second / n, as_real(bits(nan_bits)));
        if (offer == 0) {
            const Real biased = central.third / n / variance / square_root(variance);
            const Real skew = biased * square_root(n * (n - real(1))) / (n - real(2));
            return result(skew + real(0), less(real(2), n));
        }
        const Real biased = central.fourth / n / variance / variance;
        const Real kurt = ((n + real(1)) * biased - real(3) * (n - real(1))) * (n - real(1)) /
                          ((n - real(2)) * (n - real(3)));
        return result(kurt, less(real(3), n));
    }
};

// y is the column, and x its partner.
struct Covariance : AroundPivots {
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
    };

    WINDROW_INLINE State identity() const {
        return {real(0), real(0), real(0), real(0), real(0), real(0), real(0), real(0)};
    }
    WINDROW_INLINE State lift(const Pair& row) const {
        const Real x = or_zero(row, row.partner);
        const Real y = or_zero(row, row.value);
        return {count_of(row), x, y, x - x, y - y, real(0), real(0), real(0)};
    }

    WINDROW_INLINE Result finish(const State& state, int offer) const {
        const Real n = state.n;
        const Real xy = state.xy - state.x * (state.y / n) + real(0);
        if (offer == 0) {
            return result(xy / (n - real(this->ddof)), less(real(this->ddof), n));
        }
        const Real xx = state.xx - state.x * (state.x / n);
        if (offer == 2) {
            return result(xy / xx, less(real(1), n));
        }
        // One root gives exactly 1 for a column and itself, but the product can leave the range.
        const Real yy = state.yy - state.y * (state.y / n);
        const Mask in_range = both(less(real(0x1p-1000), xx * yy), less(xx * yy, real(0x1p1000)));
        const Real corr =
            xy / select(in_range, square_root(xx * yy), square_root(xx) * square_root(yy));
        return result(
            select(less(real(1), corr), real(1), select(less(corr, real(-1)), real(-1), corr)),
            less(real(1), n));
    }
};
