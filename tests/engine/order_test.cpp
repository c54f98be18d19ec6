// Every traversal against the range tree's definition, with an operator that notices any change of
// order or grouping.
#include "tests/engine/hash_tree.hpp"
#include "tests/engine/reference.hpp"

namespace windrow::test {
namespace {

void check(const engine::Window& window, const Column& column, const Tree& tree,
           const Setup& setup) {
    const engine::Query query = hash_query(window, column.type);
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
    for (int round = 0; round < rounds(80) && !HasFailure(); ++round) {
        const Column column =
            random_column(random, one_of(random, all_types), edge_size(random, 150'000), false);
        const Tree tree(column);
        for (int i = 0; i < 8; ++i) {
            check(random_window(random, column.rows()), column, tree,
                  random_setup(random, device()));
        }
    }
}

#ifdef WINDROW_CUDA
// With less than any supported GPU has, no large tile fits.
TEST(SharedMemory, ASmallLimitChangesNoBit) {
    if (runtime::cuda_workers() == 0) {
        GTEST_SKIP() << "needs a GPU";
    }
    const std::size_t real = std::exchange(ops::shared_memory_limit(), 48 << 10);
    Random random(14);
    for (int round = 0; round < rounds(40) && !HasFailure(); ++round) {
        const Column column = random_column(random, one_of(random, all_types), 30'000, true);
        engine::Query query{{engine::Shape::rolling, one_of(random, {5, 1000, 2200, 9000}),
                             one_of(random, {1, 1, 3})},
                            all_aggregates,
                            1};
        query.aggregates.insert(query.aggregates.end(), {"kurt", "corr:x", "ewma:9"});
        query.expressions = engine::parse_definitions("r = x + 1");
        query.precise = round % 2 == 0;
        EXPECT_TRUE(
            same_bits(run(query, column, {runtime::Device::cuda, 1 << 15}), run(query, column, {})))
            << describe(query, column);
    }
    ops::shared_memory_limit() = real;
}
#endif

TEST_P(Order, WindowsOfHundredsOfPartitions) {
    using engine::Shape;
    Random random(13);
    const Column column = random_column(random, Type::u32, 2'300'123, false);
    const Tree tree(column);
    for (const engine::Window& window : {engine::Window{},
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
