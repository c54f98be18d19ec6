// What an operator is. Like every .inl file, this is included once per lane type, inside a
// namespace that defines Real, Bits, Mask and their functions (scalar.hpp, cpu/lanes.inl).
//
//     template <Domain domain> struct Example : OperatorBase<domain> {
//         static constexpr Offer offers[] = {...};
//         struct State { Real n; ... };       // lanes only; n, the first, counts the values
//         State identity() const;
//         State lift(Row) const;              // the identity for a missing row
//         State combine(State earlier, State later) const;
//         Result finish(State, int offer) const;
//     };
//
// Combining with the identity, on either side, must not change a bit of any result: kernels pad
// with it freely.

struct Row {
    Bits value; // a double's bits in the real domain
    Bits index; // position in the series
    Mask present;
};

// What an operator that is `paired` lifts. It is present only if both values are.
struct Pair : Row {
    Bits partner; // a double's bits
};

WINDROW_INLINE Pair paired_with(const Row& row, Bits partner) {
    const Mask present = both(row.present, equal(as_real(partner), as_real(partner)));
    return {{row.value, row.index, present}, partner};
}

struct Result {
    Bits value;
    Mask defined;
    Mask overflow;
};

WINDROW_INLINE Result result(Bits value, Mask defined) { return {value, defined, never()}; }
WINDROW_INLINE Result result(Real value, Mask defined) { return result(as_bits(value), defined); }

WINDROW_INLINE Real count_of(const Row& row) { return select(row.present, real(1), real(0)); }
WINDROW_INLINE Mask any_values(Real n) { return less(real(0), n); }

template <class State> WINDROW_INLINE State either(Mask mask, const State& yes, const State& no) {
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

WINDROW_SELDOM Real divided(Real value, Real count) { return value / count; }

// `value / count`, for a whole count below 2^48. Where that is `steady` from call to call, its
// reciprocal is computed once. One correction then gives the rounded quotient, unless that is
// subnormal: no other lies close enough to the middle between two doubles for the correction's own
// error to matter.
template <bool steady> WINDROW_INLINE Real over(Real value, Real count) {
    if constexpr (steady && has_fused_products) {
        const Real reciprocal = real(1) / count;
        const Real guess = value * reciprocal;
        const Real quotient = fused(fused(guess, real(0) - count, value), reciprocal, guess);
        if (__builtin_expect(every(at_least(magnitude(quotient), real(0x1p-1000))), 1)) {
            return quotient;
        }
        return divided(value, count);
    }
    return value / count;
}

template <Domain operator_domain> struct OperatorBase : Parameters {
    static constexpr Domain domain = operator_domain;
    static constexpr bool can_overflow = false;
    static constexpr bool precise = false; // chosen under --precise
    // True if `combine` only adds up `n`. Rows without gaps can then be combined without it.
    static constexpr bool ignores_count = false;
    // True if a row's index must be its place in the input, rather than in its key's series.
    static constexpr bool names_rows = false;
    // True if a row's index is its time instead, in a job that has times.
    static constexpr bool follows_time = false;
    // True if a row's index is its position, and enters the results.
    static constexpr bool weighs_by_position = false;
    // True if no bit of a total depends on the order of its rows, or on their indices.
    static constexpr bool commutes = false;
    // But for the count, the total of some rows is that of their least and their greatest.
    static constexpr bool keeps_extreme = false;
    // True if one row with the exact sum of some integers has their state, but for the count.
    static constexpr bool adds_up = false;
    static constexpr bool paired = false;
    // True if `finish` is a template, which passes its `bool steady` on to `over`.
    static constexpr bool divides_by_count = false;
    // True if it has cheaper forms of three combines, which must lead to the same results:
    //     State append(State, Row)             combine(state, lift(row))
    //     State prepend(Row, State)            combine(lift(row), state)
    //     State absorb(State large, State)     either combine, where `large` has more values
    static constexpr bool has_shortcuts = false;

    // Applied to nodes and totals from level 2 up. A state may change its form here, at a cost
    // that would be too high for every combine.
    template <class State> WINDROW_INLINE State settle(const State& state) const { return state; }
    // Applied to the total of a listed window, for an operator that must know where that begins.
    template <class State>
    WINDROW_INLINE const State& in_window(const State& total, Span /*rows*/) const {
        return total;
    }
};

// Whether a CUDA thread has registers for sixteen states.
template <class Op>
constexpr bool is_small = !Op::paired && sizeof(typename Op::State) <= 3 * sizeof(Bits);

// Row `k` of a staged run. In the integer domain, `present` has one bit for each row of the run.
template <Domain domain>
WINDROW_INLINE Row staged_row(Bits value, Bits present, Bits run_start, int k) {
    const Bits index = run_start + bits(static_cast<std::uint64_t>(k));
    if constexpr (domain == Domain::real) {
        return {value, index, equal(as_real(value), as_real(value))};
    } else {
        return {value, index, has_bit(present, k)};
    }
}

// A state that is a count and one word can take its row's place where rows are staged. The row is
// then lifted once, however often it is read, and counted by its presence bit.
template <class Op>
constexpr bool lifts_in_place = Op::ignores_count && sizeof(typename Op::State) == 2 * sizeof(Bits);

struct CountAndWord {
    Real n;
    Bits word;
};

template <class State> WINDROW_INLINE Bits word_of(const State& state) {
    CountAndWord parts;
    copy_words<sizeof parts>(&parts, &state);
    return parts.word;
}

template <class Op> struct OnLiftedWords : Op {
    WINDROW_INLINE typename Op::State lift(const Row& row) const {
        const CountAndWord parts{real(0), row.value};
        typename Op::State state;
        copy_words<sizeof state>(&state, &parts);
        return state;
    }
};

// The operator for staged rows, once those that can be have been lifted.
template <class Op> using OnStage = std::conditional_t<lifts_in_place<Op>, OnLiftedWords<Op>, Op>;
