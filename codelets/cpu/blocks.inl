// Transposes rows and states so that each lane has one run.

constexpr int group_rows = group_runs * run_length;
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

// Transposed runs, a lane to each. The callables of run.inl are structs, because some compilers
// give a lambda no instruction set.
template <Domain domain, bool paired> struct RunsAt {
    const std::uint64_t* values;
    const std::uint64_t* present;
    std::int64_t run; // of the first lane, in the series
    int stride = staged_runs;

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
WINDROW_INLINE RunsAt<ScalarOp::domain, ScalarOp::paired>
runs_at(const StagedRows<ScalarOp>& staged, std::int64_t run) {
    const std::int64_t place = run & (block_runs - 1);
    return {&staged.values[0][place], &staged.present[place], run};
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

template <Domain domain, int runs>
__attribute__((noinline)) void widen_otherwise(const Rows& rows, std::int64_t first_run,
                                               WideRows<runs>& wide) {
    wide.template load<domain>(rows, first_run);
}

template <Domain domain, int runs>
WINDROW_INLINE void widen_runs(const Rows& rows, std::int64_t first_run, WideRows<runs>& wide) {
    const Piece& piece = rows.pieces[greater(rows.count - 1, 0)];
    const Span span{first_run * run_length, (first_run + runs) * run_length};
    if (domain == Domain::real && piece.rows.holds(span) && piece.type == Type::f64 &&
        piece.valid == nullptr) {
        wide.values = static_cast<const double*>(piece.values) + (span.lo - piece.rows.lo);
    } else {
        widen_otherwise<domain>(rows, first_run, wide);
    }
}

template <Domain domain>
__attribute__((noinline)) void stage_group(const Rows& rows, std::int64_t first_run,
                                           std::uint64_t* values, std::int64_t stride,
                                           std::uint64_t* present) {
    WideRows<group_runs> wide;
    widen_runs<domain>(rows, first_run, wide);
    transpose_group(Strided{wide.run(0), run_length}, values, stride);
    if constexpr (domain == Domain::integer) {
        std::copy_n(wide.present, group_runs, present);
    }
}
