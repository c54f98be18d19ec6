// The CPU traversal of level 0, with one run in each lane. `Op` is the operator on this
// namespace's lanes, and `ScalarOp` is the same operator on one lane.

constexpr int group_rows = group_runs * run_length;
constexpr int tile_runs = group_runs * run_length;
static_assert(group_runs % lanes == 0);

// Puts element k of the group's run r at `to[k * stride + r]`.
WINDROW_INLINE void transpose_group(const std::uint64_t* from, std::uint64_t* to,
                                    std::int64_t stride) {
    for (int r = 0; r < group_runs; r += lanes) {
        for (int k = 0; k < run_length; k += lanes) {
            transpose(from + r * run_length + k, run_length, to + k * stride + r, stride);
        }
    }
}

template <Domain domain>
__attribute__((noinline)) void stage_group(const Rows& rows, std::int64_t first_run,
                                           std::uint64_t* values, std::int64_t stride,
                                           std::uint64_t* present) {
    WideRows<group_runs> wide;
    wide.template load<domain>(rows, first_run);
    transpose_group(wide.run(0), values, stride);
    if constexpr (domain == Domain::integer) {
        std::copy_n(wide.present, group_runs, present);
    }
}

// Transposed runs, a lane to each. The callables of run.inl are structs, because some compilers
// give a lambda no instruction set.
template <Domain domain, int stride> struct RunsAt {
    const std::uint64_t* values;
    const std::uint64_t* present;
    std::int64_t run; // of the first lane, in the series
    bool full = false;

    // Row k of the runs that lie `later` runs on.
    WINDROW_INLINE Row operator()(int later, int k) const {
        const auto start = static_cast<std::uint64_t>((run + later) * run_length);
        return staged_row<domain>(load(values + k * stride + later),
                                  domain == Domain::integer ? load(present + later) : bits(0),
                                  bits(start) + lane_starts(), k);
    }
    WINDROW_INLINE Row operator()(int k) const { return (*this)(0, k); }
};

template <class ScalarOp>
WINDROW_INLINE RunsAt<ScalarOp::domain, StagedRows::runs> runs_at(LazyTree<ScalarOp>& tree,
                                                                  std::int64_t run) {
    const StagedRows& rows = tree.rows(run);
    const std::int64_t place = run & (block_runs - 1);
    return {&rows.values[0][place], &rows.present[place], run, rows.full};
}

template <class State, class AnyBank>
WINDROW_INLINE State load_state(const AnyBank& bank, int first) {
    static_assert(sizeof(State) == AnyBank::word_count * sizeof(Bits));
    Bits words[AnyBank::word_count];
    for (int w = 0; w < AnyBank::word_count; ++w) {
        words[w] = load(&bank.words[w][first]);
    }
    State state;
    memcpy(static_cast<void*>(&state), words, sizeof state);
    return state;
}

template <class State, class AnyBank>
WINDROW_INLINE void store_state(const State& state, AnyBank& bank, int first) {
    Bits words[AnyBank::word_count];
    memcpy(static_cast<void*>(words), &state, sizeof state);
    for (int w = 0; w < AnyBank::word_count; ++w) {
        store(words[w], &bank.words[w][first]);
    }
}

// States from `first` on, in one of several banks. Those of a transposed group are `k` rows down.
template <class State, class AnyBank> struct StatesAt {
    const AnyBank* banks;
    int first;

    WINDROW_INLINE State operator()(int bank) const {
        return load_state<State>(banks[bank], first);
    }
    WINDROW_INLINE State operator()(int bank, int k) const {
        return load_state<State>(banks[bank], k * group_runs + first);
    }
};

template <class Op, int stride, class AnyBank>
WINDROW_INLINE void total_group(const Op& op, const Rows& rows, std::int64_t run,
                                std::uint64_t* values, std::uint64_t* present, AnyBank& bank) {
    stage_group<Op::domain>(rows, run, values, stride, present);
    for (int r = 0; r < group_runs; r += lanes) {
        const RunsAt<Op::domain, stride> runs{values + r, present + r, run + r};
        store_state(run_total(op, runs), bank, static_cast<int>(run & (block_runs - 1)) + r);
    }
}

// Whether runs with these counts have all their rows.
WINDROW_INLINE bool all_full(const std::uint64_t* counts, int runs) {
    std::uint64_t difference = 0;
    for (int r = 0; r < runs; ++r) {
        difference |= counts[r] ^ bit_cast<std::uint64_t>(double{run_length});
    }
    return difference == 0;
}

template <class Op, class ScalarOp>
void summarise_block(const Job& job, std::int64_t block,
                     typename LazyTree<ScalarOp>::RunTotals& bank, StagedRows* kept) {
    const auto op = configured<Op>(job.parameters);
    const std::int64_t first = block * block_runs;
    for (int r = 0; r < block_runs; r += group_runs) {
        if (kept != nullptr) {
            total_group<Op, StagedRows::runs>(op, job.rows, first + r, &kept->values[0][r],
                                              &kept->present[r], bank);
        } else {
            alignas(64) std::uint64_t values[group_rows];
            std::uint64_t present[group_runs];
            prefetch_rows<group_rows>(job.rows, (first + r) * run_length + 8 * group_rows);
            total_group<Op, group_runs>(op, job.rows, first + r, values, present, bank);
        }
    }
    if (kept != nullptr) {
        Bank<typename ScalarOp::State, group_runs> next;
        total_group<Op, StagedRows::runs>(op, job.rows, first + block_runs,
                                          &kept->values[0][block_runs], &kept->present[block_runs],
                                          next);
        kept->full = Op::ignores_count && all_full(bank.words[0], block_runs) &&
                     all_full(next.words[0], group_runs);
    }
}

// The middle terms of a tile. They are sliding windows too, of two widths over level 1, so they
// take the same path one level up: a tile's level-1 nodes are one group.
template <class Op, class ScalarOp> class TileMiddles {
public:
    using State = typename Op::State;
    using TileBank = Bank<typename ScalarOp::State, tile_runs>;

    // For the tile from `first_run`, a multiple of 16.
    __attribute__((noinline)) void fill(const Job& job, LazyTree<ScalarOp>& tree,
                                        std::int64_t first_run) {
        const Middles middles(job);
        if (middles.distance == 0) {
            for (int run = 0; run < tile_runs; ++run) {
                banks_[0].set(run, tree.op().identity());
            }
            banks_[1] = banks_[0];
            return;
        }
        Reach reach(middles.distance - 1);
        const std::int64_t first = first_run >> run_bits;
        TileBank tails;
        TileBank heads[2];
        Bank<typename ScalarOp::State, group_runs> uppers[2];
        stage(tree, first, tails);
        for (int head = 0; head < 2; ++head) {
            stage(tree, first + reach.distance + head, heads[head]);
        }
        for (int i = 0; i < 2 * group_runs; ++i) {
            const Span runs = middles.at(first_run + i / 2 * run_length, i % 2 * run_length);
            uppers[i % 2].set(i / 2, tree.upper_total(first_settled_level, nodes_inside(runs, 1)));
        }

        const auto op = configured<OnNodes>(job.parameters);
        for (TileBank& bank : banks_) {
            TileBank transposed;
            for (int r = 0; r < group_runs; r += lanes) {
                State totals[run_length];
                slide_run(op, reach, Tails{&tails, r}, StatesAt<State, TileBank>{heads, r},
                          StatesAt<State, Bank<typename ScalarOp::State, group_runs>>{uppers, r},
                          totals);
                for (int j = 0; j < run_length; ++j) {
                    store_state(totals[j], transposed, j * group_runs + r);
                }
            }
            for (int w = 0; w < TileBank::word_count; ++w) {
                for (int r = 0; r < group_runs; r += lanes) {
                    for (int j = 0; j < run_length; j += lanes) {
                        transpose(&transposed.words[w][j * group_runs + r], group_runs,
                                  &bank.words[w][r * run_length + j], run_length);
                    }
                }
            }
            ++reach.offset; // one node wider
        }
    }

    WINDROW_INLINE StatesAt<State, TileBank> at(int run) const { return {banks_, run}; }

private:
    struct OnNodes : Op {
        WINDROW_INLINE const State& lift(const State& node) const { return node; }
    };

    struct Tails {
        const TileBank* bank;
        int first;

        WINDROW_INLINE State operator()(int k) const {
            return StatesAt<State, TileBank>{bank, first}(0, k);
        }
    };

    __attribute__((noinline)) static void stage(LazyTree<ScalarOp>& tree, std::int64_t first,
                                                TileBank& to) {
        TileBank nodes;
        for (int r = 0; r < group_runs; ++r) {
            tree.copy_runs(first + r, nodes, r * run_length);
        }
        for (int w = 0; w < TileBank::word_count; ++w) {
            transpose_group(nodes.words[w], to.words[w], group_runs);
        }
    }

    TileBank banks_[2];
};

// One aggregate's results for one vector of runs, still transposed.
struct Finished {
    static constexpr int rows = lanes * run_length;
    alignas(64) std::uint64_t values[run_length][lanes];
    std::uint64_t defined[lanes];
    std::uint64_t overflow[lanes];

    struct Keep {
        Finished& finished;
        WINDROW_INLINE void operator()(int j, Bits value) const {
            store(value, finished.values[j]);
        }
    };

    // Stores those results that belong to the job. The first one is for output `first`.
    __attribute__((noinline)) void write(const Job& job, const Output& out, std::int64_t first,
                                         bool check_overflow) const {
        const Span wanted = Span{0, rows}.overlap({job.outputs.lo - first, job.outputs.hi - first});
        if (wanted.empty()) {
            return;
        }
        const std::int64_t place = first - job.outputs.lo;
        // Stores retire in order, so one that misses the cache would hold up all the staging.
        if (constexpr int ahead = 3 * group_rows; first + ahead + rows <= job.outputs.hi) {
            prefetch<rows * sizeof *out.values, true>(out.values + (place + ahead));
        }
        std::uint64_t partial[rows];
        std::uint64_t* const target = wanted.size() == rows ? out.values + place : partial;
        for (int j = 0; j < run_length; j += lanes) {
            transpose(values[j], lanes, target + j, run_length);
        }
        if (target == partial) {
            std::copy_n(partial + wanted.lo, wanted.size(), out.values + (place + wanted.lo));
        }
        if (out.valid != nullptr) {
            std::uint8_t flags[rows];
            spread_flags(defined, flags);
            std::copy_n(flags + wanted.lo, wanted.size(), out.valid + (place + wanted.lo));
        }
        if (check_overflow && *std::max_element(overflow, overflow + lanes) != 0) {
            std::uint8_t flags[rows];
            spread_flags(overflow, flags);
            const std::uint8_t* const found = std::find(flags + wanted.lo, flags + wanted.hi, 1);
            if (found != flags + wanted.hi) {
                note_overflow(job, first + (found - flags));
            }
        }
    }

private:
    WINDROW_INLINE static void spread_flags(const std::uint64_t* runs, std::uint8_t* flags) {
        for (int r = 0; r < lanes; ++r) {
            const auto run = static_cast<std::uint16_t>(runs[r]);
            for (int j = 0; j < run_length; ++j) {
                flags[r * run_length + j] = (run & (1U << j)) != 0 ? 1 : 0;
            }
        }
    }
};

// Finishes and stores every aggregate of one vector of runs, from output `first` on.
template <class Op, class Totals>
WINDROW_INLINE void write_results(const Op& op, const Job& job, std::int64_t first,
                                  const Totals& totals) {
    Finished finished;
    for (int o = 0; o < job.out_count; ++o) {
        const Output out = job.out[o];
        const Flags flags =
            finish_all<run_length>(op, totals, out, job.min_count, Finished::Keep{finished});
        store(flags.defined, finished.defined);
        store(flags.overflow, finished.overflow);
        finished.write(job, out, first, Op::can_overflow);
    }
}

// The windows of runs that have no gaps. Those of a lane all have the same count, so this slides
// states without one, and does not look for missing rows: half the work of a sum.
template <class Op> class FullWindows {
public:
    using Whole = typename Op::State;

    template <class Runs, class Middle>
    WINDROW_INLINE FullWindows(const Op& op, Reach reach, const Runs& tail, const Runs& head,
                               const Middle& middle)
        : count_(middle(0).n + real(reach.offset + (reach.distance > 0 ? run_length : 0) - 1)) {
        slide_run(Uncounted{op}, reach, tail, head, Stripped<Middle>{middle}, totals_);
    }

    WINDROW_INLINE Whole operator[](int j) const { return with_count(totals_[j], count_); }

private:
    struct Rest {
        Bits words[sizeof(Whole) / sizeof(Bits) - 1];
    };

    WINDROW_INLINE static Rest without_count(const Whole& whole) {
        Rest rest;
        memcpy(static_cast<void*>(&rest), reinterpret_cast<const char*>(&whole) + sizeof(Real),
               sizeof rest);
        return rest;
    }
    WINDROW_INLINE static Whole with_count(const Rest& rest, Real count) {
        Whole whole;
        whole.n = count;
        memcpy(reinterpret_cast<char*>(&whole) + sizeof(Real), &rest, sizeof rest);
        return whole;
    }

    struct Uncounted {
        using State = Rest;
        const Op& op;

        WINDROW_INLINE Rest identity() const { return without_count(op.identity()); }
        WINDROW_INLINE Rest lift(const Row& row) const {
            return without_count(op.lift({row.value, row.index, always()}));
        }
        WINDROW_INLINE Rest combine(const Rest& a, const Rest& b) const {
            return without_count(op.combine(with_count(a, real(0)), with_count(b, real(0))));
        }
    };

    template <class Middle> struct Stripped {
        const Middle& middle;
        WINDROW_INLINE Rest operator()(int head) const { return without_count(middle(head)); }
    };

    Real count_;
    Rest totals_[run_length];
};

template <class Op, class ScalarOp> void slide(const Job& job, LazyTree<ScalarOp>& tree) {
    const auto op = configured<Op>(job.parameters);
    const Reach reach(job.ranges.width);
    const Span runs = tail_runs(job);
    TileMiddles<Op, ScalarOp> middles;

    for (std::int64_t tile = runs.lo & -run_length; tile < runs.hi; tile += tile_runs) {
        const std::int64_t count = lesser(tile_runs, runs.hi - tile);
        middles.fill(job, tree, tile);

        for (int r = 0; r < count; r += lanes) {
            if (r % group_runs == 0) {
                // The tree reads up to a block ahead. Fetch beyond that while the ALUs are busy.
                const std::int64_t ahead = (tile + r + block_runs + tile_runs) * run_length;
                prefetch_rows<group_rows>(job.rows, ahead + job.ranges.width);
                if (job.ranges.width > 2 * block_rows) {
                    prefetch_rows<group_rows>(job.rows, ahead);
                }
            }
            const auto tail = runs_at(tree, tile + r);
            const auto head = runs_at(tree, tile + r + reach.distance);
            const std::int64_t first = first_output(job, tile + r);
            if constexpr (Op::ignores_count) {
                if (tail.full && head.full && job.outputs.holds({first, first + Finished::rows})) {
                    write_results(op, job, first,
                                  FullWindows<Op>(op, reach, tail, head, middles.at(r)));
                    continue;
                }
            }
            typename Op::State totals[run_length];
            slide_run(op, reach, tail, head, middles.at(r), totals);
            write_results(op, job, first, totals);
        }
    }
}

template <class Op, class ScalarOp> void evaluate(const Job& job, Device /*unused*/) {
    const Span sliding = sliding_outputs(job);
    LazyTree<ScalarOp> tree(job, summarise_block<Op, ScalarOp>, !sliding.empty());
    if (!sliding.empty()) {
        slide<Op>(narrowed(job, sliding), tree);
    }
    if (sliding.hi < job.outputs.hi) {
        evaluate_each(narrowed(job, {sliding.hi, job.outputs.hi}), tree);
    }
}

template <class Op, class ScalarOp>
void summarise(const Job& job, Summary summary, Device /*unused*/) {
    LazyTree<ScalarOp> tree(job, summarise_block<Op, ScalarOp>, false);
    write_summary(tree.op(), tree, summary);
}

template <class Op, class ScalarOp> Kernels cpu_kernels() {
    return {evaluate<Op, ScalarOp>, summarise<Op, ScalarOp>, merge_on_cpu<ScalarOp>};
}
