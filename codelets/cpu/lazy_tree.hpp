// The tree above a task's rows on the CPU. Nodes are computed when a range first needs them, a
// block at a time, so rows are still in cache when their own windows are evaluated.
#pragma once

#include <array>
#include <memory>
#include <unordered_map>
#include <vector>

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

// A block's rows, transposed so that a vector load gives the same row of neighbouring runs. A
// group from the next block follows, for the vectors that reach into it. A partner's rows are
// rows 16 to 31 of each run.
constexpr int staged_runs = block_runs + group_runs;

template <bool paired> struct StagedRows {
    alignas(64) std::uint64_t values[run_length * (paired ? 2 : 1)][staged_runs];
    alignas(64) std::uint64_t present[staged_runs];
    bool full; // no row is missing
};

template <class Op> class LazyTree {
public:
    using State = typename Op::State;
    using Staged = StagedRows<Op::paired>;
    using RunTotals = Bank<State, block_runs>;
    // The SIMD part of building the tree: the level-1 nodes of some whole groups in one block and,
    // if asked, their rows.
    using Summariser = void (*)(const Job&, Span runs, RunTotals&, Staged*);

    // No range may hold other `rows`. It builds a little more, for the vectors that reach beyond.
    LazyTree(const Job& job, Span rows, Summariser summariser, bool keeps_rows)
        : op_(configured<Op>(job.parameters)),
          job_(job), needed_{((rows.lo >> run_bits) - 2) & -run_length,
                             ((rows.hi >> run_bits) + 2 * run_length) & -run_length},
          summariser_(summariser), keeps_rows_(keeps_rows), runs_(op_, {this}) {
        upper_.reserve(level_count - first_settled_level);
        for (int level = first_settled_level; level < level_count; ++level) {
            upper_.emplace_back(op_, UpperSource{this, level});
        }
    }
    LazyTree(const LazyTree&) = delete;
    LazyTree& operator=(const LazyTree&) = delete;

    const Op& op() const { return op_; }

    // The total of some whole runs of rows.
    WINDROW_INLINE State total(Span runs) { return runs_.total(runs); }

    // The total of some nodes of a settled level.
    __attribute__((noinline)) State upper_total(int level, Span nodes) {
        return op_.settle(upper_[level - first_settled_level].total(nodes));
    }

    // The next two point into a block, which stays valid while three others are used.

    // The sixteen level-1 nodes under level-2 node `index`, whose words lie `block_runs` apart.
    WINDROW_INLINE const std::uint64_t* runs_under(std::int64_t index) {
        const auto* const words =
            reinterpret_cast<const std::uint64_t*>(&block(index >> run_bits).level1);
        return words + (index & (run_length - 1)) * run_length;
    }

    // The rows of the block that holds `run`.
    WINDROW_INLINE const Staged& rows(std::int64_t run) {
        return block(run >> (2 * run_bits)).rows;
    }

    // A node of level 2 or higher.
    State node(int level, std::int64_t index) {
        if (level < block_level) {
            return block(index >> run_bits).level2[index % run_length];
        }
        if (nodes_inside(job_.gap.rows, level).holds(index)) {
            return slot<State>(job_.gap, {level, index});
        }
        auto& known = known_[level];
        if (const auto found = known.find(index); found != known.end()) {
            return found->second;
        }
        const auto child = [&](std::int64_t i) { return node(level - 1, i); };
        return known[index] = settled_node(op_, child, index);
    }

private:
    struct Block {
        Staged rows;
        RunTotals level1;
        State level2[run_length];
    };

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

    WINDROW_INLINE const Block& block(std::int64_t index) {
        index = greater(index, -1); // all blocks before the series are alike
        return blocks_.get(index, [&](Block& block) { summarise(index, block); });
    }

    __attribute__((noinline)) void summarise(std::int64_t index, Block& block) {
        const Span all{index * block_runs, (index + 1) * block_runs};
        const Span runs = index < 0 ? all : all.overlap(needed_);
        for (int run = 0; runs.size() < block_runs && run < block_runs; ++run) {
            block.level1.set(run, op_.identity());
        }
        if (!runs.empty()) {
            summariser_(job_, runs, block.level1, keeps_rows_ ? &block.rows : nullptr);
        }
        const auto child = [&](std::int64_t i) { return block.level1.get(i); };
        for (int k = 0; k < run_length; ++k) {
            block.level2[k] = settled_node(op_, child, k);
        }
        // Noted now, or the block would be read again when a wide window swallows it.
        const auto level2 = [&](std::int64_t i) { return block.level2[i]; };
        known_[block_level][index] = settled_node(op_, level2, 0);
    }

    const Op op_;
    const Job& job_;
    Span needed_; // runs
    Summariser summariser_;
    bool keeps_rows_;
    Recent<Block, 4> blocks_;
    std::array<std::unordered_map<std::int64_t, State>, level_count> known_;
    Cursor<Op, RunSource> runs_;
    std::vector<Cursor<Op, UpperSource>> upper_;
};

} // namespace windrow::ops
