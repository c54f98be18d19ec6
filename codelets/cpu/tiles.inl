// The CPU traversal of level 0, with one run in each lane. `Op` is the operator on this
// namespace's lanes, and `ScalarOp` is the same operator on one lane.

// Runs are staged and finished in groups, which are whole vectors on every instruction set.
constexpr int group_runs = 8;
constexpr int group_rows = group_runs * run_length;
constexpr int tile_runs = 128;
static_assert(group_runs % lanes == 0);

// Stages a group so that row k of its run r is `values[k * stride + r]`.
template <Domain domain>
__attribute__((noinline)) void stage_group(const Rows& rows, std::int64_t first_run,
                                           std::uint64_t* values, std::int64_t stride,
                                           std::uint64_t* present) {
    WideRows<group_runs> wide;
    wide.template load<domain>(rows, first_run);
    for (int r = 0; r < group_runs; r += lanes) {
        for (int k = 0; k < run_length; k += lanes) {
            transpose(wide.run(r) + k, run_length, values + k * stride + r, stride);
        }
    }
    if constexpr (domain == Domain::integer) {
        std::copy_n(wide.present, group_runs, present);
    }
}

// Transposed rows: a vector load gives the same row of neighbouring runs.
template <Domain domain, int capacity> struct Stage {
    alignas(64) std::uint64_t values[run_length][capacity];
    alignas(64) std::uint64_t present[capacity];
    std::int64_t first_run;

    WINDROW_INLINE void fill(const Rows& rows, std::int64_t first, std::int64_t runs = capacity) {
        first_run = first;
        for (int r = 0; r < runs; r += group_runs) {
            stage_group<domain>(rows, first + r, &values[0][r], capacity, &present[r]);
        }
    }

    // Row k of the staged runs from `run` on.
    WINDROW_INLINE Row row(int run, int k) const {
        const auto start = static_cast<std::uint64_t>((first_run + run) * run_length);
        return staged_row<domain>(load(&values[k][run]),
                                  domain == Domain::integer ? load(&present[run]) : bits(0),
                                  bits(start) + lane_starts(), k);
    }
};

// The callables of run.inl are structs: some compilers give a lambda no instruction set.
template <class AnyStage> struct RunsAt {
    const AnyStage& stage;
    int run;

    WINDROW_INLINE Row operator()(int k) const { return stage.row(run, k); }
    WINDROW_INLINE Row operator()(int later, int k) const { return stage.row(run + later, k); }
};

template <class State, class AnyBank> struct StatesAt {
    const AnyBank* banks;
    int first;

    WINDROW_INLINE State operator()(int bank) const {
        Bits words[AnyBank::word_count];
        for (int w = 0; w < AnyBank::word_count; ++w) {
            words[w] = load(&banks[bank].words[w][first]);
        }
        State state;
        memcpy(static_cast<void*>(&state), words, sizeof state);
        return state;
    }
};

template <class Op, class ScalarOp>
void summarise_block(const Job& job, std::int64_t block,
                     typename LazyTree<ScalarOp>::RunTotals& bank) {
    constexpr int word_count = LazyTree<ScalarOp>::RunTotals::word_count;
    static_assert(sizeof(typename Op::State) == word_count * sizeof(Bits));
    const auto op = configured<Op>(job.parameters);
    Stage<Op::domain, group_runs> stage;
    for (int group = 0; group < block_runs; group += group_runs) {
        stage.fill(job.rows, block * block_runs + group);
        for (int r = 0; r < group_runs; r += lanes) {
            const auto total = run_total(op, RunsAt<decltype(stage)>{stage, r});
            Bits words[word_count];
            memcpy(static_cast<void*>(words), &total, sizeof total);
            for (int w = 0; w < word_count; ++w) {
                store(words[w], &bank.words[w][group + r]);
            }
        }
    }
}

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
        const std::int64_t place = first - job.outputs.lo;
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

template <class Op, class ScalarOp> void slide(const Job& job, LazyTree<ScalarOp>& tree) {
    using State = typename Op::State;
    using MiddleBank = Bank<typename ScalarOp::State, tile_runs>;
    const auto op = configured<Op>(job.parameters);
    const Reach reach(job.ranges.width);
    const Span runs = tail_runs(job);
    Stage<Op::domain, group_runs> tail;
    Stage<Op::domain, tile_runs + group_runs> head;
    MiddleBank middles[2];
    Finished finished;

    for (std::int64_t tile = runs.lo; tile < runs.hi; tile += tile_runs) {
        const std::int64_t count = lesser(tile_runs, runs.hi - tile);
        tree.fill_middles(Middles(job), {tile, tile + divide_up(count, lanes) * lanes}, middles);
        head.fill(job.rows, tile + reach.distance, divide_up(count, lanes) * lanes + 1);

        for (int r = 0; r < count; r += lanes) {
            if (r % group_runs == 0) {
                tail.fill(job.rows, tile + r);
                // The tree reads up to a block ahead. Fetch beyond that while the ALUs are busy.
                const std::int64_t ahead = (tile + r + block_runs + tile_runs) * run_length;
                prefetch(job.rows, {ahead, ahead + group_rows});
                prefetch(job.rows,
                         {ahead + job.ranges.width, ahead + job.ranges.width + group_rows});
            }
            State totals[run_length];
            slide_run(op, reach, RunsAt<decltype(tail)>{tail, r % group_runs},
                      RunsAt<decltype(head)>{head, r}, StatesAt<State, MiddleBank>{middles, r},
                      totals);
            for (int o = 0; o < job.out_count; ++o) {
                const Output out = job.out[o];
                const Flags flags = finish_all<run_length>(op, totals, out, job.min_count,
                                                           Finished::Keep{finished});
                store(flags.defined, finished.defined);
                store(flags.overflow, finished.overflow);
                finished.write(job, out, first_output(job, tile + r), Op::can_overflow);
            }
        }
    }
}

template <class Op, class ScalarOp> void evaluate(const Job& job, Device /*unused*/) {
    LazyTree<ScalarOp> tree(job, summarise_block<Op, ScalarOp>);
    const Span sliding = sliding_outputs(job);
    if (!sliding.empty()) {
        slide<Op>(narrowed(job, sliding), tree);
    }
    if (sliding.hi < job.outputs.hi) {
        evaluate_each(narrowed(job, {sliding.hi, job.outputs.hi}), tree);
    }
}

template <class Op, class ScalarOp>
void summarise(const Job& job, Summary summary, Device /*unused*/) {
    LazyTree<ScalarOp> tree(job, summarise_block<Op, ScalarOp>);
    write_summary(tree.op(), tree, summary);
}

template <class Op, class ScalarOp> Kernels cpu_kernels() {
    return {evaluate<Op, ScalarOp>, summarise<Op, ScalarOp>, merge_on_cpu<ScalarOp>};
}
