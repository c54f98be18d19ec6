// The checks of `windrow bench` must refuse wrong results.
#include <algorithm>
#include <cmath>

#include <gtest/gtest.h>

#include "src/lab/bench/buffer.hpp"
#include "src/lab/bench/reference.hpp"

namespace windrow::lab::bench {
namespace {

template <class T> Array column_of(Type type, const std::vector<T>& values) {
    Array array = Array::allocate(type, std::ssize(values));
    std::copy(values.begin(), values.end(), array.as<T>());
    return array;
}

Array doubles(const std::vector<double>& values) { return column_of(Type::f64, values); }

TEST(BenchCheck, RefusesAMeanBeyondItsToleranceOrWronglyMissing) {
    const Work work{{Type::f64, 5}, Aggregate::mean, Shape::rolling, 2};
    const auto fault = [&](const std::vector<double>& results) {
        return check_results(work, {doubles({1, 3, NAN, NAN, 8})}, doubles(results));
    };
    EXPECT_EQ(fault({1, 2, 3, NAN, 8}), "");
    EXPECT_EQ(fault({1, 2 + 0x1p-48, 3, NAN, 8}), "");
    EXPECT_NE(fault({1, 2 + 0x1p-43, 3, NAN, 8}), "");
    EXPECT_EQ(fault({1, 2, 3, NAN, 4}), "result 4 is 4, but should be 8");
    EXPECT_NE(fault({1, 2, NAN, NAN, 8}), "");
    EXPECT_NE(fault({1, 2, 3, 0, 8}), "");
}

TEST(BenchCheck, FindsPoisonBetweenTheSampledWindows) {
    constexpr std::int64_t rows = 20'000;
    const Work work{{Type::f64, rows}, Aggregate::max, Shape::rolling, 3};
    const Array results = doubles(std::vector(rows, 1.0));
    const Array inputs = doubles(std::vector(rows, 1.0));
    EXPECT_EQ(check_results(work, {inputs}, results), "");
    std::fill_n(results.from(rows - 2).values.get(), sizeof(double), poison);
    EXPECT_EQ(check_results(work, {inputs}, results), "result 19998 was never written");
}

TEST(BenchCheck, RefusesAnIntegerSumThatIsOffByOne) {
    constexpr std::int64_t large = std::int64_t{1} << 60;
    const auto fault = [&](std::int64_t sum) {
        return check_results({{Type::i64, 2}}, {column_of<std::int64_t>(Type::i64, {large, -3})},
                             column_of<std::int64_t>(Type::i64, {sum}));
    };
    EXPECT_EQ(fault(large - 3), "");
    EXPECT_NE(fault(large - 2), "");
}

TEST(BenchCheck, RefusesOtherBitsThanTheCores) {
    EXPECT_EQ(check_same_bits(doubles({NAN, 0.0}), doubles({NAN, 0.0}), 2), "");
    EXPECT_NE(check_same_bits(doubles({NAN, -0.0}), doubles({NAN, 0.0}), 2), "");
}

} // namespace
} // namespace windrow::lab::bench
