// Totals the runs of a block, and stages its rows.

template <class Runs> WINDROW_INLINE bool has_all_rows(const Runs& runs) {
    Mask all = always();
    for (int k = 0; k < run_length; ++k) {
        all = both(all, runs(k).present);
    }
    return every(all);
}

// Writes the nodes of a group of runs from `place` on, and with `kept` its staged rows.
template <class Op, class ScalarOp>
WINDROW_INLINE void total_group(const Op& op, const Job& job, std::int64_t run, int place,
                                bool& gaps, typename LazyTree<ScalarOp>::RunTotals& bank,
                                StagedRows<ScalarOp>* kept) {
    if constexpr (lifts_in_place<Op>) {
        WideRows<group_runs> wide;
        widen_runs<Op::domain>(job.rows, run, wide);
        WINDROW_ROLLED
        for (int r = 0; r < group_runs; r += lanes) {
            store_state(kept != nullptr
                            ? scan_runs<staged_runs>(op, wide, r, gaps, &kept->values[0][place + r],
                                                     &kept->present[place + r])
                            : scan_runs<0>(op, wide, r, gaps, nullptr, nullptr),
                        bank, place + r);
        }
    } else {
        alignas(64) std::uint64_t own[group_rows * (Op::paired ? 2 : 1) + group_runs];
        std::uint64_t* const present = kept != nullptr ? &kept->present[place] : own;
        std::uint64_t* const values = kept != nullptr ? &kept->values[0][place] : own + group_runs;
        const int stride = kept != nullptr ? staged_runs : group_runs;
        stage_group<Op::domain>(job.rows, run, values, stride, present);
        if constexpr (Op::paired) {
            stage_group<Domain::real>(job.partner, run, values + run_length * stride, stride,
                                      present);
        }
        WINDROW_ROLLED
        for (int r = 0; r < group_runs; r += lanes) {
            const RunsAt<Op::domain, Op::paired> runs{values + r, present + r, run + r, stride};
            store_state(Op::has_shortcuts && has_all_rows(runs)
                            ? run_total<Op::has_shortcuts>(op, runs)
                            : run_total(op, runs),
                        bank, place + r);
        }
    }
}

template <class Op, class ScalarOp>
void summarise_block(const Job& job, Span runs, typename LazyTree<ScalarOp>::RunTotals& bank,
                     typename LazyTree<ScalarOp>::GroupTotals* groups, StagedRows<ScalarOp>* kept) {
    const auto op = configured<Op>(job.parameters);
    const std::int64_t first = runs.lo & -block_runs;
    const Span places{runs.lo - first, runs.hi - first};
    const bool reaches_next = kept != nullptr && places.hi == block_runs;
    bool gaps = false;
    for (int place = static_cast<int>(places.lo); place < (reaches_next ? staged_runs : places.hi);
         place += group_runs) {
        if (place < block_runs) {
            prefetch_rows<group_rows>(job.rows, (first + place) * run_length, 1);
        }
        total_group<Op, ScalarOp>(op, job, first + place, place, gaps, bank, kept);
    }
    if (groups != nullptr) {
        scan_groups<Op, ScalarOp>(op, places, bank, *groups,
                                  job.ranges.width >= 2 * run_length - 1 ? kept : nullptr);
    }
    if (reaches_next) {
        const auto one_lane = configured<ScalarOp>(job.parameters);
        auto total = one_lane.identity();
        WINDROW_ROLLED
        for (int place = block_runs; place < staged_runs; ++place) {
            kept->prefixes.set(place, total);
            total = one_lane.combine(total, bank.get(place));
        }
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

// 32-bit integers need no more than a plain sum.
template <class ScalarOp>
bool total_at_once([[maybe_unused]] const Job& job, [[maybe_unused]] std::int64_t block,
                   [[maybe_unused]] typename ScalarOp::State& total) {
    if constexpr (ScalarOp::adds_up) {
        const Piece* const piece = job.rows.holding({block * block_rows, (block + 1) * block_rows});
        if (piece != nullptr && piece->valid == nullptr && size_of(piece->type) == 4) {
            const std::uint64_t sum = is_unsigned(piece->type)
                                          ? sum_of_block<std::uint32_t>(*piece, block)
                                          : sum_of_block<std::int32_t>(*piece, block);
            total = configured<ScalarOp>(job.parameters).lift({sum, 0, true});
            total.n = block_rows;
            return true;
        }
    }
    return false;
}
