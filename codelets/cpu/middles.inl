// The middle terms of a tile. They are sliding windows too, of two widths over level 1, so they
// take the same path one level up: a tile's level-1 nodes are one group.
template <class Op, class ScalarOp> class TileMiddles {
public:
    using State = typename Op::State;
    using TileBank = Bank<typename ScalarOp::State, tile_runs>;

    // For the tile from `first_run`, a multiple of 16.
    __attribute__((noinline)) void fill(const Job& job, LazyTree<ScalarOp>& tree,
                                        std::int64_t first_run) {
        const Middles middles(job);
        if (middles.distance < 2) {
            fill_with_single_runs(tree, first_run, middles.distance == 1);
            return;
        }
        Reach reach(middles.distance - 1);
        const std::int64_t first = first_run >> run_bits;
        TileBank tails;
        TileBank heads[2];
        Bank<typename ScalarOp::State, group_runs> uppers[2];
        stage(tree, first, tails);
        for (int head = 0; head < 2; ++head) {
            stage(tree, first + reach.distance + head, heads[head]);
        }
        for (int i = 0; i < 2 * group_runs; ++i) {
            const Span runs = middles.at(first_run + i / 2 * run_length, i % 2 * run_length);
            uppers[i % 2].set(i / 2, tree.upper_total(first_settled_level, nodes_inside(runs, 1)));
        }

        const auto op = configured<OnNodes>(job.parameters);
        for (TileBank& bank : banks_) {
            TileBank transposed;
            for (int r = 0; r < group_runs; r += lanes) {
                State totals[run_length];
                slide_run(op, reach, Tails{&tails, r}, StatesAt<State, TileBank>{heads, r},
                          StatesAt<State, Bank<typename ScalarOp::State, group_runs>>{uppers, r},
                          totals);
                for (int j = 0; j < run_length; ++j) {
                    store_state(totals[j], transposed, j * group_runs + r);
                }
            }
            for (int w = 0; w < TileBank::word_count; ++w) {
                for (int r = 0; r < group_runs; r += lanes) {
                    for (int j = 0; j < run_length; j += lanes) {
                        transpose(Strided{&transposed.words[w][j * group_runs + r], group_runs},
                                  &bank.words[w][r * run_length + j], run_length);
                    }
                }
            }
            ++reach.offset; // one node wider
        }
    }

    WINDROW_INLINE StatesAt<State, TileBank> at(int run) const { return {banks_, run}; }

private:
    struct OnNodes : Op {
        static constexpr bool has_shortcuts = false;
        WINDROW_INLINE const State& lift(const State& node) const { return node; }
    };

    // One word of the level-1 nodes under a group of level-2 nodes, which may lie in two blocks.
    struct RunsOfNodes {
        const std::uint64_t* runs[group_runs];
        int word;

        WINDROW_INLINE const std::uint64_t* operator()(int r) const {
            return runs[r] + word * block_runs;
        }
    };

    struct Tails {
        const TileBank* bank;
        int first;

        WINDROW_INLINE State operator()(int k) const {
            return StatesAt<State, TileBank>{bank, first}(0, k);
        }
    };

    // The first middle is empty, and the second is the next run if the windows `reach` beyond it.
    void fill_with_single_runs(LazyTree<ScalarOp>& tree, std::int64_t first_run, bool reach) {
        for (int run = 0; run < tile_runs; ++run) {
            banks_[0].set(run, tree.op().identity());
        }
        if (!reach) {
            banks_[1] = banks_[0];
            return;
        }
        for (int r = 0; r < tile_runs; r += run_length) {
            const std::uint64_t* const own = tree.runs_under((first_run + r) >> run_bits);
            const std::uint64_t* const next = tree.runs_under(((first_run + r) >> run_bits) + 1);
            for (int w = 0; w < TileBank::word_count; ++w) {
                std::copy_n(own + w * block_runs + 1, run_length - 1, &banks_[1].words[w][r]);
                banks_[1].words[w][r + run_length - 1] = next[w * block_runs];
            }
        }
    }

    __attribute__((noinline)) static void stage(LazyTree<ScalarOp>& tree, std::int64_t first,
                                                TileBank& to) {
        RunsOfNodes nodes{};
        for (int r = 0; r < group_runs; ++r) {
            nodes.runs[r] = tree.runs_under(first + r);
        }
        for (; nodes.word < TileBank::word_count; ++nodes.word) {
            transpose_group(nodes, to.words[nodes.word], group_runs);
        }
    }

    TileBank banks_[2];
};
