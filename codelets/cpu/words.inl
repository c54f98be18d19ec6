// Level 0 for an operator that lifts in place. It combines only the words of its states, and counts
// the values apart from that, which takes no work at all where none is missing.

template <class Op> struct Words {
    const Op& op;

    WINDROW_INLINE static typename Op::State state(Real n, Bits word) {
        const CountAndWord parts{n, word};
        typename Op::State whole;
        copy_words<sizeof whole>(&whole, &parts);
        return whole;
    }
    WINDROW_INLINE Bits identity() const { return word_of(op.identity()); }
    WINDROW_INLINE Bits combine(Bits a, Bits b) const {
        return word_of(op.combine(state(real(0), a), state(real(0), b)));
    }
    // Row k of some runs, of which `present` has a bit for each row.
    template <bool full> WINDROW_INLINE Bits lift(Bits value, Bits present, int k) const {
        const Row row = staged_row<Op::domain>(value, present, bits(0), k);
        return word_of(op.lift({value, row.index, full ? always() : row.present}));
    }
};

WINDROW_INLINE bool are_full(Bits present) { return every(equal(present, bits(0xffff))); }

// Lifts and totals a vector of runs. With a `stride`, it stores the prefix before each row.
template <bool full, int stride, class Op>
WINDROW_INLINE Bits scan_forward(Words<Op> words, const std::uint64_t* runs, Bits& present,
                                 std::uint64_t* prefixes) {
    Bits total = words.identity();
    Bits found = bits(0);
    Real probe = real(-0.0);
    WINDROW_UNROLL_WORDS
    for (int k = 0; k < run_length; k += lanes) {
        Bits rows[lanes];
        load_transposed(Strided{runs + k, run_length}, rows);
        WINDROW_UNROLL_WORDS
        for (int i = 0; i < lanes; ++i) {
            if constexpr (stride > 0) {
                store(total, prefixes + (k + i) * stride);
            }
            total = words.combine(total, words.template lift<full>(rows[i], present, k + i));
            probe = probe + as_real(rows[i]);
            found = found |
                    select(equal(as_real(rows[i]), as_real(rows[i])), bits(1U << (k + i)), bits(0));
        }
    }
    // A sum shows whether any of its terms is NaN.
    if constexpr (Op::domain == Domain::real) {
        present = full ? select(equal(probe, probe), present, bits(0)) : found;
    }
    return total;
}

// Of the runs from `r` on. While `gaps` is false, it tries first as if no float were missing.
template <int stride, class Op>
WINDROW_INLINE typename Op::State scan_runs(const Op& op, const WideRows<group_runs>& wide, int r,
                                            bool& gaps, std::uint64_t* prefixes,
                                            std::uint64_t* flags) {
    Bits present =
        Op::domain == Domain::integer ? load(wide.present + r) & bits(0xffff) : bits(0xffff);
    Bits total = bits(0);
    Real n = real(run_length);
    if (gaps = gaps || !are_full(present); !gaps) {
        total = scan_forward<true, stride>(Words<Op>{op}, wide.run(r), present, prefixes);
        gaps = !are_full(present);
    }
    if (gaps) {
        total = scan_forward<false, stride>(Words<Op>{op}, wide.run(r), present, prefixes);
        n = small_to_real(count_bits(present));
    }
    if constexpr (stride > 0) {
        store(present, flags);
    }
    return Words<Op>::state(n, total);
}

// The sixteen windows of each of a vector of tail runs. Their prefixes are staged, and their
// suffixes come straight from the rows.
template <class Op> class WordWindows {
public:
    using State = typename Op::State;
    WINDROW_INLINE WordWindows(const Op& op, const Job& job)
        : words_{op}, job_(job), reach_(job.ranges.width) {
        for (int j = 0; j < run_length; ++j) {
            const int end = reach_.offset + j;
            prefix_places_[j] = is_short(j) ? 0 : end % run_length * staged_runs + end / run_length;
            middle_places_[j] = end / run_length * lanes;
        }
    }

    template <class Runs>
    WINDROW_INLINE void slide(const Runs* tail, const Runs& head, const State (&middles)[2],
                              Finished& finished) const {
        alignas(64) std::uint64_t between[2 * lanes];
        store(word_of(middles[0]), between);
        store(word_of(middles[1]), between + lanes);
        const Rest rest{*this, between, head.values};
        WideRows<lanes> wide;
        if (tail != nullptr) {
            widen_runs<Op::domain>(job_.rows, tail->run, wide);
        }
        const Bits tails = tail != nullptr ? load(tail->present) : bits(0);
        const Bits heads = load(head.present) | shift_left<run_length>(load(head.present + 1));
        const Real second = middles[1].n - real(run_length);
        if (reach_.distance > 0 &&
            every(both(equal(heads & (tails | bits(0xffff0000)), bits(0xffffffff)),
                       equal(middles[0].n, second)))) {
            for (int o = 0; o < job_.out_count; ++o) {
                slide_full(wide.run(0), rest, second + real(reach_.offset + run_length - 1), o,
                           finished);
            }
            return;
        }
        Totals totals{rest};
        write_suffixes(tail != nullptr ? wide.run(0) : nullptr, tails, totals.suffixes);
        count(shift_right<1>(tails), heads, middles, totals.counts);
        finished.add(words_.op, totals);
    }

private:
    // What follows the suffixes.
    struct Rest {
        const WordWindows& of;
        const std::uint64_t* middles;
        const std::uint64_t* prefixes;

        WINDROW_INLINE State total(int j, Real n, Bits suffix) const {
            const Bits before = of.words_.combine(suffix, load(middles + of.middle_places_[j]));
            return Words<Op>::state(
                n, of.words_.combine(before, load(prefixes + of.prefix_places_[j])));
        }
    };

    struct Totals {
        WINDROW_INLINE explicit Totals(const Rest& rest) : rest(rest) {}
        WINDROW_INLINE State operator[](int j) const {
            return rest.total(j, counts[j], suffixes[j]);
        }

        const Rest& rest;
        Bits suffixes[run_length];
        Real counts[run_length];
    };

    // From rows to results in one loop, so that the divisions of a mean run beside all the rest.
    template <int offer = count_offer>
    WINDROW_INLINE void slide_full(const std::uint64_t* runs, const Rest rest, Real n, int o,
                                   Finished& finished) const {
        if constexpr (offer + 1 < offer_count<Op>) {
            if (job_.out[o].offer != offer) {
                return slide_full<offer + 1>(runs, rest, n, o, finished);
            }
        }
        const Op op = words_.op;
        const Words<Op> words{op};
        const Real min_count = real(job_.min_count);
        std::uint64_t* const target = finished.room(o);
        Bits suffix = words.identity();
        Mask defined = always(); // by the count alone
        WINDROW_ROLLED
        for (int k = run_length - lanes; k >= 0; k -= lanes) {
            Bits rows[lanes];
            load_transposed(Strided{runs + k, run_length}, rows);
            alignas(64) std::uint64_t values[lanes * lanes];
            WINDROW_UNROLL_WORDS
            for (int i = lanes - 1; i >= 0; --i) {
                const Result own =
                    stored_result<offer, true>(op, rest.total(k + i, n, suffix), min_count);
                store(own.value, values + i * lanes);
                defined = own.defined;
                suffix = words.combine(words.template lift<true>(rows[i], bits(0), 0), suffix);
            }
            transpose(Strided{values, lanes}, target + k, run_length);
        }
        finished.commit(o, {select(defined, bits(0xffff), bits(0)), bits(0)}, false);
    }

    // Counts are exact, so they can slide by adding and subtracting.
    WINDROW_INLINE void count(Bits leaving, Bits heads, const State (&middles)[2],
                              Real (&counts)[run_length]) const {
        const Real second = middles[1].n - small_to_real(count_bits(heads & bits(0xffff)));
        const Real between[] = {reach_.distance > 0 ? middles[0].n : second, second};
        const Bits inside = heads & bits((1U << reach_.offset) - 1);
        Bits ends = count_bits(leaving | shift_left<run_length>(inside));
        Bits entering = heads >> bits(reach_.offset);
        for (int j = 0; j < run_length; ++j) {
            counts[j] = between[middle_places_[j] / lanes] + small_to_real(ends);
            ends = ends + ((entering & bits(1)) - (leaving & bits(1)));
            entering = shift_right<1>(entering);
            leaving = shift_right<1>(leaving);
        }
    }

    // Whether it ends inside the tail run.
    WINDROW_INLINE bool is_short(int j) const {
        return reach_.distance == 0 && reach_.offset + j < run_length;
    }

    // `runs` is null before the series.
    WINDROW_INLINE void write_suffixes(const std::uint64_t* runs, Bits present,
                                       Bits (&suffixes)[run_length]) const {
        Bits lifted[run_length];
        Bits suffix = words_.identity();
        for (int k = run_length - lanes; k >= 0; k -= lanes) {
            Bits rows[lanes];
            if (runs != nullptr) {
                load_transposed(Strided{runs + k, run_length}, rows);
            }
            WINDROW_UNROLL_WORDS
            for (int i = lanes - 1; i >= 0; --i) {
                suffixes[k + i] = suffix;
                lifted[k + i] = runs != nullptr
                                    ? words_.template lift<false>(rows[i], present, k + i)
                                    : words_.identity();
                suffix = words_.combine(lifted[k + i], suffix);
            }
        }
        for (int j = 0; is_short(j); ++j) {
            Bits total = words_.identity();
            for (int k = 1; k < reach_.offset; ++k) {
                total = words_.combine(total, lifted[j + k]);
            }
            suffixes[j] = total;
        }
    }

    Words<Op> words_;
    const Job& job_;
    Reach reach_;
    int prefix_places_[run_length]; // from a head run's first
    int middle_places_[run_length];
};
