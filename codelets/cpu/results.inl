// Turns the totals of a vector of runs into stored results.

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
