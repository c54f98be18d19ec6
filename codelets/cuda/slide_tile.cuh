// What a thread block stages for its sliding windows.
#pragma once

#include "slide_tiling.cuh"

namespace windrow::ops::gpu {

// A tile in shared memory: its rows, and what `middle` needs of levels 1 and 2. Runs are numbered
// from the start of that memory. Both strips begin at a multiple of 16 runs, so groups of 16, the
// runs of level 1, fall where they do in the series.
template <class Op> class Tile {
public:
    using State = typename Op::State;

    static std::size_t bytes(const Tiling& tiling) {
        const int runs = tiling.staged_runs;
        const int states = (tiling.folds_runs ? 2 : 1) * table_size(runs) + padded(tile_runs) +
                           group_count(runs) + 2 * tail_groups;
        return Stage<Op::domain>::bytes(columns * (runs - skipped_runs(tiling))) +
               sizeof(State) * states;
    }

    // The whole thread block calls this. `far` is the array that far_totals wrote.
    __device__ Tile(const Op& op, const Job& job, const Tiling& tiling, std::int64_t index,
                    const State* far)
        : op_(op), runs_(tiling.staged_runs), skipped_(skipped_runs(tiling)), wide_(tiling.wide),
          folds_runs_(tiling.folds_runs), tail_{shared_words(), tiling.runs.lo + index * tile_runs},
          head_(tail_),
          tables_(reinterpret_cast<State*>(tail_.after(columns * (runs_ - skipped_)).words)) {
        const std::int64_t first_head = tail_.first_run + scalar::Reach(job.ranges.width).distance;
        if (wide_) {
            head_ = {tail_.after(tile_runs - skipped_).words, first_head & -run_length};
        }
        head_shift_ = static_cast<int>(first_head - head_.first_run);
        Stage<Op::domain> stage = tail_;
#pragma unroll 1
        for (int strip = 0; strip < (wide_ ? 2 : 1); ++strip) {
            const int runs = !wide_ ? runs_ : strip == 0 ? tile_runs : strip_runs;
            if (strip > 0 || has_tail()) {
                stage.template fill<tile_runs>(job.rows, runs);
                if constexpr (Op::paired) {
                    partners(stage).template fill<tile_runs>(job.partner, runs);
                }
            }
            stage = head_;
        }
        if (const int t = static_cast<int>(threadIdx.x); wide_ && t < 2 * tail_groups) {
            uppers()[t] = far[index * 2 * tail_groups + t];
        }
        if (const std::int64_t later = tiling.tile_of(blockIdx.x + tiles_ahead); later >= 0) {
            prefetch_run(job.rows,
                         (first_head + (later - index) * tile_runs + threadIdx.x) * run_length);
        }
        await_stages();
        total_runs();
        if (scalar::Reach(job.ranges.width).distance > 0) {
            scan_groups();
        }
    }

    __device__ bool has_tail() const { return !in_parts<Op> || skipped_ == 0; }
    // Row k of a run of the tail or the head.
    __device__ auto row(const Stage<Op::domain>& stage, int run, int k) const {
        if constexpr (Op::paired) {
            return paired_with(stage.row(run, k), partners(stage).row(run, k).value);
        } else {
            return stage.row(run, k);
        }
    }
    // Whether no row is missing in a tail run, nor in its two head runs.
    __device__ bool is_full(int run) const {
        return has_tail() &&
               (head().present(run) & head().present(run + 1) & tail_.present(run)) == 0xffff;
    }
    // Free once all threads have their middles.
    __device__ std::uint64_t* tables() const { return reinterpret_cast<std::uint64_t*>(tables_); }

    __device__ const Stage<Op::domain>& tail() const { return tail_; }
    __device__ Stage<Op::domain> head() const { return head_.after(head_shift_); }

    // `middles[head_run]` of a Slider.
    __device__ State middle(int run, int head_run) const {
        const int end = run + head_shift_ + head_run;
        const int group = run >> run_bits;
        const Tables tables{*this,
                            2 * group + (end >> run_bits) - (head_shift_ >> run_bits) - group};
        return level_total(op_, tables, {run + 1, wide_ ? apart + tile_runs + end : end});
    }

private:
    static constexpr int columns = Op::paired ? 2 : 1;
    static constexpr int tiles_ahead = 512; // about as many as run at once
    static constexpr int tail_groups = tile_runs / run_length;
    // A wide tile's head strip is said to lie this much later, so that there is always a part
    // above.
    static constexpr int apart = 1 << 16;

    // Small states leave no registers for the choice.
    WINDROW_INLINE static int skipped_runs(const Tiling& tiling) {
        return in_parts<Op> && tiling.expands ? tile_runs : 0;
    }
    WINDROW_INLINE static constexpr int group_count(int runs) {
        return (runs + run_length - 1) / run_length;
    }
    WINDROW_INLINE static constexpr int table_size(int runs) {
        return padded(group_count(runs) * run_length);
    }
    __device__ Stage<Domain::real> partners(const Stage<Op::domain>& stage) const {
        return {stage.after(runs_ - skipped_).words, stage.first_run};
    }
    __device__ State* prefixes() const { return tables_; } // inclusive
    __device__ State* suffixes() const { return prefixes() + table_size(runs_); }
    __device__ State* groups() const { return suffixes() + padded(tile_runs); } // level 2
    // The level-2 totals, two for each group of tail runs: its heads cross one group boundary.
    __device__ State* uppers() const { return groups() + group_count(runs_); }
    __device__ State* nodes() const { return uppers() + 2 * tail_groups; } // if it folds runs

    // Level 1 for level_total.
    struct Tables {
        const Tile& tile;
        int upper;

        __device__ State backward(Span span) const {
            return span.empty() ? tile.op_.identity() : tile.suffixes()[padded(span.lo)];
        }
        __device__ State forward(Span span) const {
            const int lo = static_cast<int>(span.lo) & (apart - 1);
            const int hi = static_cast<int>(span.hi) & (apart - 1);
            if (lo % run_length == 0 && lo < hi) {
                return tile.prefixes()[padded(hi - 1)];
            }
            State total = tile.op_.identity();
#pragma unroll 1
            for (int i = padded(lo), end = i + hi - lo; i < end; ++i) {
                total = tile.op_.combine(total, tile.nodes()[i]);
            }
            return total;
        }
        __device__ State above(Span /*groups*/) const { return tile.uppers()[upper]; }
    };

    // Both scans work in place.
    __device__ void set_node(int run, const State& node) const {
        prefixes()[padded(run)] = node;
        if (run < tile_runs) {
            suffixes()[padded(run)] = node;
        }
        if (folds_runs_) {
            nodes()[padded(run)] = node;
        }
    }

    __device__ void total_runs() const {
        if (!has_tail()) {
            set_node(static_cast<int>(threadIdx.x), op_.identity());
        }
        for (int run = skipped_ + static_cast<int>(threadIdx.x); run < runs_; run += tile_runs) {
            const Stage<Op::domain> own =
                wide_ && run >= tile_runs ? head_.after(run - tile_runs) : tail_.after(run);
            const auto counted = counted_run_total(op_, [&](int k) {
                const auto row = this->row(own, 0, k);
                if constexpr (lifts_in_place<Op>) {
                    own.words[k] = word_of(op_.lift(row));
                }
                return row;
            });
            set_node(run, counted.total);
            own.present(0) = counted.present;
        }
        if (const int run = runs_ + static_cast<int>(threadIdx.x);
            padded(run) < table_size(runs_)) {
            set_node(run, op_.identity()); // the rest of the last group
        }
        __syncthreads();
    }

    // One warp scans the groups forwards, a thread to each, and another one backwards.
    __device__ void scan_groups() const {
        const int t = static_cast<int>(threadIdx.x);
        const int first = padded(t % warp_size * run_length);
        State total = op_.identity();
        if (t * run_length < runs_) {
#pragma unroll(in_parts <Op> ? 1 : run_length)
            for (int i = first; i < first + run_length; ++i) {
                prefixes()[i] = total = op_.combine(total, prefixes()[i]);
            }
            groups()[t] = op_.settle(total);
        } else if (has_tail() && t >= warp_size && t < warp_size + tail_groups) {
#pragma unroll(in_parts <Op> ? 1 : run_length)
            for (int i = first + run_length - 1; i >= first; --i) {
                suffixes()[i] = total = op_.combine(suffixes()[i], total);
            }
        }
        __syncwarp();
        if (!wide_ && t < 2 * tail_groups) {
            uppers()[t] = near_total(
                {t / 2 + 1, lesser(t / 2 + (head_shift_ >> run_bits) + t % 2, runs_ >> run_bits)});
        }
        __syncthreads();
    }

    // The total of some of a narrow tile's level-2 nodes. They are too few to fill a run.
    __device__ State near_total(Span own_groups) const {
        const std::int64_t first = tail_.first_run >> run_bits;
        const auto node = [&](std::int64_t i) { return groups()[static_cast<int>(i - first)]; };
        const Span range{greater(first + own_groups.lo, 0), first + own_groups.hi};
        return op_.settle(fresh_total(op_, node, range, [&](Span) { return op_.identity(); }));
    }

    const Op& op_;
    int runs_;
    int skipped_; // of those, in the stage
    bool wide_;
    bool folds_runs_;
    Stage<Op::domain> tail_;
    Stage<Op::domain> head_;
    State* tables_;
    int head_shift_; // from a run's place in the tail to that of its head run 0 in `head_`
};

} // namespace windrow::ops::gpu
