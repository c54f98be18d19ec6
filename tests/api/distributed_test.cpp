// Runs under mpirun. A job on distributed handles must give the bits of one on a rank's own.
#include <algorithm>
#include <bit>
#include <deque>
#include <random>

#include <gtest/gtest.h>
#include <starpu_mpi.h>
#include <windrow/windrow.hpp>

namespace windrow {
namespace {

constexpr std::int64_t rows = 60'000;

// 64-bit words in some chunks, which go to the ranks in turn from `first_owner` on. Without that
// they are this rank's own.
class Column {
public:
    Column(std::vector<std::uint64_t> all, std::int64_t chunks, std::optional<int> first_owner)
        : words(std::move(all)) {
        static starpu_mpi_tag_t next_tag = 0;
        const std::int64_t size = std::ssize(words);
        for (std::int64_t i = 0; i < chunks; ++i) {
            const int owner =
                (first_owner.value_or(0) + static_cast<int>(i)) % starpu_mpi_world_size();
            const bool own = !first_owner || owner == starpu_mpi_world_rank();
            const std::int64_t start = size * i / chunks;
            const std::int64_t count = size * (i + 1) / chunks - start;
            starpu_vector_data_register(&handles.emplace_back(), own ? STARPU_MAIN_RAM : -1,
                                        own ? reinterpret_cast<std::uintptr_t>(&words[start]) : 0,
                                        count, sizeof words[0]);
            if (first_owner) {
                starpu_mpi_data_register(handles.back(), next_tag++, owner);
            }
            owned.insert(owned.end(), count, own);
        }
    }
    ~Column() { release(); }
    Column(const Column&) = delete;
    Column& operator=(const Column&) = delete;

    void release() { std::ranges::for_each(std::exchange(handles, {}), starpu_data_unregister); }

    std::vector<std::uint64_t> words;
    std::vector<bool> owned;
    std::vector<starpu_data_handle_t> handles;
};

std::vector<std::uint64_t> random_words(windrow_type type) {
    std::mt19937_64 random(type);
    std::vector<std::uint64_t> words(rows);
    std::ranges::generate(words, [&] {
        const std::uint64_t word = random();
        return type == WINDROW_F64
                   ? std::bit_cast<std::uint64_t>(static_cast<double>(word % 99'991) / 7)
                   : word % 13;
    });
    return words;
}

// Result i begins on rank `i * skew`.
std::deque<Column> run(const Plan& plan, std::int64_t chunks, std::optional<int> skew) {
    std::deque<Column> inputs;
    std::deque<Column> results;
    std::vector<Handles> from;
    std::vector<Handles> to;
    for (const windrow_field& field : plan.inputs()) {
        from.emplace_back(inputs.emplace_back(random_words(field.type), chunks, skew).handles);
    }
    const std::int64_t count = plan.result_rows(rows);
    for (int i = 0; i < std::ssize(plan.results()); ++i) {
        to.emplace_back(results
                            .emplace_back(std::vector<std::uint64_t>(count),
                                          std::min(count, chunks > 1 ? chunks + 2 : 1),
                                          skew ? std::optional(i * *skew) : std::nullopt)
                            .handles);
    }
    for (int again = 0; again < 2; ++again) {
        plan.submit(from, to).wait();
    }
    std::ranges::for_each(results, &Column::release);
    return results;
}

void expect_same(const Query& query,
                 const std::vector<windrow_field>& fields = {field<double>("x")}) {
    const Plan plan(query, fields);
    const std::deque<Column> expected = run(plan, 1, std::nullopt);
    for (const auto& [chunks, skew] : {std::pair{7, 0}, {4, 1}, {1, 0}}) {
        const std::deque<Column> found = run(plan, chunks, skew);
        std::int64_t wrong = 0;
        for (std::size_t c = 0; c < found.size(); ++c) {
            for (std::size_t row = 0; row < found[c].words.size(); ++row) {
                wrong +=
                    found[c].owned[row] && found[c].words[row] != expected[c].words[row] ? 1 : 0;
            }
        }
        EXPECT_EQ(wrong, 0) << query.aggregates << " in " << chunks << " chunks";
    }
}

TEST(Distributed, WindowsOfAColumn) {
    for (const std::int64_t width : {1, 100, 25'000}) {
        expect_same(Query::rolling("mean,median", width));
    }
    Query ahead = Query::rolling("sum,max", 9000);
    ahead.anchor = WINDROW_FORWARD;
    expect_same(ahead);
    expect_same(Query::bucket("sum,std", 777));
    expect_same(Query::whole("mean,var"));
}

TEST(Distributed, Keys) {
    for (Query query : {Query::rolling("mean,min", 50), Query::whole("sum")}) {
        query.by = "k";
        expect_same(query, {field<std::int64_t>("k"), field<double>("x")});
    }
}

TEST(Distributed, WhatCannotWorkIsRefusedOnEveryRank) {
    const Plan plan(Query::rolling("mean", 3), {field<double>()});
    const Column input(random_words(WINDROW_F64), 6, 0);
    const Column ownerless(input.words, 1, std::nullopt);
    const Column result(input.words, 6, 0);
    const Column short_result({1, 2, 3}, 3, 0);
    EXPECT_THROW(plan.submit({input.handles}, {ownerless.handles}), Error);
    EXPECT_THROW(plan.submit({input.handles}, {short_result.handles}), Error);
    EXPECT_THROW(Series(plan).submit({input.handles}, {result.handles}), Error);
}

} // namespace
} // namespace windrow

int main(int argc, char** argv) {
    testing::InitGoogleTest(&argc, argv);
    if (starpu_mpi_init_conf(&argc, &argv, 1, MPI_COMM_WORLD, nullptr) != 0) {
        return 1;
    }
    const int status = RUN_ALL_TESTS();
    starpu_mpi_shutdown();
    return status;
}
