// The totals of the whole runs in a tile's ranges, from three tables in shared memory. A group is
// the sixteen runs under a level-2 node.
//
//     [ suffix of a group ]  [ whole groups ]  [ prefix of a group ]
#pragma once

#include "stored_tree.cuh"
#include "strip.cuh"

namespace windrow::ops::gpu {

template <class Op> class RunTables {
public:
    using State = typename Op::State;

    // Larger states have no room for suffixes and prefixes, and fold them from the stored tree.
    static constexpr bool scanned = lifts_in_place<Op>;

    // For ranges whose starts lie within `strip_runs` runs, and their ends too.
    WINDROW_INLINE static int bytes(int strip_runs) {
        const int groups = groups_for(strip_runs);
        return static_cast<int>(sizeof(State)) *
               (groups * (2 * group_places + groups + 1) + edge_places);
    }

    // Places count runs from the groups of the two ends of `first_runs`.
    __device__ RunTables(const Op& op, const StoredTree<Op>& tree, void* memory, Span first_runs,
                         int strip_runs)
        : op_(op), tree_(tree), origin_{first_runs.lo & -run_length, first_runs.hi & -run_length},
          groups_(groups_for(strip_runs)), suffixes_(static_cast<State*>(memory)) {}

    __device__ Span origin() const { return origin_; }
    __device__ State* memory_after() const { return edges() + edge_places; }

    // If `scanned`, `threads` neighbours call this for each direction, and `scan` once it has
    // arrived.
    template <int threads> __device__ void fill(bool backward) const {
        State* const table = backward ? suffixes_ : prefixes();
        const std::int64_t first =
            backward ? origin_.lo : origin_.hi - 1; // a prefix ends before its place
#pragma unroll 1
        for (int i = static_cast<int>(threadIdx.x % threads); i < groups_ * run_length;
             i += threads) {
            if (!tree_.stores(1, first + i)) {
                table[padded(i)] = op_.identity();
                continue;
            }
            const auto* const node =
                reinterpret_cast<const std::uint64_t*>(&tree_.place(1, first + i));
#pragma unroll
            for (int w = 0; w < static_cast<int>(sizeof(State) / sizeof *node); ++w) {
                copy_word(reinterpret_cast<std::uint64_t*>(table + padded(i)) + w, node + w);
            }
        }
    }

    template <int threads, Scan direction> __device__ void scan() const {
        const int group = static_cast<int>(threadIdx.x % threads);
        if (group >= groups_) {
            return;
        }
        State* const nodes =
            (direction == Scan::backward ? suffixes_ : prefixes()) + group * group_places;
        State total = op_.identity();
#pragma unroll(sizeof(State) <= 16 ? 5 : 1)
        for (int k = 1; k < run_length; ++k) {
            State& node = nodes[direction == Scan::backward ? run_length - k : k];
            node = total =
                direction == Scan::backward ? op_.combine(node, total) : op_.combine(total, node);
        }
        nodes[0] = op_.identity();
    }

    // A warp calls this. It totals every range of groups that could be in a range of at most
    // `width` rows between the `first` and the `last`.
    __device__ void total_groups(Span first, Span last, std::int64_t width) const {
        const Span least = nodes_inside(first, first_settled_level);
        const Span most = nodes_inside(last, first_settled_level);
#pragma unroll 1
        for (int done = 0; done < (groups_ + 1) * groups_; done += warp_size) {
            const int i = done + static_cast<int>(threadIdx.x % warp_size);
            const Span nodes = span_of({i / groups_, i % groups_}, nodes_inside(origin_, 1));
            const bool wanted = !nodes.empty() && nodes.size() <= width >> 2 * run_bits &&
                                least.lo <= nodes.lo && nodes.lo <= most.lo &&
                                least.hi <= nodes.hi && nodes.hi <= most.hi;
            const State total = scanned && tree_.gap.rows.empty()
                                    ? total_by_warp(wanted ? nodes : Span{}, {least.lo, most.hi})
                                : wanted ? tree_.upper_total(op_, nodes)
                                         : op_.identity();
            if (i < (groups_ + 1) * groups_) {
                uppers()[i] = total;
            }
        }
    }

    // If `scanned`, the runs must reach a group boundary.
    __device__ State total(Places runs) const {
        const Places groups = nodes_inside(runs, 1);
        const State& upper = uppers()[groups.lo * groups_ + groups.hi];
        if constexpr (scanned) {
            return op_.combine(op_.combine(suffixes_[padded(runs.lo)], upper),
                               prefixes()[padded(runs.hi)]);
        } else {
            return tree_.template level_total<1>(op_, span_of(runs, origin_),
                                                 [&](Span /*groups*/) { return upper; });
        }
    }

private:
    static constexpr int group_places = scanned ? padded(run_length) : 0;
    static constexpr int edge_places = scanned ? 2 * warp_size : 0;

    // As upper_total, for a warp whose `groups` end near the ends of `hull`. It fetches each
    // level's nodes at both ends at once, since one thread would wait for each in turn.
    __device__ State total_by_warp(Span groups, Span hull) const {
        const int lane = static_cast<int>(threadIdx.x % warp_size);
        State total = op_.identity();
#pragma unroll 1
        for (int up = static_cast<int>(tree_.levels.hi) - first_settled_level - 1; up >= 0; --up) {
            const Span all = nodes_inside(hull, up);
            if (all.empty()) {
                continue;
            }
            const State* const nodes = &tree_.place(first_settled_level + up, all.lo);
            const int size = static_cast<int>(all.size());
            const State front = nodes[min(lane, size - 1)];
            const State back = nodes[max(size - warp_size + lane, 0)];
            __syncwarp();
            edges()[lane] = front;
            edges()[warp_size + lane] = back;
            __syncwarp();
            const auto node = [&](std::int64_t index) {
                const int i = static_cast<int>(index - all.lo);
                return edges()[i < warp_size ? i : i - size + 2 * warp_size];
            };
            total = op_.settle(fresh_total(op_, node, nodes_inside(groups, up),
                                           [&](Span /*runs*/) { return total; }));
        }
        return total;
    }

    WINDROW_INLINE static int groups_for(int strip_runs) {
        return (strip_runs + run_length - 1) / run_length + 1;
    }
    __device__ State* prefixes() const { return suffixes_ + groups_ * group_places; }
    __device__ State* uppers() const { return prefixes() + groups_ * group_places; }
    __device__ State* edges() const { return uppers() + (groups_ + 1) * groups_; }

    const Op& op_;
    const StoredTree<Op>& tree_;
    Span origin_;
    int groups_;
    State* suffixes_;
};

} // namespace windrow::ops::gpu
