// Slides the states of an operator that ignores their counts, and counts the values apart from
// that: half the work of a sum. Rows must have been lifted in place, or else all be present.
template <class Op> class UncountedWindows {
    using Whole = typename Op::State;

    struct Rest {
        Bits words[sizeof(Whole) / sizeof(Bits) - 1];
    };

public:
    // The sixteen totals, with one count for all or one for each.
    template <int size> struct Counted {
        const Rest* totals;
        Real counts[size];

        WINDROW_INLINE Whole operator[](int j) const {
            return with_count(totals[j], counts[size > 1 ? j : 0]);
        }
    };

    template <class Runs, class Middle>
    WINDROW_INLINE UncountedWindows(const Op& op, Reach reach, const Runs& tail, const Runs& head,
                                    const Middle& middle) {
        slide_run(Uncounted{op}, reach, tail, head, Stripped<Middle>{middle}, totals_);
    }

    // If all windows belong to the job, and their ends lie in runs without gaps.
    template <class Middle>
    WINDROW_INLINE Counted<1> with_full_runs(Reach reach, const Middle& middle) const {
        return {totals_,
                {middle(0).n + real(reach.offset + (reach.distance > 0 ? run_length : 0) - 1)}};
    }

    // Counts are exact, so they can slide by adding and subtracting.
    template <class Runs, class Middle>
    WINDROW_INLINE Counted<run_length> with_gaps(Reach reach, const Runs& tail, const Runs& head,
                                                 const Middle& middle) const {
        const Bits leaving = shift_right<1>(load(tail.present));
        const Bits first_head = load(head.present);
        const Bits heads = first_head | shift_left<run_length>(load(head.present + 1));
        const Real second = middle(1).n - signed_to_real(count_bits(first_head));
        const Real first = reach.distance > 0 ? middle(0).n : second;
        const Bits inside = heads & bits((1U << reach.offset) - 1);
        Real count = first + signed_to_real(count_bits(leaving | shift_left<run_length>(inside)));
        // Bit j: a value leaves after window j. Bit 32 + j: one enters.
        Bits moves = leaving | shift_left<32>(heads >> bits(reach.offset));
        Counted<run_length> counted;
        counted.totals = totals_;
        for (int j = 0; j < run_length; ++j) {
            if (reach.offset + j == run_length) {
                count = count + (second - first);
            }
            counted.counts[j] = count;
            count = count + (select(has_bit(moves, 32), real(1), real(0)) -
                             select(has_bit(moves, 0), real(1), real(0)));
            moves = shift_right<1>(moves);
        }
        return counted;
    }

private:
    WINDROW_INLINE static Rest without_count(const Whole& whole) {
        Rest rest;
        copy_words<sizeof rest>(&rest, reinterpret_cast<const char*>(&whole) + sizeof(Real));
        return rest;
    }
    WINDROW_INLINE static Whole with_count(const Rest& rest, Real count) {
        Whole whole;
        whole.n = count;
        copy_words<sizeof rest>(reinterpret_cast<char*>(&whole) + sizeof(Real), &rest);
        return whole;
    }

    struct Uncounted {
        using State = Rest;
        static constexpr bool has_shortcuts = false;
        const Op& op;

        WINDROW_INLINE Rest identity() const { return without_count(op.identity()); }
        WINDROW_INLINE Rest lift(const Row& row) const {
            if constexpr (lifts_in_place<Op>) {
                return {{row.value}};
            } else {
                return without_count(op.lift({row.value, row.index, always()}));
            }
        }
        WINDROW_INLINE Rest combine(const Rest& a, const Rest& b) const {
            return without_count(op.combine(with_count(a, real(0)), with_count(b, real(0))));
        }
    };

    template <class Middle> struct Stripped {
        const Middle& middle;
        WINDROW_INLINE Rest operator()(int head) const { return without_count(middle(head)); }
    };

    Rest totals_[run_length];
};
