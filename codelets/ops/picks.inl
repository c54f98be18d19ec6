// The aggregates that pick one row of the window: min, max, argmin, argmax, first and last.

// Maps values to signed keys so that the wanted extreme has the least key: mode 0 seeks the
// minimum and mode 1 the maximum. -0 orders below +0. The map is its own inverse but for `flip`.
template <Domain domain> struct Ordering : OperatorBase<domain> {

    WINDROW_INLINE static Bits no_key() { return bits(~sign_bit); }
    WINDROW_INLINE Bits key_of(const Row& row) const {
        return select(row.present, ordered(row.value) ^ flip(), no_key());
    }
    WINDROW_INLINE Bits value_of(Bits key) const { return ordered(key ^ flip()); }

private:
    WINDROW_INLINE Bits flip() const { return bits(this->mode == 0 ? this->bias : ~this->bias); }
    WINDROW_INLINE static Bits ordered(Bits value) {
        if constexpr (domain == Domain::real) {
            return value ^ shift_right<1>(spread_sign(value));
        } else {
            return value;
        }
    }
};

template <Domain domain> struct Extreme : Ordering<domain> {
    static constexpr Offer offers[] = {{"min", Yields::input, 0}, {"max", Yields::input, 1}};
    static constexpr bool ignores_count = true;
    static constexpr bool commutes = true;
    static constexpr bool keeps_extreme = true;

    struct State {
        Real n;
        Bits key;
    };

    WINDROW_INLINE State identity() const { return {real(0), this->no_key()}; }
    WINDROW_INLINE State lift(const Row& row) const { return {count_of(row), this->key_of(row)}; }
    WINDROW_INLINE State combine(const State& a, const State& b) const {
        return {a.n + b.n, least_signed(a.key, b.key)};
    }
    WINDROW_INLINE Result finish(const State& state, int /*offer*/) const {
        return result(this->value_of(state.key), any_values(state.n));
    }
};

// The first row that holds the extreme. Here -0 and +0 tie, as they do in NumPy and pandas.
template <Domain domain> struct ExtremeRow : Ordering<domain> {
    static constexpr Offer offers[] = {{"argmin", Yields::index, 0}, {"argmax", Yields::index, 1}};
    static constexpr bool names_rows = true;

    struct State {
        Real n;
        Bits key;
        Bits index;
    };

    WINDROW_INLINE State identity() const { return {real(0), this->no_key(), bits(0)}; }
    WINDROW_INLINE State lift(Row row) const {
        if constexpr (domain == Domain::real) {
            row.value = as_bits(as_real(row.value) + real(0));
        }
        return {count_of(row), this->key_of(row), row.index};
    }
    WINDROW_INLINE State combine(const State& a, const State& b) const {
        const Mask keep = both(any_values(a.n), opposite(less_signed(b.key, a.key)));
        return {a.n + b.n, select(keep, a.key, b.key), select(keep, a.index, b.index)};
    }
    WINDROW_INLINE Result finish(const State& state, int /*offer*/) const {
        return result(state.index, any_values(state.n));
    }
};

template <Domain domain> struct Ends : OperatorBase<domain> {
    static constexpr Offer offers[] = {{"first", Yields::input}, {"last", Yields::input}};

    struct State {
        Real n;
        Bits first;
        Bits last;
    };

    WINDROW_INLINE State identity() const { return {real(0), bits(0), bits(0)}; }
    WINDROW_INLINE State lift(const Row& row) const {
        return {count_of(row), row.value, row.value};
    }
    WINDROW_INLINE State combine(const State& a, const State& b) const {
        return {a.n + b.n, select(any_values(a.n), a.first, b.first),
                select(any_values(b.n), b.last, a.last)};
    }
    WINDROW_INLINE Result finish(const State& state, int offer) const {
        return result(offer == 0 ? state.first : state.last, any_values(state.n));
    }
};
