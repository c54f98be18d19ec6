// Turns the totals of vectors of runs into stored results.

// So many results would leave the caches before anyone reads them. Writing them past the caches
// saves reading their memory first, which is a third of the traffic.
WINDROW_INLINE bool bypasses_caches(const Job& job) {
    return lanes >= 4 && job.outputs.size() * job.out_count > 1 << 19;
}

// Where the results of one vector of runs go, one aggregate after another.
class Finished {
public:
    static constexpr int rows = lanes * run_length;

    // It keeps the reference.
    WINDROW_INLINE explicit Finished(const Job& job) : job_(job), bypasses_(bypasses_caches(job)) {}

    // For the runs whose first result is output `first`.
    WINDROW_INLINE void move_to(std::int64_t first) {
        first_ = first;
        in_place_ = !bypasses_ && job_.outputs.holds({first, first + rows});
    }

    // Finishes and stores every aggregate of the sixteen windows of each run.
    template <class Op, class Totals> WINDROW_INLINE void add(const Op& op, const Totals& totals) {
        const double min_count = job_.min_count;
        for (int o = 0; o < job_.out_count; ++o) {
            const Output out = job_.out[o];
            alignas(64) std::uint64_t values[run_length * lanes];
            const Flags flags = finish_all<run_length>(op, totals, out, min_count, Keep{values});
            transpose_to(values, room(o));
            commit(o, flags, Op::can_overflow);
        }
    }

    // For the results of an aggregate, in their order, until they are committed.
    WINDROW_INLINE std::uint64_t* room(int o) {
        if (!in_place_) {
            return staged_ + line_words;
        }
        std::uint64_t* const own = job_.out[o].values + (first_ - job_.outputs.lo);
        // Stores retire in order, so one that misses the cache would hold up all the staging.
        if (constexpr int ahead = 3 * group_rows; first_ + ahead + rows <= job_.outputs.hi) {
            prefetch<rows * sizeof *own, true>(own + ahead);
        }
        return own;
    }

    WINDROW_INLINE void commit(int o, const Flags& flags, bool check_overflow) {
        if (!in_place_) {
            write_staged(o);
        }
        if (check_overflow || job_.out[o].valid != nullptr) {
            store(flags.defined, defined_);
            store(flags.overflow, overflow_);
            write_flags(job_.out[o], check_overflow);
        }
    }

private:
    static constexpr int line_words = line_bytes / sizeof(std::uint64_t);

    struct Keep {
        std::uint64_t* first;
        WINDROW_INLINE void operator()(int j, Bits value) const { store(value, first + j * lanes); }
    };

    __attribute__((noinline)) static void transpose_to(const std::uint64_t* values,
                                                       std::uint64_t* target) {
        for (int j = 0; j < run_length; j += lanes) {
            transpose(Strided{values + j * lanes, lanes}, target + j, run_length);
        }
    }

    WINDROW_INLINE Span wanted(int earlier = 0) const {
        return Span{-earlier, rows}.overlap({job_.outputs.lo - first_, job_.outputs.hi - first_});
    }

    // Only whole cache lines can bypass the caches, so the last results wait for the next ones.
    __attribute__((noinline)) void write_staged(int o) {
        const std::uint64_t* const own = staged_ + line_words;
        std::uint64_t* const values = job_.out[o].values;
        for (int k = 0; k < line_words; k += lanes) {
            store(load(left_over_[o] + k), staged_ + k);
            store(load(staged_ + rows + k), left_over_[o] + k);
        }
        const std::int64_t place = first_ - job_.outputs.lo;
        const auto address = reinterpret_cast<std::uintptr_t>(values) + place * sizeof *values;
        if (bypasses_ && address % sizeof *values == 0 &&
            job_.outputs.holds({first_ - rows, first_ + 2 * rows})) {
            const int back = static_cast<int>(address / sizeof *values % line_words);
            for (int i = -back; i < rows - back; i += lanes) {
                store_past_caches(load(own + i), values + (place + i));
            }
        } else if (const Span part = wanted(bypasses_ ? line_words : 0); !part.empty()) {
            std::copy_n(own + part.lo, part.size(), values + (place + part.lo));
        }
    }

    __attribute__((noinline)) void write_flags(const Output& out, bool check_overflow) const {
        const Span part = wanted();
        std::uint8_t flags[rows];
        if (out.valid != nullptr && !part.empty()) {
            spread_flags(defined_, flags);
            std::copy_n(flags + part.lo, part.size(),
                        out.valid + (first_ - job_.outputs.lo + part.lo));
        }
        if (check_overflow && !part.empty() &&
            *std::max_element(overflow_, overflow_ + lanes) != 0) {
            spread_flags(overflow_, flags);
            const std::uint8_t* const found = std::find(flags + part.lo, flags + part.hi, 1);
            if (found != flags + part.hi) {
                note_overflow(job_, first_ + (found - flags));
            }
        }
    }

    WINDROW_INLINE static void spread_flags(const std::uint64_t* runs, std::uint8_t* flags) {
        for (int r = 0; r < lanes; ++r) {
            const auto run = static_cast<std::uint16_t>(runs[r]);
            for (int j = 0; j < run_length; ++j) {
                flags[r * run_length + j] = (run & (1U << j)) != 0 ? 1 : 0;
            }
        }
    }

    const Job& job_;
    bool bypasses_;
    bool in_place_ = false;
    std::int64_t first_ = 0;
    alignas(64) std::uint64_t staged_[line_words + rows];
    alignas(64) std::uint64_t left_over_[max_outputs][line_words] = {};
    std::uint64_t defined_[lanes];
    std::uint64_t overflow_[lanes];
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
