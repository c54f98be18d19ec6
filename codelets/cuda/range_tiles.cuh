// Ranges that lie close together, on the GPU: small buckets, time windows, and the sliding windows
// of heavy operators. A thread block stages the rows where its ranges start and end, and totals
// the whole runs in between once for all ranges that share them.
//
//     whole windows   [ from the first start to the last end ]
//     two strips      [ starts ]  ... the stored tree ...  [ ends ]
#pragma once

#include "stored_tree.cuh"
#include "strip.cuh"

namespace windrow::ops::gpu {

constexpr int range_threads = 128;

struct RangeTiling {
    int outputs = 0;            // of a thread block; 0 if the ranges lie too far apart for tiles
    int strip_runs = 0;         // even
    bool whole_windows = false; // which then hold one whole run at most

    explicit RangeTiling(const Job& job) {
        // Each run adds two middles, and each thread should have one.
        constexpr int most_outputs = (range_threads / 2 - 8) * run_length;
        const bool listed = job.is_listed;
        const std::int64_t step = listed ? 1 : job.ranges.step;
        whole_windows = !listed && job.ranges.width < 2 * run_length;
        if ((!listed && job.outputs.size() < run_length) ||
            step > run_length * (whole_windows ? 2 : 1)) {
            return;
        }
        outputs = static_cast<int>(lesser(most_outputs, (whole_windows ? 2560 : 1280) / step));
        // The ends of listed ranges advance unevenly.
        const std::int64_t spare = whole_windows ? job.ranges.width : listed ? outputs / 10 : 0;
        strip_runs = static_cast<int>((outputs * step + spare) / run_length + 3) & ~1;
    }
};

// Stores every aggregate of the job's output `i`, counted from its first.
template <class Op>
__device__ void store_total(const Op& op, const Job& job, std::int64_t i,
                            const typename Op::State& total) {
    for (int o = 0; o < job.out_count; ++o) {
        if (!scalar::store_result(op, total, job.out[o], job.min_count, i)) {
            note_overflow(job, job.outputs.lo + i);
        }
    }
}

// Level 0 for level_total, for the ranges from `first` on that fit. Their places count from the
// first strip's first row, with no more than one strip's length between the two.
template <class Op> class RangeTile {
public:
    using State = typename Op::State;

    static std::size_t bytes(const RangeTiling& tiling) {
        return places_offset(tiling) + tiling.outputs * sizeof(short2);
    }

    __device__ RangeTile(const Op& op, const Job& job, const RangeTiling& tiling, Span first)
        : op_(op), on_stage_(configured<OnStage<Op>>(job.parameters)), job_(job), tiling_(tiling),
          starts_(shared_words(), first.lo >> run_bits, tiling.strip_runs),
          ends_(
              shared_at<std::uint64_t>(strips_bytes(tiling) - Strip<Op>::bytes(tiling.strip_runs)),
              (tiling.whole_windows ? first.lo : first.hi) >> run_bits, tiling.strip_runs),
          apart_(
              lesser((ends_.first_row() - starts_.first_row()) >> run_bits, tiling.strip_runs + 1)),
          middles_{shared_at<State>(strips_bytes(tiling)), middle_count(tiling)},
          uppers_{shared_at<State>(strips_bytes(tiling) + middle_count(tiling) * entry_bytes),
                  upper_count(tiling)} {
#pragma unroll 1
        for (int strip = 0; strip < (tiling.whole_windows ? 1 : 2); ++strip) {
            Strip<Op>(strip == 0 ? starts_ : ends_).template fill<range_threads>(job);
        }
        middles_.clear();
        uppers_.clear();
        __syncthreads();
    }

    __device__ bool fits(Span range) const { return starts_.has(range.lo) && ends_.has(range.hi); }

    __device__ void ask(int output, Span range) const {
        const Places own{static_cast<int>(range.lo - starts_.first_row()),
                         static_cast<int>(range.hi - ends_.first_row())};
        places()[output] = make_short2(own.lo, own.hi);
        if (const Places runs = nodes_inside(own, 1);
            !tiling_.whole_windows && runs.lo < runs.hi + apart_) {
            middles_.ask(runs);
        }
    }

    // The whole block calls this, after asking and before any total.
    __device__ void prepare(const StoredTree<Op>& tree) const {
        await_stages();
        if (!tiling_.whole_windows) {
            total_middles(tree);
        }
        if constexpr (lifts_in_place<Op>) {
            const int runs = tiling_.strip_runs;
            for (int run = static_cast<int>(threadIdx.x);
                 run < (tiling_.whole_windows ? runs : 2 * runs); run += range_threads) {
                if (tiling_.whole_windows) {
                    starts_.template lift<Scan::none>(op_, run);
                } else if (run < runs) {
                    starts_.template lift<Scan::backward>(op_, run);
                } else {
                    ends_.template lift<Scan::forward>(op_, run - runs);
                }
            }
        }
        __syncthreads();
    }

    __device__ State total(int output) const {
        const short2 own = places()[output];
        return level_total(op_, *this, Places{own.x, own.y + apart_ * run_length});
    }

    __device__ State backward(Places part) const {
        return starts_.template total<Scan::backward>(on_stage_, part, !tiling_.whole_windows);
    }
    __device__ State forward(Places part) const {
        if (lifts_in_place<Op> && !tiling_.whole_windows && part.lo % run_length != 0) {
            // The scans have replaced these rows.
            const auto row = [&](std::int64_t i) {
                return lifted_at(op_, job_, starts_.first_row() + i);
            };
            return fold(op_, row, {part.lo, part.hi});
        }
        const int shift = apart_ * run_length;
        return ends_.template total<Scan::forward>(on_stage_, {part.lo - shift, part.hi - shift},
                                                   !tiling_.whole_windows);
    }
    __device__ State above(Places runs) const {
        if (tiling_.whole_windows) {
            return ends_.template total<Scan::forward>(
                on_stage_, {runs.lo * run_length, runs.hi * run_length}, false);
        }
        return middles_.at({runs.lo, runs.hi - apart_});
    }

private:
    using Shared = SharedTotals<State, range_threads>;
    static constexpr int entry_bytes = Shared::entry_bytes;

    WINDROW_INLINE static int strips_bytes(const RangeTiling& tiling) {
        return Strip<Op>::bytes(tiling.strip_runs) * (tiling.whole_windows ? 1 : 2);
    }
    WINDROW_INLINE static int middle_count(const RangeTiling& tiling) {
        return tiling.whole_windows ? 0 : 2 * tiling.strip_runs;
    }
    WINDROW_INLINE static int upper_count(const RangeTiling& tiling) {
        return middle_count(tiling) / run_length + 4;
    }
    WINDROW_INLINE static int places_offset(const RangeTiling& tiling) {
        return strips_bytes(tiling) + (middle_count(tiling) + upper_count(tiling)) * entry_bytes;
    }
    template <class T> __device__ static T* shared_at(int bytes) {
        return reinterpret_cast<T*>(shared_words() + bytes / sizeof(std::uint64_t));
    }
    __device__ short2* places() const { return shared_at<short2>(places_offset(tiling_)); }

    __device__ void total_middles(const StoredTree<Op>& tree) const {
        const Span first_runs{starts_.first_row() >> run_bits, ends_.first_row() >> run_bits};
        const Span first_nodes{first_runs.lo >> run_bits, first_runs.hi >> run_bits};
        middles_.each_asked([&](Places runs, State& /*total*/) {
            if (const Span nodes = nodes_inside(span_of(runs, first_runs), 1); !nodes.empty()) {
                uppers_.ask(places_of(nodes, first_nodes));
            }
        });
        __syncthreads();
        uppers_.each_asked([&](Places nodes, State& total) {
            total = tree.upper_total(op_, span_of(nodes, first_nodes));
        });
        __syncthreads();
        middles_.each_asked([&](Places runs, State& total) {
            total = tree.template level_total<1>(op_, span_of(runs, first_runs), [&](Span nodes) {
                return uppers_.at(places_of(nodes, first_nodes));
            });
        });
    }

    const Op& op_;
    OnStage<Op> on_stage_;
    const Job& job_;
    const RangeTiling& tiling_;
    Strip<Op> starts_;
    Strip<Op> ends_;
    int apart_;      // runs from the first strip's start to the second's
    Shared middles_; // of whole runs
    Shared uppers_;  // of level-2 nodes
};

__device__ inline Span range_at(const Job& job, std::int64_t i) {
    if (!job.is_listed) {
        return job.ranges.at(job.outputs.lo + i);
    }
    const ListedRange range = job.listed[i];
    return {range.lo, range.hi};
}

// Computed ranges fit one tile. Listed ones can leap, and then take several.
template <class Op>
__global__ __launch_bounds__(range_threads) void evaluate_range_tiles(
    const __grid_constant__ Job job, const __grid_constant__ StoredTree<Op> tree,
    const __grid_constant__ RangeTiling tiling) {
    if (job.is_listed && *job.disorder != no_overflow) {
        return;
    }
    const auto op = configured<Op>(job.parameters);
    std::int64_t first = std::int64_t{blockIdx.x} * tiling.outputs;
    for (const std::int64_t end = lesser(first + tiling.outputs, job.outputs.size());
         first < end;) {
        const RangeTile<Op> tile(op, job, tiling, range_at(job, first));
        int count = static_cast<int>(end - first);
        while (!tile.fits(range_at(job, first + count - 1))) {
            count -= (count + 3) / 4;
        }
#pragma unroll 4
        for (int i = static_cast<int>(threadIdx.x); i < count; i += range_threads) {
            tile.ask(i, range_at(job, first + i));
        }
        tile.prepare(tree);
#pragma unroll 1
        for (int i = static_cast<int>(threadIdx.x); i < count; i += range_threads) {
            store_total(op, job, first + i, tile.total(i));
        }
        first += count;
        __syncthreads();
    }
}

} // namespace windrow::ops::gpu
