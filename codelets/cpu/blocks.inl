// Transposes rows and states so that each lane has one run, and totals the runs of a block.

constexpr int group_rows = group_runs * run_length;
constexpr int tile_runs = group_runs * run_length;
static_assert(group_runs % lanes == 0);

// Where the rows of a table of words start.
struct Strided {
    const std::uint64_t* first;
    std::int64_t stride;

    WINDROW_INLINE const std::uint64_t* operator()(int i) const { return first + i * stride; }
};

// The part of a table from some row and column on.
template <class RowAt> struct From {
    const RowAt& rows;
    int row;
    int column;

    WINDROW_INLINE const std::uint64_t* operator()(int i) const { return rows(row + i) + column; }
};

template <class RowAt>
WINDROW_INLINE void transpose(const RowAt& from, std::uint64_t* to, std::int64_t to_stride) {
    Bits rows[lanes];
    load_transposed(from, rows);
    for (int i = 0; i < lanes; ++i) {
        store(rows[i], to + i * to_stride);
    }
}

// Puts element k of the group's run r at `to[k * stride + r]`.
template <class RunAt>
WINDROW_INLINE void transpose_group(const RunAt& run, std::uint64_t* to, std::int64_t stride) {
    for (int r = 0; r < group_runs; r += lanes) {
        for (int k = 0; k < run_length; k += lanes) {
            transpose(From<RunAt>{run, r, k}, to + k * stride + r, stride);
        }
    }
}

template <Domain domain>
__attribute__((noinline)) void stage_group(const Rows& rows, std::int64_t first_run,
                                           std::uint64_t* values, std::int64_t stride,
                                           std::uint64_t* present) {
    WideRows<group_runs> wide;
    wide.template load<domain>(rows, first_run);
    transpose_group(Strided{wide.run(0), run_length}, values, stride);
    if constexpr (domain == Domain::integer) {
        std::copy_n(wide.present, group_runs, present);
    }
}

// Transposed runs, a lane to each. The callables of run.inl are structs, because some compilers
// give a lambda no instruction set.
template <Domain domain, bool paired, int stride> struct RunsAt {
    const std::uint64_t* values;
    const std::uint64_t* present;
    std::int64_t run; // of the first lane, in the series
    bool full = false;

    // Row k of the runs that lie `later` runs on.
    WINDROW_INLINE auto operator()(int later, int k) const {
        const auto start = static_cast<std::uint64_t>((run + later) * run_length);
        const Row row =
            staged_row<domain>(load(values + k * stride + later),
                               domain == Domain::integer ? load(present + later) : bits(0),
                               bits(start) + lane_starts(), k);
        if constexpr (paired) {
            return paired_with(row, load(values + (run_length + k) * stride + later));
        } else {
            return row;
        }
    }
    WINDROW_INLINE auto operator()(int k) const { return (*this)(0, k); }
};

template <class ScalarOp>
WINDROW_INLINE RunsAt<ScalarOp::domain, ScalarOp::paired, staged_runs>
runs_at(LazyTree<ScalarOp>& tree, std::int64_t run) {
    const auto& rows = tree.rows(run);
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
    copy_words<sizeof state>(&state, words);
    return state;
}

template <class State, class AnyBank>
WINDROW_INLINE void store_state(const State& state, AnyBank& bank, int first) {
    Bits words[AnyBank::word_count];
    copy_words<sizeof state>(words, &state);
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

template <Domain domain>
__attribute__((noinline)) void widen_group(const Rows& rows, std::int64_t first_run,
                                           WideRows<group_runs>& wide) {
    wide.template load<domain>(rows, first_run);
}

// For an operator that lifts in place: transposes, lifts and totals a vector of runs in registers.
// The lifted words are stored only with a `stride`.
template <int stride, class Op>
WINDROW_INLINE typename Op::State lift_runs(const Op& op, const WideRows<group_runs>& wide, int r,
                                            std::uint64_t* words, std::uint64_t* present) {
    const Bits flags = Op::domain == Domain::integer ? load(wide.present + r) : bits(0);
    Bits found = bits(0); // a bit for each row that is present, and from bit 32 up their count
    auto total = op.identity();
    for (int k = 0; k < run_length; k += lanes) {
        Bits rows[lanes];
        load_transposed(Strided{wide.run(r) + k, run_length}, rows);
        for (int i = 0; i < lanes; ++i) {
            const Row row = staged_row<Op::domain>(rows[i], flags, bits(0), k + i);
            const auto lifted = op.lift(row);
            total = op.combine(total, lifted);
            if constexpr (stride > 0) {
                store(word_of(lifted), words + (k + i) * stride);
                const Bits mark = bits((std::uint64_t{1} << 32) + (std::uint64_t{1} << (k + i)));
                found = select(row.present, found + mark, found);
            }
        }
    }
    if constexpr (stride > 0) {
        store(found & bits(0xffff), present);
        total.n = signed_to_real(shift_right<32>(found));
    }
    return total;
}

template <class Op, int stride, class AnyBank>
WINDROW_INLINE void total_group(const Op& op, const Job& job, std::int64_t run,
                                std::uint64_t* values, std::uint64_t* present, AnyBank& bank) {
    const int place = static_cast<int>(run & (block_runs - 1));
    if constexpr (lifts_in_place<Op>) {
        WideRows<group_runs> wide;
        widen_group<Op::domain>(job.rows, run, wide);
        for (int r = 0; r < group_runs; r += lanes) {
            constexpr int kept_stride = stride == staged_runs ? stride : 0;
            store_state(lift_runs<kept_stride>(op, wide, r, values + r, present + r), bank,
                        place + r);
        }
        return;
    }
    stage_group<Op::domain>(job.rows, run, values, stride, present);
    if constexpr (Op::paired) {
        stage_group<Domain::real>(job.partner, run, values + run_length * stride, stride, present);
    }
    for (int r = 0; r < group_runs; r += lanes) {
        const RunsAt<Op::domain, Op::paired, stride> runs{values + r, present + r, run + r};
        store_state(run_total(op, runs), bank, place + r);
    }
}

// Whether runs with these counts have all their rows.
WINDROW_INLINE bool all_full(const std::uint64_t* counts, std::int64_t runs) {
    std::uint64_t difference = 0;
    for (std::int64_t r = 0; r < runs; ++r) {
        difference |= counts[r] ^ bit_cast<std::uint64_t>(double{run_length});
    }
    return difference == 0;
}

template <class Op, class ScalarOp>
void summarise_block(const Job& job, Span runs, typename LazyTree<ScalarOp>::RunTotals& bank,
                     StagedRows<Op::paired>* kept) {
    const auto op = configured<Op>(job.parameters);
    const std::int64_t first = runs.lo & -block_runs;
    for (std::int64_t r = runs.lo - first; r < runs.hi - first; r += group_runs) {
        prefetch_rows<group_rows>(job.rows, (first + r) * run_length, 1);
        if (kept != nullptr) {
            total_group<Op, staged_runs>(op, job, first + r, &kept->values[0][r], &kept->present[r],
                                         bank);
        } else {
            alignas(64) std::uint64_t values[group_rows * (Op::paired ? 2 : 1)];
            std::uint64_t present[group_runs];
            total_group<Op, group_runs>(op, job, first + r, values, present, bank);
        }
    }
    if (kept == nullptr) {
        return;
    }
    kept->full = Op::ignores_count && all_full(bank.words[0] + (runs.lo - first), runs.size());
    if (runs.hi == first + block_runs) {
        Bank<typename ScalarOp::State, group_runs> next;
        total_group<Op, staged_runs>(op, job, runs.hi, &kept->values[0][block_runs],
                                     &kept->present[block_runs], next);
        kept->full = kept->full && all_full(next.words[0], group_runs);
    }
}

template <class T>
WINDROW_INLINE std::uint64_t sum_of_block(const Piece& piece, std::int64_t block) {
    constexpr int step = 2 * group_rows;
    std::uint64_t sum = 0;
    for (std::int64_t row = block * block_rows; row < (block + 1) * block_rows; row += step) {
        prefetch_from<step, sizeof(T)>(piece, row, 1);
        const T* const values = static_cast<const T*>(piece.values) + (row - piece.rows.lo);
        for (int i = 0; i < step; ++i) {
            sum += static_cast<std::uint64_t>(values[i]);
        }
    }
    return sum;
}

// For when only the whole block's total matters. 32-bit integers then need no more than a plain
// sum, which the first node gets.
template <class Op, class ScalarOp>
void total_block(const Job& job, Span runs, typename LazyTree<ScalarOp>::RunTotals& bank,
                 StagedRows<Op::paired>* /*kept*/) {
    if constexpr (Op::adds_up) {
        const std::int64_t block = runs.lo / block_runs;
        const Piece* const piece = job.rows.holding({block * block_rows, (block + 1) * block_rows});
        if (runs.size() == block_runs && piece != nullptr && piece->valid == nullptr &&
            size_of(piece->type) == 4) {
            const std::uint64_t sum = is_unsigned(piece->type)
                                          ? sum_of_block<std::uint32_t>(*piece, block)
                                          : sum_of_block<std::int32_t>(*piece, block);
            const auto op = configured<ScalarOp>(job.parameters);
            auto total = op.lift({sum, 0, true});
            total.n = block_rows;
            for (int run = 0; run < block_runs; ++run) {
                bank.set(run, op.identity());
            }
            return bank.set(0, total);
        }
    }
    summarise_block<Op, ScalarOp>(job, runs, bank, nullptr);
}
