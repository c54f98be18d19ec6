// Longer ranges that lie close together, on the GPU: time windows and hopping windows.
// A thread block stages the rows where its ranges start and end, and
// looks up the whole runs in between.
#pragma once

#include "range_tiling.cuh"
#include "run_tables.cuh"

namespace windrow::ops::gpu {

// Two strips, for the ranges from `first` on that fit. Half of the threads prepare each. The places
// of a range's ends count from the groups of runs in which the strips begin.
template <class Op> class RangeTile {
public:
    using State = typename Op::State;

    static std::size_t bytes(int strip_runs) {
        return 2 * Strip<Op>::bytes(strip_runs) + RunTables<Op>::bytes(strip_runs) +
               (shares_middles ? 2 * strip_runs * Middles::entry_bytes : 0);
    }

    __device__ RangeTile(const Op& op, const Job& job, const StoredTree<Op>& tree, int strip_runs,
                         Span first)
        : op_(op), on_stage_(configured<OnStage<Op>>(job.parameters)), job_(job), tree_(tree),
          starts_(after_strips(0, strip_runs), first.lo >> run_bits, strip_runs),
          ends_(after_strips(1, strip_runs), first.hi >> run_bits, strip_runs),
          runs_(op, tree, after_strips(2, strip_runs), {starts_.first_run(), ends_.first_run()},
                strip_runs),
          middles_{runs_.memory_after(), 2 * strip_runs},
          skipped_(places_of({starts_.first_row(), ends_.first_row()}, origin())),
          apart_(static_cast<int>(lesser(origin().size(), far_apart))) {
        Strip<Op>(on_starts() ? starts_ : ends_).template fill<half>(job);
        if constexpr (shares_middles) {
            middles_.clear();
        } else {
            runs_.template fill<half>(on_starts());
        }
    }

    __device__ Span origin() const {
        return {runs_.origin().lo * run_length, runs_.origin().hi * run_length};
    }
    __device__ bool fits(Span range) const { return starts_.has(range.lo) && ends_.has(range.hi); }

    // The whole block calls this before any total. The `count` outputs from `first` on must fit.
    __device__ void prepare(std::int64_t first, int count, Span first_range,
                            Span last_range) const {
        if (threadIdx.x / warp_size == 1) {
            runs_.total_groups(first_range, last_range, job_.ranges.width);
        }
        await_stages();
        if constexpr (shares_middles) {
            for (int i = static_cast<int>(threadIdx.x); i < count; i += range_threads) {
                if (const Places range = at(first + i); reaches(1, range)) {
                    middles_.ask(nodes_inside(in_strips(range), 1));
                }
            }
            __syncthreads();
            middles_.each_asked([&](Places runs, State& total) {
                const Places first_runs = nodes_inside(skipped_, 1);
                total = runs_.total({first_runs.lo + runs.lo, first_runs.hi + runs.hi});
            });
        } else {
            on_starts() ? scan<Scan::backward>(starts_) : scan<Scan::forward>(ends_);
        }
        __syncthreads();
    }

    __device__ Places at(std::int64_t output) const {
        return places_of(range_at(job_, output), origin());
    }

    // Whether a range reaches a boundary between the nodes of a level.
    __device__ bool reaches(int level, Places range) const {
        const Places nodes = nodes_inside(Places{range.lo, range.hi + apart_}, level);
        return nodes.lo <= nodes.hi;
    }

    // For a range that reaches a boundary of level 2. It takes no branch.
    __device__ State long_total(Places range) const {
        return with_ends(range, runs_.total(nodes_inside(range, 1)));
    }

    __device__ State total(Places range) const {
        if (!reaches(1, range)) {
            return inside_run(range);
        }
        return with_ends(range, middle(range));
    }

private:
    using Middles = SharedTotals<State, range_threads>;
    // Neighbouring ranges have the same whole runs. Without scans, those are totalled once for all.
    static constexpr bool shares_middles = !RunTables<Op>::scanned;
    static constexpr int half = range_threads / 2;
    static constexpr int far_apart = 1 << 16; // more rows than a strip has

    __device__ static std::uint64_t* after_strips(int strips, int strip_runs) {
        return shared_words() + strips * Strip<Op>::bytes(strip_runs) / sizeof(std::uint64_t);
    }
    __device__ static bool on_starts() { return threadIdx.x < half; }

    template <Scan direction> __device__ void scan(const Strip<Op>& strip) const {
        strip.template lift<half, direction>(op_);
        runs_.template scan<half, direction>();
    }

    __device__ Places in_strips(Places range) const {
        return {range.lo - skipped_.lo, range.hi - skipped_.hi};
    }

    // The total of the whole runs in a range.
    __device__ State middle(Places range) const {
        if constexpr (shares_middles) {
            return middles_.at(nodes_inside(in_strips(range), 1));
        } else {
            const Places runs = nodes_inside(range, 1);
            return reaches(2, range)
                       ? runs_.total(runs)
                       : tree_.template fold<1, false>(op_, span_of(runs, runs_.origin()));
        }
    }

    __device__ State with_ends(Places range, const State& between) const {
        const auto [lo, hi] = in_strips(range);
        const State before =
            op_.combine(starts_.template end_total<Scan::backward>(on_stage_, lo), between);
        return op_.combine(before, ends_.template end_total<Scan::forward>(on_stage_, hi));
    }

    __device__ State inside_run(Places range) const {
        if constexpr (lifts_in_place<Op>) { // the scans have replaced these rows
            const auto row = [&](std::int64_t i) { return lifted_at(op_, job_, i); };
            return fold(op_, row, span_of(range, origin()));
        } else {
            return ends_.template total<Scan::forward>(
                on_stage_, {range.lo - apart_ - skipped_.hi, range.hi - skipped_.hi});
        }
    }

    const Op& op_;
    OnStage<Op> on_stage_;
    const Job& job_;
    const StoredTree<Op>& tree_;
    Strip<Op> starts_;
    Strip<Op> ends_;
    RunTables<Op> runs_;
    Middles middles_;
    Places skipped_; // where the strips begin
    int apart_;      // rows from one origin to the other
};

// Evaluates a thread's `count` listed ranges from `i` on together, if those of its whole warp are
// long. Their loads then overlap, and each aggregate is looked up once.
template <class Op>
__device__ bool evaluate_long(const Op& op, const Job& job, const RangeTile<Op>& tile,
                              std::int64_t i, int count, Span spare) {
    Places ranges[ranges_per_thread];
    bool all_long = true;
#pragma unroll
    for (int j = 0; j < ranges_per_thread; ++j) {
        ListedRange range{static_cast<std::uint32_t>(spare.lo),
                          static_cast<std::uint32_t>(spare.hi)};
        if (j < count) {
            range = job.listed[i + j * range_threads];
        }
        ranges[j] = places_of({range.lo, range.hi}, tile.origin());
        all_long &= tile.reaches(2, ranges[j]);
    }
    if (__all_sync(whole_warp, all_long) == 0) {
        return false;
    }
    typename Op::State totals[ranges_per_thread];
#pragma unroll
    for (int j = 0; j < ranges_per_thread; ++j) {
        totals[j] = tile.long_total(ranges[j]);
    }
    store_totals<ranges_per_thread>(op, job, i, totals, count);
    return true;
}

// With small states, a block mostly waits, so more of them are worth a few spilled registers.
#if __CUDA_ARCH__ >= 800
template <class Op> constexpr int resident_range_tiles = lifts_in_place<Op> ? 8 : 0;
#else
template <class Op> constexpr int resident_range_tiles = 0; // shared memory limits them anyway
#endif

// Computed ranges fit one tile. Listed ones can leap, and then take several.
template <class Op>
__global__ __launch_bounds__(range_threads, resident_range_tiles<Op>) void evaluate_range_tiles(
    const __grid_constant__ Job job, const __grid_constant__ StoredTree<Op> tree,
    const __grid_constant__ RangeTiling tiling) {
    const auto op = configured<Op>(job.parameters);
    const int t = static_cast<int>(threadIdx.x);
    std::int64_t first = std::int64_t{blockIdx.x} * tiling.outputs;
    for (const std::int64_t end = lesser(first + tiling.outputs, job.outputs.size());
         first < end;) {
        int count = static_cast<int>(end - first);
        const Span first_range = range_at(job, first);
        Span last_range = range_at(job, end - 1);
        if (job.is_listed && t * run_length < count) {
            prefetch(job.listed + first + t * run_length);
        }
        const RangeTile<Op> tile(op, job, tree, tiling.strip_runs, first_range);
        while (!tile.fits(last_range)) {
            count -= (count + 3) / 4;
            last_range = range_at(job, first + count - 1);
        }
        tile.prepare(first, count, first_range, last_range);

        bool done = false;
        if constexpr (lifts_in_place<Op>) {
            const int own = (count - t + range_threads - 1) / range_threads;
            done = job.is_listed && evaluate_long(op, job, tile, first + t, own, last_range);
        }
#pragma unroll 1
        for (int i = t; i < count && !done; i += range_threads) {
            store_total(op, job, first + i, tile.total(tile.at(first + i)));
        }
        first += count;
        __syncthreads();
    }
}

} // namespace windrow::ops::gpu
