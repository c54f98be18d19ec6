// Level 0 of the range tree for one run per lane. A SIMD lane and a CUDA thread both run this.
// `Run` is a callable that gives row k of a run, for k from 0 to 15.

// `full` promises that the row is present.
template <bool full, class AnyRow> WINDROW_INLINE AnyRow known(AnyRow row) {
    if constexpr (full) {
        row.present = always();
    }
    return row;
}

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

template <bool full = false, class Op, class Run>
WINDROW_INLINE typename Op::State run_total(const Op& op, const Run& run) {
    auto total = op.lift(known<full>(run(0)));
    WINDROW_UNROLL_BY(is_small<Op> ? run_length : 3)
    for (int k = 1; k < run_length; ++k) {
        total = appended(op, total, known<full>(run(k)));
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

// Whether they have more values than any suffix or prefix.
template <class State> WINDROW_INLINE bool are_large(const State (&middles)[2]) {
    return every(
        both(at_least(middles[0].n, real(run_length)), at_least(middles[1].n, real(run_length))));
}

// The sixteen windows of a tail run, in one part or in several that come in order. `head(r, k)` is
// row k of head run r, and `middles[r]` is the level-1 total of the whole runs between the tail run
// and head run r. `full` promises that no row of those three runs is missing, and that the middles
// are large.
template <bool full, class Op, class Run, class Head> class Slider {
public:
    using State = typename Op::State;

    // It keeps the references. Without `has_tail`, the tail run lies before the series, and is not
    // read.
    WINDROW_INLINE Slider(const Op& op, Reach reach, const Run& tail, const Head& head,
                          const State (&middles)[2], bool has_tail = true)
        : op_(op), reach_(reach), tail_(tail), head_(head), middles_(middles), has_tail_(has_tail),
          between_(middles[0]), prefix_(empty_prefix()) {
        WINDROW_UNROLL_BY(is_small<Op> ? 4 : 1)
        for (int k = 0; k < reach.offset; ++k) {
            prefix_ = appended(op, prefix_, known<full>(head(0, k)));
        }
    }

    // The totals of the windows from `first` on.
    template <int count> WINDROW_INLINE void slide(int first, State (&totals)[count]) {
        if (has_tail_) {
            write_suffixes(first, totals);
        } else {
            WINDROW_UNROLL
            for (int j = 0; j < count; ++j) {
                totals[j] = op_.identity();
            }
        }
        if constexpr (Op::has_shortcuts) {
            full || are_large(middles_) ? close<true>(first, totals) : close<false>(first, totals);
        } else {
            close<false>(first, totals);
        }
        if (!full && reach_.distance == 0 && has_tail_) {
            fold_short_windows(first, totals);
        }
    }

private:
    // Where the order does not matter, a prefix starts from the middle, which saves a combine.
    WINDROW_INLINE State empty_prefix() const { return Op::commutes ? between_ : op_.identity(); }

    template <int count>
    WINDROW_INLINE void write_suffixes(int first, State (&suffixes)[count]) const {
        State suffix = op_.identity();
        WINDROW_UNROLL_BY(count < run_length ? count : 1)
        for (int k = run_length - 1; k >= first + count; --k) {
            suffix = prepended(op_, known<full>(tail_(k)), suffix);
        }
        suffixes[count - 1] = suffix;
        WINDROW_UNROLL
        for (int j = count - 1; j > 0; --j) {
            suffixes[j - 1] = suffix = prepended(op_, known<full>(tail_(first + j)), suffix);
        }
    }

    // Adds the middles and the prefixes to the suffixes.
    template <bool large_middles, int count>
    WINDROW_INLINE void close(int first, State (&totals)[count]) {
        WINDROW_UNROLL
        for (int j = 0; j < count; ++j) {
            const int end = reach_.offset + first + j;
            if (end == run_length) {
                between_ = middles_[1];
                prefix_ = empty_prefix();
            }
            if constexpr (large_middles) {
                totals[j] = op_.absorb(op_.absorb(between_, totals[j]), prefix_);
            } else if (Op::commutes ||
                       (Op::has_shortcuts && reach_.distance + (end >> run_bits) < 2)) {
                totals[j] = op_.combine(totals[j], prefix_); // nothing else lies between
            } else {
                totals[j] =
                    op_.combine(has_tail_ ? op_.combine(totals[j], between_) : between_, prefix_);
            }
            prefix_ =
                appended(op_, prefix_, known<full>(head_(end >> run_bits, end & (run_length - 1))));
        }
    }

    // Those that end inside the tail run.
    template <int count>
    WINDROW_INLINE void fold_short_windows(int first, State (&totals)[count]) const {
        WINDROW_UNROLL
        for (int j = 0; j < count; ++j) {
            if (reach_.offset + first + j < run_length) {
                State total = op_.identity();
                WINDROW_ROLLED
                for (int k = 1; k < reach_.offset; ++k) {
                    total = appended(op_, total, tail_(first + j + k));
                }
                totals[j] = total;
            }
        }
    }

    const Op& op_;
    Reach reach_;
    const Run& tail_;
    const Head& head_;
    const State (&middles_)[2];
    bool has_tail_;
    State between_;
    State prefix_;
};

// Totals that all have one count.
template <class State> struct Steady {
    const State* totals;
    Real n;

    WINDROW_INLINE State operator[](int j) const {
        State total = totals[j];
        total.n = n;
        return total;
    }
};

template <class Totals> constexpr bool is_steady = false;
template <class State> constexpr bool is_steady<Steady<State>> = true;

template <bool steady, class Op>
WINDROW_INLINE Result finished(const Op& op, const typename Op::State& total, int offer) {
    if constexpr (Op::divides_by_count) {
        return op.template finish<steady>(total, offer);
    } else {
        return op.finish(total, offer);
    }
}

// A result as it is stored: missing below `min_count` or if it overflows, and with one NaN pattern.
template <int offer, bool steady = false, class Op>
WINDROW_INLINE Result stored_result(const Op& op, const typename Op::State& total, Real min_count) {
    if constexpr (offer == count_offer) {
        return result(real_to_signed(total.n), always());
    } else {
        constexpr Yields yields = Op::offers[offer].yields;
        const Result raw = finished<steady>(op, total, offer);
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

template <class Op> constexpr int offer_count = sizeof(Op::offers) / sizeof(Offer);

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
    if constexpr (offer + 1 < offer_count<Op>) {
        if (out.offer != offer) {
            return finish_all<count, offer + 1>(op, totals, out, min_count, store);
        }
    }
    const bool flagged = Op::can_overflow || out.valid != nullptr;
    WINDROW_UNROLL
    for (int j = 0; j < count; ++j) {
        store(j, stored_result<offer, is_steady<Totals>>(op, totals[j], real(min_count)).value);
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
