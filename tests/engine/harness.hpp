// What the engine tests share: the runtime, backends, seeded columns and one-call queries.
#pragma once

#include <bit>
#include <random>

#include <gtest/gtest.h>

#include "src/exec/column/row_stream.hpp"

namespace windrow::test {

using Random = std::mt19937_64;

inline std::int64_t between(Random& random, std::int64_t lo, std::int64_t hi) {
    return lo + static_cast<std::int64_t>(random() % (hi - lo + 1));
}

template <class T> T one_of(Random& random, std::initializer_list<T> choices) {
    return choices.begin()[random() % choices.size()];
}

// How many random cases a test tries. Each takes many times as long under ThreadSanitizer.
constexpr int rounds(int usual) {
#ifdef __SANITIZE_THREAD__
    return usual / 5;
#else
    return usual;
#endif
}

// Runs a test once for each SIMD target of this CPU, on CUDA workers, and on both kinds together.
class OnEveryBackend : public testing::TestWithParam<std::string> {
protected:
    void SetUp() override;
    void TearDown() override;
    static runtime::Device device();
};
std::vector<std::string> backends();

#define WINDROW_ON_EVERY_BACKEND(Suite)                              \
    using Suite = OnEveryBackend;                                    \
    INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(backends()), \
                             [](const auto& backend) { return backend.param; })

// A column as 64-bit words: doubles, or integers extended by their sign.
struct Column {
    Type type = Type::f64;
    std::vector<std::uint64_t> words;
    std::vector<std::uint8_t> present;

    std::int64_t rows() const { return std::ssize(words); }
    double real(std::int64_t row) const { return std::bit_cast<double>(words[row]); }
    void add(double value) {
        words.push_back(std::bit_cast<std::uint64_t>(value));
        present.push_back(value == value ? 1 : 0);
    }
    Array array() const;
    bool operator==(const Column&) const = default;
};

// Values of one of several awkward kinds, with or without gaps. With `summable`, no sum of them
// overflows.
Column random_column(Random& random, Type type, std::int64_t rows, bool summable);

// A length near the edge of a run, tile, block or partition, and at most `most`.
std::int64_t edge_size(Random& random, std::int64_t most);

// Any kind of window, with sizes that suit `rows` rows.
engine::Window random_window(Random& random, std::int64_t rows);

std::string describe(const engine::Query& query, const Column& column);

struct Setup {
    runtime::Device device = runtime::Device::cpu;
    std::int64_t partition_rows = ops::block_rows;
    std::int64_t batch_rows = ops::endless;
    bool flush_each_batch = false;
    engine::Tally* tally = nullptr;
    std::int64_t memory = engine::default_memory();
};

Setup random_setup(Random& random, runtime::Device device);

void append(std::vector<Column>& columns, const engine::Results& results);

// One column for each aggregate.
std::vector<Column> run(const engine::Query& query, const Column& column, const Setup& setup);

// The inputs are named x, y and z. Aggregates the expressions, or else x.
std::vector<Column> run_on(const engine::Query& query, const std::vector<Column>& inputs,
                           const Setup& setup);

// Says where two sets of results first differ.
testing::AssertionResult same_bits(const std::vector<Column>& a, const std::vector<Column>& b);

inline const std::vector<std::string> all_aggregates{
    "count", "sum", "mean", "min", "max", "var", "std", "first", "last", "argmin", "argmax"};
constexpr std::initializer_list<Type> all_types{Type::i32, Type::u32, Type::i64,
                                                Type::u64, Type::f32, Type::f64};

} // namespace windrow::test
