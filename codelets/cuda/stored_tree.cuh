// The tree above a task's rows on the GPU, built level by level in scratch memory.
#pragma once

#include "../ops/summary.hpp"
#include "stage.cuh"

namespace windrow::ops::gpu {

// Stores the nodes of levels `levels` that lie inside `rows` but not inside the gap.
template <class Op> struct StoredTree {
    using State = typename Op::State;

    Span rows;
    Summary gap;
    Span levels;
    bool one_range = false; // `rows` is the only range, so levels 1 and 2 matter only at its ends
    State* nodes = nullptr;
    std::int64_t starts[level_count + 1] = {}; // where each level begins in `nodes`

    // Plans the levels from `lowest` up to the highest that a window of `width` rows can use.
    StoredTree(Span all_rows, Summary gap_summary, int lowest, std::int64_t width)
        : rows(all_rows), gap(gap_summary), levels{lowest, lowest} {
        for (; (lesser(width, rows.size()) >> (run_bits * levels.hi)) > 0; ++levels.hi) {
            const int level = static_cast<int>(levels.hi);
            starts[level + 1] = starts[level] + kept(level).size() - skipped(level).size();
        }
    }

    std::size_t bytes() const { return sizeof(State) * starts[levels.hi]; }

    WINDROW_INLINE Span kept(int level) const { return whole_nodes(rows, level); }
    WINDROW_INLINE Span skipped(int level) const { return whole_nodes(gap.rows, level); }

    __device__ bool stores(int level, std::int64_t index) const {
        return kept(level).holds(index) && !skipped(level).holds(index);
    }

    __device__ State& place(int level, std::int64_t index) const {
        const Span hole = skipped(level);
        return nodes[starts[level] + index - kept(level).lo - (index >= hole.hi ? hole.size() : 0)];
    }

    __device__ const State& node(int level, std::int64_t index) const {
        return skipped(level).holds(index) ? slot<State>(gap, {level, index}) : place(level, index);
    }

    __device__ void offer(int level, std::int64_t index, const State& state) const {
        const bool inner =
            nodes_inside(rows, block_level).holds(index >> (run_bits * (block_level - level)));
        if (levels.holds(level) && kept(level).holds(index) &&
            !(one_range && inner && level < block_level)) {
            place(level, index) = state;
        }
    }

    __device__ State from_children(const Op& op, int level, std::int64_t index) const {
        const Span children{index * run_length, (index + 1) * run_length};
        if (children.overlap(skipped(level - 1)).empty()) {
            const State* const first = &place(level - 1, children.lo); // their loads overlap
            return settled_node(
                op, [&](std::int64_t k) { return first[k]; }, 0);
        }
        State total = node(level - 1, children.lo);
#pragma unroll 1
        for (std::int64_t i = children.lo + 1; i < children.hi; ++i) {
            total = op.combine(total, node(level - 1, i));
        }
        return op.settle(total);
    }

    __device__ State upper_total(const Op& op, Span range) const {
        return ops::upper_total(
            op, [&](int level, std::int64_t i) { return node(level, i); }, range);
    }

    // For a stored level below the blocks', where a run's nodes lie side by side. `above(nodes)` is
    // the total of some nodes of the next level.
    template <int level, class Above>
    __device__ State level_total(const Op& op, Span range, const Above& above) const {
        const Runs<level, Above> runs{op, *this, above};
        return ops::level_total(op, runs, range);
    }

    // Part of one such run.
    template <int level, bool from_end> __device__ State fold(const Op& op, Span span) const {
        const int count = static_cast<int>(span.size());
        const State* const first = &place(level, span.lo);
        State total = op.identity();
#pragma unroll(sizeof(State) <= 16 ? 4 : 1)
        for (int i = 0; i < count; ++i) {
            total =
                from_end ? op.combine(first[count - 1 - i], total) : op.combine(total, first[i]);
        }
        return total;
    }

private:
    template <int level, class Above> struct Runs {
        const Op& op;
        const StoredTree& tree;
        const Above& above;

        __device__ State backward(Span span) const { return tree.fold<level, true>(op, span); }
        __device__ State forward(Span span) const { return tree.fold<level, false>(op, span); }
    };
};

constexpr int block_threads = block_rows / run_length;

// Whether threads may total other rows than their run's, within their level-2 node.
template <class Op> WINDROW_INLINE bool shuffles_rows(const StoredTree<Op>& tree) {
    return Op::commutes && !tree.levels.holds(1);
}

// A run of 32-bit values is only four vector loads, which is cheaper than staging it, and leaves
// the shared memory to the L1 cache. Shuffled rows load well without a stage too.
template <class Op> WINDROW_INLINE bool needs_stage(const Rows& rows, const StoredTree<Op>& tree) {
    return size_of(rows.pieces[0].type) == 8 && !shuffles_rows(tree);
}

// The total of sixteen values, in vectors that lie `stride` apart from element `first` of `piece`.
template <class T, bool flagged, class Op>
__device__ typename Op::State vectors_total(const Op& op, const Piece& piece, std::int64_t first,
                                            int stride, std::int64_t first_row) {
    constexpr int per_vector = sizeof(uint4) / sizeof(T);
    struct Values {
        T at[per_vector];
    };
    static_assert(!flagged || per_vector == sizeof(unsigned));
    Values vectors[run_length / per_vector];
    unsigned flags[run_length / per_vector] = {};
    const auto* const values =
        reinterpret_cast<const uint4*>(static_cast<const T*>(piece.values) + first);
#pragma unroll
    for (int k = 0; k < run_length / per_vector; ++k) {
        vectors[k] = bit_cast<Values>(__ldg(values + k * stride));
        if constexpr (flagged) {
            flags[k] = __ldg(reinterpret_cast<const unsigned*>(piece.valid + first) + k * stride);
        }
    }
    // Comparing floats takes a fifth of the instructions that their 64-bit keys do. These functions
    // skip NaN, and put -0 below +0.
    if constexpr (Op::keeps_extreme && Op::domain == Domain::real && std::is_same_v<T, float>) {
        float ends[] = {NAN, NAN};
        int count = 0;
#pragma unroll
        for (int k = 0; k < run_length; ++k) {
            const float value = vectors[k / per_vector].at[k % per_vector];
            ends[0] = fminf(ends[0], value);
            ends[1] = fmaxf(ends[1], value);
            count += isnan(value) ? 0 : 1;
        }
        const auto lifted = [&](float end) {
            return op.lift(scalar::staged_row<Op::domain>(widen<Op::domain>(end), 0, first_row, 0));
        };
        auto total = op.combine(lifted(ends[0]), lifted(ends[1]));
        total.n = count;
        return total;
    } else {
        const auto row = [&](int k) {
            const bool valid =
                !flagged || (flags[k / per_vector] & 0xffU << k % per_vector * 8) != 0;
            const auto value = widen<Op::domain>(vectors[k / per_vector].at[k % per_vector]);
            return scalar::staged_row<Op::domain>(Op::domain == Domain::real && !valid ? nan_bits
                                                                                       : value,
                                                  valid ? 0xffff : 0, first_row, k);
        };
        return counted_run_total(op, row).total;
    }
}

template <class Op>
__device__ typename Op::State unstaged_total(const Op& op, const Rows& rows, std::int64_t run,
                                             bool shuffled) {
    const int threads = shuffled ? run_length : 1; // that share their rows
    const Span shared{(run & -threads) * run_length, ((run & -threads) + threads) * run_length};
    const Piece* const piece = rows.holding(shared);
    const std::size_t size = piece != nullptr ? size_of(piece->type) : 0;
    const std::int64_t start = piece != nullptr ? shared.lo - piece->rows.lo : 0;
    const auto aligned = [&](const void* array, std::size_t element, std::size_t to) {
        return (reinterpret_cast<std::uintptr_t>(array) + start * element) % to == 0;
    };
    // Floats mark a missing value with NaN, so few of them have validity bytes.
    const bool flagged = piece != nullptr && piece->valid != nullptr;
    const bool plain =
        flagged ? size == 4 && piece->type != Type::f32 && aligned(piece->valid, 1, 4)
                : size == 4 || (size == 8 && shuffled && is_native(piece->type, Op::domain));
    const Span own{run * run_length, (run + 1) * run_length};
    if (!plain || !aligned(piece->values, size, sizeof(uint4))) {
        return fold(
            op, [&](std::int64_t row) { return op.lift(row_at<Op::domain>(rows, row)); }, own);
    }
    const auto total = [&](auto type, auto with_flags) {
        using T = decltype(type);
        const std::int64_t first = start + (run & (threads - 1)) * (sizeof(uint4) / sizeof(T));
        return vectors_total<T, decltype(with_flags)::value>(op, *piece, first, threads, own.lo);
    };
    if constexpr (Op::commutes) {
        if (size == 8) {
            using Native = std::conditional_t<Op::domain == Domain::real, double, std::uint64_t>;
            return total(Native(), std::false_type());
        }
    }
    const auto integers = [&](auto with_flags) {
        return piece->type == Type::u32 ? total(std::uint32_t(), with_flags)
                                        : total(std::int32_t(), with_flags);
    };
    return piece->type == Type::f32 ? total(float(), std::false_type())
           : flagged                ? integers(std::true_type())
                                    : integers(std::false_type());
}

// From each thread's run to levels 2 and 3, by way of `shared`. Calls `keep(level, place, node)`.
template <class Op, class Keep>
__device__ void climb_block(const Op& op, typename Op::State total, typename Op::State* shared,
                            const Keep& keep) {
    const int t = static_cast<int>(threadIdx.x);
    const auto child = [&](std::int64_t i) { return shared[padded(i)]; };
    shared[padded(t)] = total;
    __syncthreads();
    if (t < run_length) {
        total = settled_node(op, child, t);
        keep(2, t, total);
        __syncwarp(0xffff);
        shared[t] = total;
        __syncwarp(0xffff);
    }
    if (t == 0) {
        keep(block_level, 0, settled_node(op, child, 0));
    }
}

// Levels 1 to 3. A thread block takes one block of rows, and a thread one run.
template <class Op>
__global__ __launch_bounds__(block_threads) void summarise_blocks(
    const __grid_constant__ Job job, const __grid_constant__ StoredTree<Op> tree) {
    using State = typename Op::State;
    admit_next_kernel();
    const Op& op = in_place<Op>(job.parameters);
    const int t = static_cast<int>(threadIdx.x);
    const Span hole = tree.skipped(block_level);
    std::int64_t block = tree.rows.lo / block_rows + blockIdx.x;
    block += block >= hole.lo ? hole.size() : 0;

    const std::int64_t run = block * block_threads + t;
    State total;
    if constexpr (Op::paired) {
        const auto row = [&](std::int64_t r) { return lifted_at(op, job, r); };
        total = fold(op, row, {run * run_length, (run + 1) * run_length});
    } else if (needs_stage(job.rows, tree)) {
        const Stage<Op::domain> stage{shared_words(), block * block_threads};
        stage.template fill<block_threads>(job.rows, block_threads);
        await_stages();
        total = counted_run_total(op, [&](int k) { return stage.row(t, k); }).total;
        __syncthreads();
    } else {
        total = unstaged_total(op, job.rows, run, shuffles_rows(tree));
    }
    tree.offer(1, run, total);

    // The rows are done with: their memory now holds the nodes, padded like the rows were.
    climb_block(op, total, reinterpret_cast<State*>(shared_words()),
                [&](int level, int place, const State& node) {
                    tree.offer(level, level == block_level ? block : block * run_length + place,
                               node);
                });
}

// Each thread reads other cache lines, which a processor looks up one at a time. So blocks are
// small.
constexpr int climb_threads = warp_size;

// Levels from 4 up, a thread to a node. Several levels need a grid of one block.
template <class Op>
__global__ __launch_bounds__(climb_threads) void climb(const Parameters parameters,
                                                       const __grid_constant__ StoredTree<Op> tree,
                                                       const Span levels) {
    await_earlier_kernels();
    const auto op = configured<Op>(parameters);
    for (int level = static_cast<int>(levels.lo); level < levels.hi; ++level) {
        if (grid_thread() < tree.starts[level + 1] - tree.starts[level]) {
            const Span hole = tree.skipped(level);
            std::int64_t index = tree.kept(level).lo + grid_thread();
            index += index >= hole.lo ? hole.size() : 0;
            tree.place(level, index) = tree.from_children(op, level, index);
        }
        __syncthreads();
    }
}

// Fills `tree`, whose nodes go to the start of the scratch memory.
template <class Op> void build(const Job& job, StoredTree<Op>& tree, Device device) {
    using State = typename Op::State;
    tree.nodes = static_cast<State*>(device.scratch);
    if (tree.levels.empty()) {
        return;
    }
    const std::int64_t blocks = divide_up(tree.rows.hi, block_rows) - tree.rows.lo / block_rows -
                                tree.skipped(block_level).size();
    const auto shared =
        greater(Stage<Op::domain>::bytes(needs_stage(job.rows, tree) ? block_threads : 0),
                sizeof(State) * (block_threads + run_length));
    launch(summarise_blocks<Op>, job.blocks_totalled ? 0 : blocks, block_threads, shared, device,
           job, tree);

    for (Span levels{block_level + 1, 0}; levels.lo < tree.levels.hi; levels.lo = levels.hi) {
        const std::int64_t count = tree.starts[levels.lo + 1] - tree.starts[levels.lo];
        const std::int64_t grid = greater(divide_up(count, climb_threads), 1);
        levels.hi = grid == 1 ? tree.levels.hi : levels.lo + 1;
        launch_early(climb<Op>, grid, climb_threads, 0, device, job.parameters, tree, levels);
    }
}

} // namespace windrow::ops::gpu
