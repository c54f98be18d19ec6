// The aggregates that follow a series from value to value: prod, wma, ema, the decaying moments,
// integral and increase, and min_by. They have one lane, and most are only given listed windows.

// Spares an operator the empty states. `Op` has `one(row)`, and `joined(earlier, later)`.
template <class Op, class OwnState, Domain domain = Domain::real>
struct OnValues : OperatorBase<domain> {
    using State = OwnState;
    static constexpr bool slides = false; // true gives it the kernels of a plain column too

    WINDROW_INLINE State identity() const { return {}; }
    template <class AnyRow> WINDROW_INLINE State lift(const AnyRow& row) const {
        return row.present ? static_cast<const Op*>(this)->one(row) : State{};
    }
    WINDROW_INLINE State combine(const State& a, const State& b) const {
        return a.n == 0 ? b : b.n == 0 ? a : static_cast<const Op*>(this)->joined(a, b);
    }
};

// In rows or in ticks.
WINDROW_INLINE Real distance_between(Bits earlier, Bits later) {
    return static_cast<Real>(later - earlier);
}

struct ProductState {
    Real n;
    Real product;
};

struct Product : OnValues<Product, ProductState> {
    static constexpr Offer offers[] = {{"prod", Yields::real}};

    WINDROW_INLINE State one(const Row& row) const { return {1, as_real(row.value)}; }
    WINDROW_INLINE State joined(const State& a, const State& b) const {
        return {a.n + b.n, a.product * b.product};
    }
    WINDROW_INLINE Result finish(const State& state, int /*offer*/) const {
        return result(state.n > 0 ? state.product : 1.0, true);
    }
};

struct LinearState {
    Real n;
    Bits zero; // the row whose weight is 0
    Real sum;
    Real weighted;
    Real weights;

    WINDROW_INLINE LinearState from(Bits earlier) const {
        const Real shift = distance_between(earlier, zero);
        return {n, earlier, sum, weighted + shift * sum, weights + shift * n};
    }
};

struct LinearMean : OnValues<LinearMean, LinearState> {
    static constexpr Offer offers[] = {{"wma", Yields::real}};
    static constexpr bool weighs_by_position = true;

    WINDROW_INLINE State one(const Row& row) const {
        return {1, row.index, as_real(row.value), 0, 0};
    }
    WINDROW_INLINE State joined(const State& a, const State& b) const {
        const State later = b.from(a.zero);
        return {a.n + b.n, a.zero, a.sum + b.sum, a.weighted + later.weighted,
                a.weights + later.weights};
    }
    WINDROW_INLINE State in_window(const State& state, Span rows) const {
        return state.from(static_cast<Bits>(rows.lo - 1));
    }
    WINDROW_INLINE Result finish(const State& state, int /*offer*/) const {
        return result(state.weighted / state.weights, state.n > 0);
    }
};

// If the mean is y at the first value, it is `kept * y + added` at the last.
struct RecursiveState {
    Real n;
    Bits first;
    Bits last;
    Real first_value;
    Real kept;
    Real added;
};

// The weights of the mean so far, and of a value that comes some rows after the last.
struct Shares {
    Real stays;
    Real enters;

    WINDROW_SELDOM static Shares of(double rate, double alpha, Real distance) {
        const Real old = halved(distance * rate);
        return {old / (old + alpha), alpha / (old + alpha)};
    }
};

struct RecursiveMean : OnValues<RecursiveMean, RecursiveState> {
    static constexpr Offer offers[] = {{"ema", Yields::real, 0, Takes::span}};
    static constexpr bool slides = true;
    static constexpr bool weighs_by_position = true;

    WINDROW_INLINE State one(const Row& row) const {
        return {1, row.index, row.index, as_real(row.value), 1, 0};
    }
    WINDROW_INLINE State joined(const State& a, const State& b) const {
        const auto [stays, enters] =
            b.first - a.last == 1 ? Shares{weights[0], weights[1]}
                                  : Shares::of(rate, alpha, distance_between(a.last, b.first));
        const Real added = stays * a.added + enters * b.first_value;
        return {a.n + b.n,
                a.first,
                b.last,
                a.first_value,
                b.kept * (stays * a.kept),
                b.kept * added + b.added};
    }
    WINDROW_INLINE Result finish(const State& state, int /*offer*/) const {
        return result(state.kept * state.first_value + state.added, state.n > 0);
    }
};

// The weighted mean of one column, as an offset from its latest value, and the squares around it.
struct Spread {
    Real latest;
    Real offset;
    Real squares;

    WINDROW_INLINE static Spread of(Bits value) {
        return {as_real(value), as_real(value) - as_real(value), 0}; // inf: NaN
    }
    WINDROW_INLINE Real step_to(const Spread& later) const {
        return (later.latest - latest) + (later.offset - offset);
    }
};

struct DecayingState {
    Real n;
    Bits latest;
    Real weight;
    Real pairs; // the sum of the products of two different values' weights, in either order
    Spread y;
    Spread x;
    Real products;
};

// The weights are those of DecayingMean.
template <class Op> struct Decaying : OnValues<Op, DecayingState> {
    using State = DecayingState;
    static constexpr bool follows_time = true;

    WINDROW_INLINE State joined(const State& a, const State& b) const {
        const Real decay = halved(distance_between(a.latest, b.latest) * this->rate);
        const Real old = a.weight * decay;
        const Real weight = old + b.weight;
        const Real share = old / weight;
        const auto spread = [&](const Spread& earlier, const Spread& later) {
            const Real step = earlier.step_to(later);
            return Spread{later.latest, later.offset - step * share,
                          (earlier.squares * decay + later.squares) +
                              step * step * (share * b.weight)};
        };
        return {a.n + b.n,
                b.latest,
                weight,
                (a.pairs * decay * decay + b.pairs) + 2 * old * b.weight,
                spread(a.y, b.y),
                spread(a.x, b.x),
                (a.products * decay + b.products) +
                    a.y.step_to(b.y) * a.x.step_to(b.x) * (share * b.weight)};
    }
};

struct DecayingVariance : Decaying<DecayingVariance> {
    static constexpr Offer offers[] = {{"ewvar", Yields::real, 0, Takes::half_life},
                                       {"ewstd", Yields::real, 0, Takes::half_life}};

    WINDROW_INLINE State one(const Row& row) const {
        return {1, row.index, 1, 0, Spread::of(row.value), {}, 0};
    }
    WINDROW_INLINE Result finish(const State& state, int offer) const {
        const Real variance = state.y.squares * state.weight / state.pairs;
        return result(offer == 0 ? variance : square_root(variance), state.pairs > 0);
    }
};

struct DecayingCovariance : Decaying<DecayingCovariance> {
    static constexpr Offer offers[] = {{"ewcov", Yields::real, 0, Takes::column_and_half_life},
                                       {"ewcorr", Yields::real, 0, Takes::column_and_half_life}};
    static constexpr bool paired = true;

    WINDROW_INLINE State one(const Pair& row) const {
        return {1, row.index, 1, 0, Spread::of(row.value), Spread::of(row.partner), 0};
    }
    WINDROW_INLINE Result finish(const State& state, int offer) const {
        const Real corr =
            state.products / (square_root(state.x.squares) * square_root(state.y.squares));
        const Real bounded = corr > 1 ? 1 : corr < -1 ? -1 : corr;
        return result(offer == 0 ? state.products * state.weight / state.pairs : bounded,
                      state.pairs > 0);
    }
};

struct PathState {
    Real n;
    Bits start;
    Bits end;
    Real first;
    Real last;
    Real total;
};

// Adds up `Op::between(earlier, later, distance)` of all neighbouring values. The second offer
// divides that by their whole distance.
template <class Op> struct Path : OnValues<Op, PathState> {
    using State = PathState;
    static constexpr bool follows_time = true;

    WINDROW_INLINE State one(const Row& row) const {
        return {1, row.index, row.index, as_real(row.value), as_real(row.value), 0};
    }
    WINDROW_INLINE State joined(const State& a, const State& b) const {
        const Real link = Op::between(a.last, b.first, seconds(a.end, b.start));
        return {a.n + b.n, a.start, b.end, a.first, b.last, (a.total + link) + b.total};
    }
    WINDROW_INLINE Result finish(const State& state, int offer) const {
        const Real length = seconds(state.start, state.end);
        return offer == 0 ? result(state.total, state.n > 0)
                          : result(state.total / length, length > 0);
    }

private:
    WINDROW_INLINE Real seconds(Bits from, Bits to) const {
        return distance_between(from, to) / this->rate;
    }
};

struct Trapezoids : Path<Trapezoids> {
    static constexpr Offer offers[] = {{"integral", Yields::real, 0, Takes::seconds},
                                       {"twmean", Yields::real, 0, Takes::seconds}};

    WINDROW_INLINE static Real between(Real earlier, Real later, Real seconds) {
        return (earlier / 2 + later / 2) * seconds;
    }
};

struct Growth : Path<Growth> {
    static constexpr Offer offers[] = {{"increase", Yields::real, 0, Takes::seconds},
                                       {"rate", Yields::real, 0, Takes::seconds}};

    WINDROW_INLINE static Real between(Real earlier, Real later, Real /*seconds*/) {
        return later < earlier ? later : later - earlier;
    }
};

struct ExtremeByState {
    Real n;
    Real key;
    Bits value;
};

template <Domain domain> struct ExtremeBy : OnValues<ExtremeBy<domain>, ExtremeByState, domain> {
    using State = ExtremeByState;
    static constexpr Offer offers[] = {{"min_by", Yields::input, 0, Takes::column},
                                       {"max_by", Yields::input, 1, Takes::column}};
    static constexpr bool paired = true;

    WINDROW_INLINE State one(const Pair& row) const {
        return {1, this->mode == 0 ? as_real(row.partner) : -as_real(row.partner), row.value};
    }
    WINDROW_INLINE State joined(const State& a, const State& b) const {
        return b.key < a.key ? State{a.n + b.n, b.key, b.value} : State{a.n + b.n, a.key, a.value};
    }
    WINDROW_INLINE Result finish(const State& state, int /*offer*/) const {
        return result(state.value, state.n > 0);
    }
};
using RealByExtreme = ExtremeBy<Domain::real>;
using IntegerByExtreme = ExtremeBy<Domain::integer>;
