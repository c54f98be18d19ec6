// Every traversal against the range tree's definition, with an operator that notices any change of
// order or grouping.
#include "config.h"
#include "tests/engine/hash_operator.hpp"
#include "tests/engine/reference.hpp"

namespace windrow::test {
namespace {

using Hash = std::optional<std::uint64_t>;

Hash join(Hash a, Hash b) {
    if (!a || !b) {
        return a ? a : b;
    }
    return ((3 * *a) ^ (*a >> 29)) + (*b ^ (*b >> 7)) + 0x9e3779b97f4a7c15;
}

Hash settled(Hash hash, std::size_t level) { return hash && level >= 2 ? *hash + 12345 : hash; }

// The tree of docs/architecture.md, with every node stored.
class Tree {
public:
    explicit Tree(const Column& column) : levels_(1) {
        for (std::int64_t row = 0; row < column.rows(); ++row) {
            levels_[0].push_back(column.present[row] != 0 ? Hash(column.words[row] + row) : Hash());
        }
        while (!levels_.back().empty()) {
            std::vector<Hash> nodes;
            for (std::int64_t i = 0; i + 16 <= std::ssize(levels_.back()); i += 16) {
                nodes.push_back(
                    settled(left_to_right(levels_.size() - 1, i, i + 16), levels_.size()));
            }
            levels_.push_back(nodes);
        }
    }

    Hash total(std::size_t level, std::int64_t lo, std::int64_t hi) const {
        const std::int64_t first_run = (lo + 15) / 16;
        const std::int64_t last_run = hi / 16;
        if (lo >= hi || first_run > last_run) {
            return settled(left_to_right(level, lo, hi), level);
        }
        Hash suffix;
        for (std::int64_t i = 16 * first_run - 1; i >= lo; --i) {
            suffix = join(levels_[level][i], suffix);
        }
        const Hash middle = total(level + 1, first_run, last_run);
        return settled(join(join(suffix, middle), left_to_right(level, 16 * last_run, hi)), level);
    }

private:
    Hash left_to_right(std::size_t level, std::int64_t lo, std::int64_t hi) const {
        Hash total;
        for (std::int64_t i = lo; i < hi; ++i) {
            total = join(total, levels_[level][i]);
        }
        return total;
    }

    std::vector<std::vector<Hash>> levels_;
};

void check(const engine::Window& window, const Column& column, const Tree& tree,
           const Setup& setup) {
    const auto domain = ops::is_float(column.type) ? ops::Domain::real : ops::Domain::integer;
    ops::Operator op{"hash", 16, false, ops::hash_cpu_kernels(domain), {}};
#ifdef WINDROW_CUDA
    op.cuda = ops::hash_cuda_kernels(domain);
#endif
    engine::Query query{window, {"hash"}, 0};
    query.custom = {{"hash", domain, {op, ops::Yields::index, 0, {}}}};
    const Column got = run(query, column, setup).at(0);
    const std::vector<Rows> windows = windows_of(window, column.rows());
    ASSERT_EQ(got.rows(), windows.size()) << describe(query, column);
    for (std::size_t i = 0; i < windows.size(); ++i) {
        ASSERT_EQ(got.words[i], tree.total(0, windows[i].lo, windows[i].hi).value_or(0))
            << "output " << i << " of " << describe(query, column) << ", partitions of "
            << setup.partition_rows;
    }
}

WINDROW_ON_EVERY_BACKEND(Order);

TEST_P(Order, EveryNarrowWidth) {
    Random random(11);
    const Column column = random_column(random, Type::i64, 4500, false);
    const Tree tree(column);
    for (const Rows widths : {Rows{1, 300}, {2270, 2320}}) {
        for (std::int64_t width = widths.lo; width < widths.hi && !HasFailure(); ++width) {
            check({engine::Shape::rolling, width}, column, tree, {device()});
        }
    }
}

TEST_P(Order, AnyWindow) {
    Random random(12);
    for (int round = 0; round < 80 && !HasFailure(); ++round) {
        const Column column =
            random_column(random, one_of(random, all_types), edge_size(random, 150'000), false);
        const Tree tree(column);
        for (int i = 0; i < 8; ++i) {
            check(random_window(random, column.rows()), column, tree,
                  random_setup(random, device()));
        }
    }
}

TEST_P(Order, WindowsOfHundredsOfPartitions) {
    using engine::Shape;
    Random random(13);
    const Column column = random_column(random, Type::u32, 2'300'123, false);
    const Tree tree(column);
    for (const engine::Window window : {engine::Window{},
                                        {Shape::rolling, 1'200'001},
                                        {Shape::rolling, ops::endless, 61},
                                        {Shape::rolling, 1'100'000, 33, engine::Anchor::centred},
                                        {Shape::bucket, 1'111'111, 100'003},
                                        {Shape::bucket, 70'000, 500'000}}) {
        check(window, column, tree, {device()});
        check(window, column, tree, {device(), 1 << 22});
    }
}

} // namespace
} // namespace windrow::test
