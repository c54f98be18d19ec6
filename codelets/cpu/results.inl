// Turns the totals of vectors of runs into stored results.

// So many results would leave the caches before anyone reads them. Writing them past the caches
// saves reading their memory first, which is a third of the traffic.
WINDROW_INLINE bool bypasses_caches(const Job& job) {
    return lanes >= 4 && job.outputs.size() * job.out_count > 1 << 19;
}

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
    __attribute__((noinline)) void write(const Job& job, bool check_overflow) {
        const Span wanted =
            Span{0, rows}.overlap({job.outputs.lo - first_, job.outputs.hi - first_});
        if (wanted.empty()) {
            return;
        }
        const Output& out = job.out[output_];
        const std::int64_t place = first_ - job.outputs.lo;
        bypasses_caches(job) ? write_past_caches(job, out.values)
                             : write_values(job, out.values, wanted);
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
    static constexpr int line_words = line_bytes / sizeof(std::uint64_t);

    WINDROW_INLINE void transpose_to(std::uint64_t* target) const {
        for (int j = 0; j < run_length; j += lanes) {
            transpose(Strided{values_[j], lanes}, target + j, run_length);
        }
    }

    WINDROW_INLINE void write_values(const Job& job, std::uint64_t* values, Span wanted) const {
        const std::int64_t place = first_ - job.outputs.lo;
        // Stores retire in order, so one that misses the cache would hold up all the staging.
        if (constexpr int ahead = 3 * group_rows; first_ + ahead + rows <= job.outputs.hi) {
            prefetch<rows * sizeof *values, true>(values + (place + ahead));
        }
        std::uint64_t partial[rows];
        transpose_to(wanted.size() == rows ? values + place : partial);
        if (wanted.size() < rows) {
            std::copy_n(partial + wanted.lo, wanted.size(), values + (place + wanted.lo));
        }
    }

    // Only whole cache lines can bypass the caches, so the last results wait for the next ones.
    WINDROW_INLINE void write_past_caches(const Job& job, std::uint64_t* values) {
        alignas(64) std::uint64_t staged[line_words + rows];
        std::uint64_t* const own = staged + line_words;
        transpose_to(own);
        for (int k = 0; k < line_words; k += lanes) {
            store(load(left_over_[output_] + k), staged + k);
            store(load(staged + rows + k), left_over_[output_] + k);
        }
        const std::int64_t place = first_ - job.outputs.lo;
        const auto address = reinterpret_cast<std::uintptr_t>(values + place);
        if (address % sizeof *values == 0 &&
            job.outputs.holds({first_ - rows, first_ + 2 * rows})) {
            const int back = static_cast<int>(address / sizeof *values % line_words);
            for (int i = -back; i < rows - back; i += lanes) {
                store_past_caches(load(own + i), values + (place + i));
            }
        } else {
            const Span wanted = Span{-line_words, rows}.overlap({-place, job.outputs.hi - first_});
            std::copy_n(own + wanted.lo, wanted.size(), values + (place + wanted.lo));
        }
    }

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
    alignas(64) std::uint64_t left_over_[max_outputs][line_words] = {};
    std::uint64_t defined_[lanes];
    std::uint64_t overflow_[lanes];
    int output_ = 0;
    std::int64_t first_ = -rows; // before any job's outputs
};

struct StoreAt {
    std::uint64_t* place;
    WINDROW_INLINE void operator()(int /*only*/, Bits value) const { store(value, place); }
};

// For the totals of listed ranges, which are computed one by one.
template <class Op, class ScalarOp>
void finish_listed(const Work& work, const ListedTotals<ScalarOp>& totals, Span outputs) {
    const auto op = configured<Op>(work.parameters);
    const std::int64_t count = outputs.size();
    for (int o = 0; o < work.out_count; ++o) {
        const Output out = work.out[o];
        alignas(64) std::uint64_t values[listed_batch], defined[listed_batch],
            overflow[listed_batch];
        for (int i = 0; i < count; i += lanes) {
            const auto total = load_state<typename Op::State>(totals, i);
            const Flags flags = finish_all<1>(op, &total, out, work.min_count, StoreAt{values + i});
            store(flags.defined, defined + i);
            store(flags.overflow, overflow + i);
        }
        std::copy_n(values, count, out.values + outputs.lo);
        if (out.valid != nullptr) {
            std::copy_n(defined, count, out.valid + outputs.lo);
        }
        if (Op::can_overflow) {
            if (const auto i = std::find(overflow, overflow + count, 1) - overflow; i < count) {
                note_overflow(work, outputs.lo + i);
            }
        }
    }
}
