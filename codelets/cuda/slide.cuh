// Sliding windows on the GPU. A thread block takes a tile of tail runs, and a thread one run.
//
// A narrow window's tile stages everything from its first start to its last end, and needs one
// pass. A wide window's tile stages two strips, and gets what lies between from the stored tree:
//
//     narrow   [ tail runs | ... up to the last head run ]
//     wide     [ tail runs ]  ... level-2 totals ...  [ head runs, from a multiple of 16 ]
#pragma once

#include "shared_totals.cuh"
#include "stored_tree.cuh"

namespace windrow::ops::gpu {

constexpr int tile_runs = 128;
constexpr int strip_runs = tile_runs + run_length; // a wide tile's head strip

constexpr int band_tiles = 32;

// With states that are not small, a thread takes its windows in parts, and folds the tail run's
// suffix afresh for each.
template <class Op> constexpr bool in_parts = !scalar::is_small<Op>;
constexpr int part_windows = 4;

// The geometry of a sliding job's tiles. Tiles start at multiples of 16 runs.
struct Tiling {
    Span runs;
    int staged_runs;
    bool wide;
    bool expands;    // every tail run lies before the series, and none need be staged
    bool folds_runs; // a middle may lie inside one group
    unsigned lap;    // tiles from one to the tile whose tail is its head, or else all tiles
    unsigned laps;

    explicit Tiling(const Job& job) : runs(tail_runs(job)) {
        const std::int64_t needed = tile_runs + scalar::Reach(job.ranges.width).distance + 1;
        runs.lo &= -run_length;
        wide = needed > tile_runs + strip_runs;
        expands = wide && runs.hi + tile_runs <= 0;
        folds_runs = needed <= tile_runs + run_length;
        staged_runs = wide ? tile_runs + strip_runs : static_cast<int>(needed + needed % 2);
        const std::int64_t apart = needed / tile_runs - 1;
        lap = static_cast<unsigned>(apart > 8 * band_tiles ? lesser(apart, tiles()) : tiles());
        laps = static_cast<unsigned>(divide_up(tiles(), lap));
    }

    // Thread blocks take a band of tiles from each lap in turn, so that a strip is still in the L2
    // cache when it is needed again. Returns -1 for a block that has no tile.
    WINDROW_INLINE std::int64_t tile_of(unsigned block) const {
        if (laps == 1) {
            return block < lap ? std::int64_t{block} : -1;
        }
        const unsigned turn = block / band_tiles;
        const unsigned place = turn / laps * band_tiles + block % band_tiles;
        const std::int64_t tile = std::int64_t{turn % laps} * lap + place;
        return place < lap && tile < tiles() ? tile : -1;
    }
    std::int64_t blocks() const { return divide_up(lap, band_tiles) * band_tiles * laps; }

    WINDROW_INLINE std::int64_t tiles() const { return divide_up(runs.size(), tile_runs); }
    // Each 16 tail runs of a wide job share two level-2 totals: their heads cross one boundary.
    WINDROW_INLINE std::int64_t far_count() const {
        return wide ? 2 * tiles() * (tile_runs / run_length) : 0;
    }
};

constexpr int far_threads = 128;
// A block mostly waits for the few threads that total the upper levels, so it takes many totals.
constexpr int far_per_block = 4 * far_threads;
template <class Op> using FarUppers = SharedTotals<typename Op::State, far_threads>;
constexpr int far_uppers = far_per_block / run_length + 4;

template <class Op>
__global__
__launch_bounds__(far_threads) void far_totals(const __grid_constant__ Job job,
                                               const __grid_constant__ StoredTree<Op> tree,
                                               const Tiling tiling, typename Op::State* const far) {
    using State = typename Op::State;
    const auto op = configured<Op>(job.parameters);
    const Middles middles(job);
    const auto range_of = [&](std::int64_t i) {
        const std::int64_t first_run = tiling.runs.lo + i / 2 * run_length;
        return nodes_inside(middles.at(first_run, static_cast<int>(i % 2) * run_length), 1);
    };
    const std::int64_t start = std::int64_t{blockIdx.x} * far_per_block;
    const std::int64_t end = lesser(start + far_per_block, tiling.far_count());
    const Span first = nodes_inside(range_of(start), 1);
    const FarUppers<Op> uppers{reinterpret_cast<State*>(shared_words()), far_uppers};
    uppers.clear();
    __syncthreads();
#pragma unroll 1
    for (std::int64_t i = start + threadIdx.x; i < end; i += far_threads) {
        if (const Span blocks = nodes_inside(range_of(i), 1); !blocks.empty()) {
            uppers.ask(places_of(blocks, first));
        }
    }
    __syncthreads();
    uppers.each_asked([&](Places blocks, State& total) {
        const auto node = [&](int level, std::int64_t k) { return tree.node(level, k); };
        total = total_from(op, node, span_of(blocks, first), block_level);
    });
    __syncthreads();
    const auto above = [&](Span blocks) { return uppers.at(places_of(blocks, first)); };
#pragma unroll 1
    for (std::int64_t i = start + threadIdx.x; i < end; i += far_threads) {
        far[i] = op.settle(tree.template level_total<first_settled_level>(op, range_of(i), above));
    }
}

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

// The sixteen windows of a thread. Their counts come from presence bits, as in counted_run_total.
template <class Op> struct Windows {
    using State = typename Op::State;

    State totals[run_length];
    double first_count;
    unsigned changes; // bit j: a value enters after window j; bit 16 + j: none leaves

    __device__ Windows(const Job& job, const Tile<Op>& tile) {
        const scalar::Reach reach(job.ranges.width);
        const int t = static_cast<int>(threadIdx.x);
        const Stage<Op::domain> tail = tile.tail().after(t);
        const Stage<Op::domain> head = tile.head().after(t);
        const State middles[] = {tile.middle(t, 0), tile.middle(t, 1)};
        const auto op = configured<OnStage<Op>>(job.parameters);
        const auto tail_row = [&](int k) { return tail.row(0, k); };
        const auto head_row = [&](int later, int k) { return head.row(later, k); };
        scalar::Slider<false, OnStage<Op>, decltype(tail_row), decltype(head_row)>(
            op, reach, tail_row, head_row, middles, true)
            .slide(0, totals);

        const unsigned tails = tail.present(0);
        const unsigned heads = head.present(0) | head.present(1) << run_length;
        const int ends = __popc(tails >> 1) + __popc(heads & ((1U << reach.offset) - 1));
        // The first middle means nothing if the job has none of its windows, or if it has no room.
        const bool from_second =
            reach.distance == 0 ||
            first_output(job, tail.first_run) + run_length - reach.offset <= job.outputs.lo;
        first_count =
            from_second ? middles[1].n + (ends - __popc(head.present(0))) : middles[0].n + ends;
        changes = ((heads >> reach.offset) & 0xffffU) | (~tails >> 1) << run_length;
    }

    __device__ State operator[](int j) const {
        // Putting a small integer under the exponent of 2^52 is cheaper than converting it.
        const int steps = __popc(changes & ((1U << j) - 1) * 0x10001U) + run_length - j;
        State total = totals[j];
        total.n = __hiloint2double(0x43300000, steps) + (first_count - (0x1p52 + run_length));
        return total;
    }
};

// Writes one aggregate. Results pass through the warp's own runs of shared memory, so that
// neighbouring threads store neighbouring outputs.
template <class Op>
__device__ void store_results(const Op& op, const Job& job, const Output& out,
                              const Stage<Op::domain>& stage, const Windows<Op>& totals) {
    const int t = static_cast<int>(threadIdx.x);
    const int lane = t % warp_size;
    const Stage<Op::domain> own = stage.after(t - lane);
    const std::int64_t first = first_output(job, own.first_run);
    const Span span =
        Span{0, warp_size * run_length}.overlap({job.outputs.lo - first, job.outputs.hi - first});
    const int lo = static_cast<int>(lesser(span.lo, warp_size * run_length));
    const int hi = static_cast<int>(greater(span.hi, 0));

    std::uint64_t* const run = &own.word(lane * run_length);
    const scalar::Flags flags = scalar::finish_all<run_length>(
        op, totals, out, job.min_count, [&](int j, std::uint64_t value) { run[j] = value; });
    own.present(lane) = flags.defined;
    __syncwarp();

    std::uint64_t* const to = out.values + (first - job.outputs.lo) + lane;
    const std::uint64_t* const from = &own.word(lane);
    if (hi - lo == warp_size * run_length) {
#pragma unroll
        for (int i = 0; i < warp_size * run_length; i += warp_size) {
            to[i] = from[padded(i)];
        }
    } else {
#pragma unroll 1
        for (int i = 0; i < warp_size * run_length; i += warp_size) {
            if (lo <= lane + i && lane + i < hi) {
                to[i] = from[padded(i)];
            }
        }
    }
    if (out.valid != nullptr) {
        std::uint8_t* const valid = out.valid + (first - job.outputs.lo);
        for (int i = lo + lane; i < hi; i += warp_size) {
            valid[i] = (own.present(i >> run_bits) >> (i % run_length)) & 1U;
        }
    }
    __syncwarp();

    for (int j = 0; Op::can_overflow && (flags.overflow >> j) != 0; ++j) {
        const int i = lane * run_length + j;
        if (((flags.overflow >> j) & 1U) != 0 && lo <= i && i < hi) {
            note_overflow(job, first + i);
        }
    }
}

// The same for a part of each thread's windows, by way of the warp's own `words`. The warp's first
// window in the part is the job's result `first`, and its results `wanted` belong to the job.
template <class Op, class Totals>
__device__ void store_part(const Op& op, const Job& job, const Output& out, std::uint64_t* words,
                           std::int64_t first, Places wanted, const Totals& totals) {
    constexpr int stride = part_windows + 1;
    constexpr int runs = warp_size / part_windows; // that the warp stores at once
    const int lane = static_cast<int>(threadIdx.x) % warp_size;
    const scalar::Flags flags = scalar::finish_all<part_windows>(
        op, totals, out, job.min_count,
        [&](int j, std::uint64_t value) { words[lane * stride + j] = value; });
    words[lane * stride + part_windows] = flags.defined;
    __syncwarp();
    const int j = lane % part_windows;
    const int own = lane / part_windows * run_length + j;
    const std::uint64_t* const from = words + lane / part_windows * stride;
    std::uint64_t* const to = out.values + first + own;
#pragma unroll
    for (int run = 0; run < warp_size; run += runs) {
        if (const int i = own + run * run_length; wanted.lo <= i && i < wanted.hi) {
            to[run * run_length] = from[run * stride + j];
        }
    }
#pragma unroll 1
    for (int run = 0; out.valid != nullptr && run < warp_size; run += runs) {
        if (const int i = own + run * run_length; wanted.lo <= i && i < wanted.hi) {
            out.valid[first + i] = (from[run * stride + part_windows] >> j) & 1U;
        }
    }
    __syncwarp();
}

template <bool full, class Op>
__device__ void slide_in_parts(const Op& op, const Job& job, const Tile<Op>& tile,
                               const typename Op::State (&middles)[2]) {
    static_assert(!Op::can_overflow);
    using State = typename Op::State;
    const int t = static_cast<int>(threadIdx.x);
    const int first_lane = t - t % warp_size;
    const std::int64_t first =
        first_output(job, tile.tail().first_run + first_lane) - job.outputs.lo;
    const auto within_warp = [](std::int64_t i) {
        return static_cast<int>(lesser(greater(i, 0), warp_size * run_length));
    };
    const Places wanted{within_warp(-first), within_warp(job.outputs.size() - first)};
    std::uint64_t* const words = tile.tables() + first_lane * (part_windows + 1);

    const auto tail = [&, run = tile.tail().after(t)](int k) { return tile.row(run, 0, k); };
    const auto head = [&, run = tile.head().after(t)](int later, int k) {
        return tile.row(run, later, k);
    };
    scalar::Slider<full, Op, decltype(tail), decltype(head)> slider(
        op, scalar::Reach(job.ranges.width), tail, head, middles, full || tile.has_tail());
#pragma unroll 1
    for (int j = 0; j < run_length; j += part_windows) {
        State totals[part_windows];
        slider.slide(j, totals);
#pragma unroll 1
        for (int o = 0; o < job.out_count; ++o) {
#pragma unroll
            for (State& total : totals) {
                asm volatile("" : "+d"(total.n)); // or every offer is finished before the loop
            }
            const Places own{wanted.lo - j, wanted.hi - j};
            if constexpr (full) {
                store_part(op, job, job.out[o], words, first + j, own,
                           scalar::Steady<State>{totals, totals[0].n});
            } else {
                store_part(op, job, job.out[o], words, first + j, own, totals);
            }
        }
    }
}

template <class Op>
__device__ void slide_in_parts(const Op& op, const Job& job, const Tile<Op>& tile) {
    const int t = static_cast<int>(threadIdx.x);
    const typename Op::State middles[] = {tile.middle(t, 0), tile.middle(t, 1)};
    __syncthreads();
    if constexpr (Op::has_shortcuts) {
        const bool full = tile.is_full(t) && scalar::are_large(middles) &&
                          job.outputs.holds(first_output(job, tile.tail().first_run + t));
        if (__all_sync(whole_warp, full) != 0) {
            return slide_in_parts<true>(op, job, tile, middles);
        }
    }
    slide_in_parts<false>(op, job, tile, middles);
}

// The states in each thread's registers limit how many tiles share a processor.
template <class Op> WINDROW_INLINE constexpr int resident_tiles() {
    const std::size_t bytes = sizeof(typename Op::State);
    if (!in_parts<Op>) {
        return bytes <= 16 ? 7 : 3;
    }
    return bytes <= 32 ? 5 : bytes <= 48 ? 4 : bytes <= 64 ? 3 : 2;
}

template <class Op>
__global__ __launch_bounds__(tile_runs, resident_tiles<Op>()) void slide_tiles(
    const __grid_constant__ Job job, const Tiling tiling, const typename Op::State* const far) {
    const std::int64_t index = tiling.tile_of(blockIdx.x);
    if (index < 0) {
        return;
    }
    const Op& op = in_place<Op>(job.parameters);
    const Tile<Op> tile(op, job, tiling, index, far);
    if constexpr (in_parts<Op>) {
        slide_in_parts(op, job, tile);
    } else {
        Windows<Op> totals(job, tile);
        __syncthreads();
        for (int o = 0; o < job.out_count; ++o) {
            asm volatile("" : "+r"(totals.changes)); // or every offer is finished before the loop
            store_results(op, job, job.out[o], tile.tail(), totals);
        }
    }
}

template <class Op> struct SlidePlan {
    using State = typename Op::State;

    Tiling tiling;
    StoredTree<Op> tree;

    explicit SlidePlan(const Job& job)
        : tiling(job), tree(job.ranges.hull(job.outputs), job.gap, first_settled_level,
                            tiling.wide ? job.ranges.width : 0) {}

    std::size_t scratch_bytes() const { return tree.bytes() + sizeof(State) * tiling.far_count(); }

    void run(const Job& job, Device device) {
        build(job, tree, device);
        State* const far = tree.nodes + tree.bytes() / sizeof(State);
        launch(far_totals<Op>, divide_up(tiling.far_count(), far_per_block), far_threads,
               far_uppers * FarUppers<Op>::entry_bytes, device, job, tree, tiling, far);
        launch(slide_tiles<Op>, tiling.blocks(), tile_runs, Tile<Op>::bytes(tiling), device, job,
               tiling, static_cast<const State*>(far));
    }
};

} // namespace windrow::ops::gpu
