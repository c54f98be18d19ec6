// The tree above a task's rows on the CPU. Nodes are computed when a range first needs them, a
// block at a time, so rows are still in cache when their own windows are evaluated.
#pragma once

#include <array>
#include <memory>
#include <unordered_map>

#include "../ops/summary.hpp"
#include "cursor.hpp"
#include "prefetch.hpp"

namespace windrow::ops {

// States stored word by word, so that a SIMD vector of them loads and stores without shuffles.
template <class State, int capacity> struct Bank {
    static constexpr int word_count = sizeof(State) / sizeof(std::uint64_t);

    alignas(64) std::uint64_t words[word_count][capacity];

    WINDROW_INLINE State get(std::int64_t i) const {
        std::uint64_t own[word_count];
        for (int w = 0; w < word_count; ++w) {
            own[w] = words[w][i];
        }
        State state;
        scalar::copy_words<sizeof state>(&state, own);
        return state;
    }
    WINDROW_INLINE void set(std::int64_t i, const State& state) {
        std::uint64_t own[word_count];
        scalar::copy_words<sizeof state>(own, &state);
        for (int w = 0; w < word_count; ++w) {
            words[w][i] = own[w];
        }
    }
};

// The few most recently used of some numbered entries.
template <class Entry, int capacity> class Recent {
public:
    Recent() : entries_(new Entry[capacity]) { keys_.fill(INT64_MIN); }

    // The entry for `key`. `fill(entry)` makes it when it is not here.
    template <class Fill> WINDROW_INLINE const Entry& get(std::int64_t key, const Fill& fill) {
        if (keys_[latest_] != key) {
            latest_ = place_for(key);
            uses_[latest_] = ++clock_;
            if (keys_[latest_] != key) {
                keys_[latest_] = key;
                fill(entries_[latest_]);
            }
        }
        return entries_[latest_];
    }

private:
    int place_for(std::int64_t key) const {
        int oldest = 0;
        for (int i = 0; i < capacity; ++i) {
            if (keys_[i] == key) {
                return i;
            }
            oldest = uses_[i] < uses_[oldest] ? i : oldest;
        }
        return oldest;
    }

    std::unique_ptr<Entry[]> entries_;
    std::array<std::int64_t, capacity> keys_{};
    std::array<std::int64_t, capacity> uses_{};
    std::int64_t clock_ = 0;
    int latest_ = 0;
};

constexpr int block_runs = block_rows / run_length;

// Runs are transposed in groups, which are whole vectors on every instruction set.
constexpr int group_runs = 8;

// What sliding windows need of a block. A group from the next block follows, for the vectors that
// reach into it.
constexpr int staged_runs = block_runs + group_runs;

template <class Op> struct StagedRows {
    // Transposed, so that a vector load gives the same row of neighbouring runs. A partner's rows
    // are rows 16 to 31. If the operator lifts in place, a row gives way to the word of those
    // before it.
    alignas(64) std::uint64_t values[run_length * (Op::paired ? 2 : 1)][staged_runs];
    alignas(64) std::uint64_t present[staged_runs];
    // The totals of the runs before each run in its level-2 node, and of those after it.
    Bank<typename Op::State, staged_runs> prefixes;
    Bank<typename Op::State, block_runs> suffixes;
};

template <class Op> class LazyTree {
public:
    using State = typename Op::State;
    using RunTotals = Bank<State, staged_runs>;
    using GroupTotals = Bank<State, run_length>;
    // The SIMD part of building the tree, for some whole groups of runs in one block: their level-1
    // nodes and, if asked, the level-2 nodes and their staged rows.
    using Summariser = void (*)(const Job&, Span runs, RunTotals&, GroupTotals*, StagedRows<Op>*);
    // Gives a block's node without those below, if it can do that sooner.
    using Shortcut = bool (*)(const Job&, std::int64_t block, State&);

    struct Block {
        StagedRows<Op> staged;
        RunTotals level1;
        GroupTotals level2;
    };

    // No range may hold other `rows`. It builds a little more, for the vectors that reach beyond.
    LazyTree(const Job& job, Span rows, Summariser summariser, Shortcut shortcut, bool keeps_rows)
        : op_(configured<Op>(job.parameters)),
          job_(job), needed_{((rows.lo - 1) >> run_bits) & -run_length,
                             ((rows.hi >> run_bits) + group_runs + run_length) & -run_length},
          summariser_(summariser), shortcut_(shortcut), keeps_rows_(keeps_rows),
          runs_(op_, {this}) {}
    LazyTree(const LazyTree&) = delete;
    LazyTree& operator=(const LazyTree&) = delete;

    const Op& op() const { return op_; }

    // The total of some whole runs of rows.
    WINDROW_INLINE State total(Span runs) { return runs_.total(runs); }

    // The total of some nodes of a settled level.
    __attribute__((noinline)) State upper_total(int level, Span nodes) {
        auto& cursor = upper_[level];
        if (!cursor) {
            cursor = std::make_unique<Cursor<Op, UpperSource>>(op_, UpperSource{this, level});
        }
        return op_.settle(cursor->total(nodes));
    }

    // It stays valid while three others are used.
    WINDROW_INLINE const Block& block(std::int64_t index) {
        return blocks_.get(index, [&](Block& block) { summarise(index, block); });
    }

    // A node of level 2 or higher.
    State node(int level, std::int64_t index) {
        if (level < block_level) {
            return block(index >> run_bits).level2.get(index % run_length);
        }
        if (nodes_inside(job_.gap.rows, level).holds(index)) {
            return slot<State>(job_.gap, {level, index});
        }
        auto& known = known_[level];
        if (const auto found = known.find(index); found != known.end()) {
            return found->second;
        }
        if (State total; level == block_level && shortcut_(job_, index, total)) {
            return known[index] = total;
        }
        const auto child = [&](std::int64_t i) { return node(level - 1, i); };
        return known[index] = settled_node(op_, child, index);
    }

private:
    struct RunSource {
        LazyTree* tree;

        WINDROW_INLINE auto run(std::int64_t index) const {
            const RunTotals& nodes = tree->block(index >> run_bits).level1;
            const std::int64_t first = (index & (run_length - 1)) * run_length;
            return [&nodes, first](int k) { return nodes.get(first + k); };
        }
        State above(Span runs) const { return tree->upper_total(first_settled_level, runs); }
    };

    struct UpperSource {
        LazyTree* tree;
        int level;

        auto run(std::int64_t index) const {
            return [*this, index](int k) { return tree->node(level, index * run_length + k); };
        }
        State above(Span runs) const { return tree->upper_total(level + 1, runs); }
    };

    __attribute__((noinline)) void summarise(std::int64_t index, Block& block) {
        const Span runs = Span{index * block_runs, (index + 1) * block_runs}.overlap(needed_);
        summariser_(job_, runs, block.level1, &block.level2, keeps_rows_ ? &block.staged : nullptr);
        // Noted now, or the block would be read again when a wide window swallows it.
        if (runs.size() == block_runs && job_.ranges.width >= block_rows) {
            const auto level2 = [&](std::int64_t i) { return block.level2.get(i); };
            known_[block_level][index] = settled_node(op_, level2, 0);
        }
    }

    const Op op_;
    const Job& job_;
    Span needed_; // runs
    Summariser summariser_;
    Shortcut shortcut_;
    bool keeps_rows_;
    Recent<Block, 4> blocks_;
    std::array<std::unordered_map<std::int64_t, State>, level_count> known_;
    Cursor<Op, RunSource> runs_;
    std::array<std::unique_ptr<Cursor<Op, UpperSource>>, level_count + 1> upper_;
};

} // namespace windrow::ops
