// Turns the totals of vectors of runs into stored results.

// One aggregate's results for one vector of runs, still transposed. They wait here until the next
// ones need the room, so that the next windows slide while the last divisions are under way.
class Finished {
public:
    static constexpr int rows = lanes * run_length;

    // Finishes every aggregate of one vector of runs, from output `first` on.
    template <class Op, class Totals>
    WINDROW_INLINE void add(const Op& op, const Job& job, std::int64_t first,
                            const Totals& totals) {
        for (int o = 0; o < job.out_count; ++o) {
            write(job, Op::can_overflow);
            const Output out = job.out[o];
            const Flags flags = finish_all<run_length>(op, totals, out, job.min_count, Keep{*this});
            store(flags.defined, defined_);
            store(flags.overflow, overflow_);
            output_ = o;
            first_ = first;
        }
    }

    // Stores those of the waiting results that belong to the job.
    __attribute__((noinline)) void write(const Job& job, bool check_overflow) const {
        const Span wanted =
            Span{0, rows}.overlap({job.outputs.lo - first_, job.outputs.hi - first_});
        if (wanted.empty()) {
            return;
        }
        const Output& out = job.out[output_];
        const std::int64_t place = first_ - job.outputs.lo;
        // Stores retire in order, so one that misses the cache would hold up all the staging.
        if (constexpr int ahead = 3 * group_rows; first_ + ahead + rows <= job.outputs.hi) {
            prefetch<rows * sizeof *out.values, true>(out.values + (place + ahead));
        }
        std::uint64_t partial[rows];
        std::uint64_t* const target = wanted.size() == rows ? out.values + place : partial;
        for (int j = 0; j < run_length; j += lanes) {
            transpose(Strided{values_[j], lanes}, target + j, run_length);
        }
        if (target == partial) {
            std::copy_n(partial + wanted.lo, wanted.size(), out.values + (place + wanted.lo));
        }
        if (out.valid != nullptr) {
            std::uint8_t flags[rows];
            spread_flags(defined_, flags);
            std::copy_n(flags + wanted.lo, wanted.size(), out.valid + (place + wanted.lo));
        }
        if (check_overflow && *std::max_element(overflow_, overflow_ + lanes) != 0) {
            std::uint8_t flags[rows];
            spread_flags(overflow_, flags);
            const std::uint8_t* const found = std::find(flags + wanted.lo, flags + wanted.hi, 1);
            if (found != flags + wanted.hi) {
                note_overflow(job, first_ + (found - flags));
            }
        }
    }

private:
    struct Keep {
        Finished& finished;
        WINDROW_INLINE void operator()(int j, Bits value) const {
            store(value, finished.values_[j]);
        }
    };

    WINDROW_INLINE static void spread_flags(const std::uint64_t* runs, std::uint8_t* flags) {
        for (int r = 0; r < lanes; ++r) {
            const auto run = static_cast<std::uint16_t>(runs[r]);
            for (int j = 0; j < run_length; ++j) {
                flags[r * run_length + j] = (run & (1U << j)) != 0 ? 1 : 0;
            }
        }
    }

    alignas(64) std::uint64_t values_[run_length][lanes];
    std::uint64_t defined_[lanes];
    std::uint64_t overflow_[lanes];
    int output_ = 0;
    std::int64_t first_ = -rows; // before any job's outputs
};
