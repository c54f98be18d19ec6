// Level 0 of the range tree for one run per lane. A SIMD lane and a CUDA thread both run this.
// `Run` is a callable that gives row k of a run, for k from 0 to 15.

template <class Op, class AnyRow>
WINDROW_INLINE typename Op::State appended(const Op& op, const typename Op::State& state,
                                           const AnyRow& row) {
    if constexpr (Op::has_shortcuts) {
        return op.append(state, row);
    } else {
        return op.combine(state, op.lift(row));
    }
}

template <class Op, class AnyRow>
WINDROW_INLINE typename Op::State prepended(const Op& op, const AnyRow& row,
                                            const typename Op::State& state) {
    if constexpr (Op::has_shortcuts) {
        return op.prepend(row, state);
    } else {
        return op.combine(op.lift(row), state);
    }
}

template <class Op, class Run>
WINDROW_INLINE typename Op::State run_total(const Op& op, const Run& run) {
    auto total = op.lift(run(0));
    WINDROW_UNROLL
    for (int k = 1; k < run_length; ++k) {
        total = appended(op, total, run(k));
    }
    return total;
}

// Where the sixteen windows that start at rows 1 to 16 of a run end.
//
//     | tail run       | whole runs ...      | head run 0     | head run 1     |
//       ^ window 0 starts                          ^ and ends `offset` rows into head run 0
//
// Head run 0 lies `distance` runs after the tail run. Below a width of 15 it is the tail run.
struct Reach {
    std::int64_t distance;
    int offset;

    WINDROW_INLINE explicit Reach(std::int64_t width)
        : distance((width + 1) >> run_bits), offset(static_cast<int>((width + 1) % run_length)) {}
};

// Adds the middles and the prefixes to the suffixes in `totals`.
template <bool middles_are_larger, class Op, class Head, class Middle>
WINDROW_INLINE void close_windows(const Op& op, Reach reach, const Head& head, const Middle& middle,
                                  typename Op::State (&totals)[run_length]) {
    // The prefix of head run 0 that the first window already holds.
    auto prefix = op.identity();
    for (int k = 0; k < reach.offset; ++k) {
        prefix = appended(op, prefix, head(0, k));
    }

    auto between = middle(0);
    WINDROW_UNROLL
    for (int j = 0; j < run_length; ++j) {
        const int end = reach.offset + j;
        if (end == run_length) {
            prefix = op.identity();
            between = middle(1);
        }
        if constexpr (middles_are_larger) {
            totals[j] = op.absorb(op.absorb(between, totals[j]), prefix);
        } else if (Op::has_shortcuts && reach.distance + (end >> run_bits) < 2) {
            totals[j] = op.combine(totals[j], prefix); // no run lies between
        } else {
            totals[j] = op.combine(op.combine(totals[j], between), prefix);
        }
        prefix = appended(op, prefix, head(end >> run_bits, end & (run_length - 1)));
    }
}

// The totals of those sixteen windows. `head(r, k)` is row k of head run r, and `middle(r)` is the
// level-1 total of the whole runs between the tail run and head run r.
template <class Op, class Run, class Head, class Middle>
WINDROW_INLINE void slide_run(const Op& op, Reach reach, const Run& tail, const Head& head,
                              const Middle& middle, typename Op::State (&totals)[run_length]) {
    // Suffixes of the tail run, right to left.
    auto suffix = totals[run_length - 1] = op.identity();
    WINDROW_UNROLL
    for (int k = run_length - 1; k > 0; --k) {
        totals[k - 1] = suffix = prepended(op, tail(k), suffix);
    }

    if constexpr (Op::has_shortcuts) {
        const Real full = real(run_length);
        every(both(at_least(middle(0).n, full), at_least(middle(1).n, full)))
            ? close_windows<true>(op, reach, head, middle, totals)
            : close_windows<false>(op, reach, head, middle, totals);
    } else {
        close_windows<false>(op, reach, head, middle, totals);
    }

    // Windows that end inside the tail run are plain folds instead.
    if (reach.distance == 0) {
        WINDROW_UNROLL
        for (int j = 0; j < run_length; ++j) {
            if (reach.offset + j < run_length) {
                auto total = op.identity();
                WINDROW_NO_UNROLL
                for (int k = 1; k < reach.offset; ++k) {
                    total = appended(op, total, tail(j + k));
                }
                totals[j] = total;
            }
        }
    }
}

// A result as it is stored: missing below `min_count` or if it overflows, and with one NaN pattern.
template <int offer, class Op>
WINDROW_INLINE Result stored_result(const Op& op, const typename Op::State& total, Real min_count) {
    if constexpr (offer == count_offer) {
        return result(real_to_signed(total.n), always());
    } else {
        constexpr Yields yields = Op::offers[offer].yields;
        const Result raw = op.finish(total, offer);
        const Mask defined = both(raw.defined, at_least(total.n, min_count));
        if constexpr (yields_real(yields, Op::domain)) {
            const Mask number = both(defined, equal(as_real(raw.value), as_real(raw.value)));
            return result(select(number, raw.value, bits(nan_bits)), defined);
        } else if constexpr (Op::can_overflow) {
            const Mask fits = both(defined, opposite(raw.overflow));
            return {select(fits, raw.value, bits(0)), fits, both(defined, raw.overflow)};
        } else {
            return result(select(defined, raw.value, bits(0)), defined);
        }
    }
}

// Bit j describes result j.
struct Flags {
    Bits defined;
    Bits overflow;
};

// Finishes `totals[0]` to `totals[count - 1]` into the aggregate of `out`, and hands each value to
// `store(j, value)`. The flags are zero if nobody needs them. The offer is looked up once, outside
// the loops.
template <int count, int offer = count_offer, class Op, class Totals, class Store>
WINDROW_INLINE Flags finish_all(const Op& op, const Totals& totals, const Output& out,
                                double min_count, const Store& store) {
    if constexpr (offer + 1 < static_cast<int>(sizeof(Op::offers) / sizeof(Offer))) {
        if (out.offer != offer) {
            return finish_all<count, offer + 1>(op, totals, out, min_count, store);
        }
    }
    const bool flagged = Op::can_overflow || out.valid != nullptr;
    WINDROW_UNROLL
    for (int j = 0; j < count; ++j) {
        store(j, stored_result<offer>(op, totals[j], real(min_count)).value);
    }
    Flags flags{bits(0), bits(0)};
    if (flagged) {
        WINDROW_UNROLL
        for (int j = 0; j < count; ++j) {
            const Result finished = stored_result<offer>(op, totals[j], real(min_count));
            const Bits flag = bits(std::uint64_t{1} << j);
            flags.defined = flags.defined | select(finished.defined, flag, bits(0));
            flags.overflow = flags.overflow | select(finished.overflow, flag, bits(0));
        }
    }
    return flags;
}
