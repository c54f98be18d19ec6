// Level 1. A group's runs are scanned once in either direction. The whole runs in a sliding window
// are then a suffix, some whole groups and a prefix, unless they lie inside one group.

// Lane i has run k of the group that lies i further on than that of `run`.
template <class State, class AnyBank>
WINDROW_INLINE void load_groups(const AnyBank& bank, int run, State (&states)[run_length]) {
    WINDROW_ROLLED
    for (int w = 0; w < AnyBank::word_count; ++w) {
        auto* const to = reinterpret_cast<std::uint64_t*>(states) + w * lanes;
        for (int k = 0; k < run_length; k += lanes) {
            transpose(Strided{&bank.words[w][run + k], run_length},
                      to + k * AnyBank::word_count * lanes, AnyBank::word_count * lanes);
        }
    }
}

template <class State, class AnyBank>
WINDROW_INLINE void store_groups(const State (&states)[run_length], AnyBank& bank, int run) {
    constexpr int stride = AnyBank::word_count * lanes;
    WINDROW_ROLLED
    for (int w = 0; w < AnyBank::word_count; ++w) {
        const auto* const from = reinterpret_cast<const std::uint64_t*>(states) + w * lanes;
        for (int k = 0; k < run_length; k += lanes) {
            transpose(Strided{from + k * stride, stride}, &bank.words[w][run + k], run_length);
        }
    }
}

// For the groups of some `runs` of a block. Writes their nodes, and with `kept` their scans.
template <class Op, class ScalarOp>
WINDROW_INLINE void
scan_groups(const Op& op, Span runs, typename LazyTree<ScalarOp>::RunTotals& bank,
            typename LazyTree<ScalarOp>::GroupTotals& groups, StagedRows<ScalarOp>* kept) {
    using State = typename Op::State;
    constexpr int step = lanes * run_length;
    for (int run = static_cast<int>(runs.lo) & -step; run < runs.hi; run += step) {
        for (int r = run; r < run + step; r += lanes) {
            if (!runs.holds(r)) {
                store_state(op.identity(), bank, r);
            }
        }
        State nodes[run_length];
        State scanned[run_length];
        load_groups(bank, run, nodes);
        State total = op.identity();
        WINDROW_ROLLED
        for (int k = 0; k < run_length; ++k) {
            total = op.combine(scanned[k] = total, nodes[k]);
        }
        store_state(op.settle(total), groups, run / run_length);
        if (kept != nullptr) {
            store_groups(scanned, kept->prefixes, run);
            total = op.identity();
            WINDROW_ROLLED
            for (int k = run_length - 1; k >= 0; --k) {
                total = op.combine(nodes[k], scanned[k] = total);
            }
            store_groups(scanned, kept->suffixes, run);
        }
    }
}

template <class State, class ScalarState>
WINDROW_INLINE State in_all_lanes(const ScalarState& state) {
    std::uint64_t own[sizeof state / sizeof(std::uint64_t)];
    scalar::copy_words<sizeof state>(own, &state);
    Bits words[sizeof state / sizeof(std::uint64_t)];
    for (std::size_t w = 0; w < sizeof state / sizeof(std::uint64_t); ++w) {
        words[w] = bits(own[w]);
    }
    State all;
    copy_words<sizeof all>(&all, words);
    return all;
}

// The middle terms of the tail runs of one group.
template <class Op, class ScalarOp> class GroupMiddles {
public:
    using State = typename Op::State;
    using Block = typename LazyTree<ScalarOp>::Block;

    // The heads of the group's runs cross one boundary between groups.
    WINDROW_INLINE GroupMiddles(const Op& op, const Middles& middles, LazyTree<ScalarOp>& tree,
                                std::int64_t first_run)
        : op_(op), distance_(middles.distance),
          boundary_((first_run + distance_ + run_length) & -run_length) {
        for (int later = 0; later < 2; ++later) {
            const Span groups = nodes_inside(middles.at(first_run, later * run_length), 1);
            uppers_[later] =
                groups.empty() ? op.identity()
                               : in_all_lanes<State>(tree.upper_total(first_settled_level, groups));
        }
    }

    // For the tail runs from `run` on, whose block is null before the series.
    WINDROW_INLINE void write(const Block* tail, const Block& head, std::int64_t run,
                              State (&middles)[2]) const {
        const int place = static_cast<int>(run & (block_runs - 1));
        if (distance_ < 2) {
            middles[0] = op_.identity();
            middles[1] = distance_ == 1
                             ? load_state<State>(head.level1, (place + 1) & (block_runs - 1))
                             : op_.identity();
            return;
        }
        const State suffix =
            tail != nullptr ? load_state<State>(tail->staged.suffixes, place) : op_.identity();
        const int end = static_cast<int>((run + distance_) & (block_runs - 1));
        WINDROW_ROLLED
        for (int later = 0; later < 2; ++later) {
            const State upper = either(ends_before(run + later, boundary_), uppers_[0], uppers_[1]);
            middles[later] = op_.combine(op_.combine(suffix, upper),
                                         load_state<State>(head.staged.prefixes, end + later));
        }
        const std::int64_t group_end = (run | (run_length - 1)) + 1;
        if (tail == nullptr || run + distance_ >= group_end) {
            return;
        }
        State fold = op_.identity();
        WINDROW_ROLLED
        for (int k = 1; k <= distance_; ++k) {
            fold = op_.combine(fold, load_state<State>(tail->level1, place + k));
            if (const int later = k + 1 - static_cast<int>(distance_); later >= 0) {
                middles[later] = either(ends_before(run + later, group_end), fold, middles[later]);
            }
        }
    }

private:
    // The lanes whose runs lie `distance_` after those from `run` on, and before `end`.
    WINDROW_INLINE Mask ends_before(std::int64_t run, std::int64_t end) const {
        return less_signed(lane_starts(),
                           bits(static_cast<std::uint64_t>((end - run - distance_) * run_length)));
    }

    const Op& op_;
    std::int64_t distance_;
    std::int64_t boundary_;
    State uppers_[2];
};
