// Streaming: when results appear, which rows are kept, and columns that change their type.
#include <cmath>

#include "tests/engine/harness.hpp"

namespace windrow::test {
namespace {

using engine::Query;
using engine::Shape;

engine::StreamOptions small_partitions() {
    engine::StreamOptions options;
    options.partition_rows = ops::block_rows;
    options.flag_floats = true;
    return options;
}

TEST(Stream, FlushDeliversExactlyTheCompleteWindows) {
    Random random(21);
    const Array rows = random_column(random, Type::f64, 10, true).array();
    for (const auto& [window, complete] : {std::pair{engine::Window{Shape::rolling, 4}, 10},
                                           {{Shape::rolling, 4, 1, engine::Anchor::forward}, 7},
                                           {{Shape::rolling, 4, 1, {}, engine::Closed::left}, 10},
                                           {{Shape::bucket, 5, 5}, 2},
                                           {{Shape::bucket, 3, 3}, 3},
                                           {{}, 0}}) {
        std::int64_t delivered = 0;
        engine::RowStream stream(
            engine::bind_query({window, {"sum"}, {}}, {{"x", Type::f64}}), small_partitions(),
            [&](const engine::Results& results) { delivered = results.outputs.hi; });
        stream.push({10, {rows}}, true, false);
        stream.flush();
        EXPECT_EQ(delivered, complete);
    }
}

TEST(Stream, RowsAreKeptOnlyWhileAWindowCanStartInThem) {
    Random random(22);
    const Array rows = random_column(random, Type::f64, ops::block_rows, true).array();
    for (const auto& [window, most] : {std::pair{engine::Window{}, 2},
                                       {{Shape::rolling, ops::endless}, 2},
                                       {{Shape::rolling, 10 * ops::block_rows}, 12},
                                       {{Shape::bucket, 500'000, 500'000}, 2},
                                       {{Shape::bucket, 10, 500'000}, 2}}) {
        engine::RowStream stream(engine::bind_query({window, {"var"}, {}}, {{"x", Type::f64}}),
                                 small_partitions(), [](const engine::Results& /*results*/) {});
        int alive = 0;
        for (int i = 0; i < 300; ++i) {
            ++alive;
            const runtime::Bytes counted(rows.values.get(), [&](std::byte* /*rows*/) { --alive; });
            stream.push({ops::block_rows, {{Type::f64, counted, nullptr}}}, true, false);
            stream.flush();
            ASSERT_LE(alive, most + 1) << "width " << window.width << ", partition " << i;
        }
    }
}

TEST(Stream, AColumnThatWidensLateGetsTheBitsOfOneThatWasWideAllAlong) {
    Random random(23);
    Column integers{Type::i64, {}, {}};
    Column reals;
    for (int i = 0; i < 90'000; ++i) {
        integers.words.push_back(random() >> 20);
        integers.present.push_back(i % 7 != 0 ? 1 : 0);
        reals.add(i % 7 != 0 ? static_cast<double>(integers.words.back()) : NAN);
    }
    Column huge = integers;
    huge.type = Type::u64;
    constexpr std::int64_t change = 80'001;
    for (const Column& wide : {reals, huge}) {
        for (const engine::Window& window : {engine::Window{}, {Shape::bucket, 85'000, 1000}}) {
            const Query query{window, all_aggregates, {}};
            std::vector<Column> got;
            engine::RowStream stream(engine::bind_query(query, {{"x", Type::i64, true}}),
                                     small_partitions(),
                                     [&](const engine::Results& results) { append(got, results); });
            stream.push({change, {integers.array()}}, true, false);
            stream.push({wide.rows() - change, {wide.array().from(change)}}, true, false);
            stream.finish();
            EXPECT_TRUE(same_bits(got, run(query, wide, {})));
        }
    }
}

} // namespace
} // namespace windrow::test
