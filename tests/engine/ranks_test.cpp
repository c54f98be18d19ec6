// Order statistics at the sizes where their kernels change method, against a plain sort.
#include <algorithm>
#include <cmath>

#include "tests/engine/harness.hpp"

namespace windrow::test {
namespace {

using engine::Shape;

enum class Values {
    scattered,
    crowded, // they differ in their last bits only, but for a few that stretch the range
    parting, // two ramps in turn, so that the middle value jumps across many others
    tied,
    bursts // scattered, but for stretches that lie far above, and that a sample hardly shows
};
constexpr std::initializer_list<Values> all_values{Values::scattered, Values::crowded,
                                                   Values::parting, Values::tied, Values::bursts};

Column column_of(Values kind, std::int64_t rows) {
    Random random(rows);
    Column column;
    for (std::int64_t row = 0; row < rows; ++row) {
        const auto number = static_cast<double>(between(random, -5000, 5000));
        if (kind == Values::parting) {
            column.add(static_cast<double>(row % 2 == 0 ? row : -row));
        } else if (random() % 50 == 0) {
            column.add(NAN);
        } else if (kind == Values::bursts) {
            column.add(number + (row % 5000 > 4700 ? 1e4 : 0));
        } else if (kind == Values::crowded) {
            column.add(random() % 100 == 0 ? number * 1e200 : 1.5 + number * 0x1p-52);
        } else {
            column.add(kind == Values::tied ? std::floor(number / 2000) : number / 7);
        }
    }
    return column;
}

// The aggregate of rows `lo` to `hi`, of which the last is the current one. NaN is missing.
double expected(const std::string& name, const Column& column, std::int64_t lo, std::int64_t hi) {
    std::vector<double> sorted;
    for (std::int64_t row = lo; row < hi; ++row) {
        if (column.present[row] != 0) {
            sorted.push_back(column.real(row));
        }
    }
    std::sort(sorted.begin(), sorted.end());
    if (sorted.empty() || (name == "rank" && column.present[hi - 1] == 0)) {
        return NAN;
    }
    if (name == "rank") {
        const auto [first, end] =
            std::equal_range(sorted.begin(), sorted.end(), column.real(hi - 1));
        return static_cast<double>((first - sorted.begin()) + 1 + (end - sorted.begin())) / 2;
    }
    const std::size_t thousandths = (sorted.size() - 1) * (name == "median" ? 500 : 999);
    const double below = sorted[thousandths / 1000];
    const double above = sorted[(thousandths + 999) / 1000];
    return below + (above - below) * (static_cast<double>(thousandths % 1000) / 1000);
}

// Runs trailing windows or tumbling buckets as one task, and checks evenly spaced results.
void check(runtime::Device device, Shape shape, std::int64_t width, const Column& column,
           const std::vector<std::string>& names, std::int64_t samples) {
    const bool rolling = shape == Shape::rolling;
    const engine::Query query{{shape, width, rolling ? 1 : width}, names, 1};
    const auto results = run(query, column, {device, std::int64_t{1} << 24});
    const std::int64_t outputs = rolling ? column.rows() : (column.rows() + width - 1) / width;
    ASSERT_EQ(results[0].rows(), outputs);
    for (std::int64_t i = outputs - 1; i >= 0; i -= outputs / samples + 1) {
        const std::int64_t lo = rolling ? std::max<std::int64_t>(0, i + 1 - width) : i * width;
        const std::int64_t hi = rolling ? i + 1 : std::min(column.rows(), lo + width);
        for (std::size_t a = 0; a < names.size(); ++a) {
            const double wanted = expected(names[a], column, lo, hi);
            const double found = results[a].real(i);
            ASSERT_TRUE(std::isnan(wanted) ? results[a].present[i] == 0 : found == wanted)
                << names[a] << " of output " << i << " is " << found << ", not " << wanted << "; "
                << describe(query, column);
        }
    }
}

const std::vector<std::string> quantiles{"median", "p99.9"};
const std::vector<std::string> with_rank{"median", "p99.9", "rank"};

WINDROW_ON_EVERY_BACKEND(Ranks);

TEST_P(Ranks, SlideOnBothSidesOfTheWidestLanes) {
    for (const Values kind : all_values) {
        const Column column = column_of(kind, 4200);
        for (const std::int64_t width : {1, 16, 17, 32, 33, 64, 65, 128, 129}) {
            check(device(), Shape::rolling, width, column, quantiles, 60);
        }
    }
}

TEST_P(Ranks, SlideAcrossTiles) {
    for (const Values kind : all_values) {
        const Column column = column_of(kind, 20'000);
        check(device(), Shape::rolling, 5, column, with_rank, 500);
        check(device(), Shape::rolling, 257, column, {"median"}, 50);
        check(device(), Shape::rolling, 4200, column, with_rank, 4);
    }
}

// A core sorts only the values near the quantiles, unless a rank is asked for too. A GPU keeps
// narrow windows in shared memory.
TEST_P(Ranks, AQuantileAloneIsThatOfAFullSort) {
    for (const Values kind : all_values) {
        const Column column = column_of(kind, 30'000);
        for (const std::int64_t width : {300, 1000, 2048, 2049, 9000}) {
            for (const std::string name : {"median", "p0", "p3", "p80", "p100"}) {
                const engine::Window window{Shape::rolling, width, name == "p80" ? 7 : 1};
                const test::Setup setup{device(), 1 << 20};
                EXPECT_TRUE(same_bits(
                    run({window, {name}, 1}, column, setup),
                    {run({window, {name, "rank"}, 1}, column, {runtime::Device::cpu, 1 << 20})[0]}))
                    << name << " of " << width << " rows of kind " << static_cast<int>(kind);
            }
        }
        check(device(), Shape::rolling, 1000, column, {"median"}, 40);
    }
}

TEST_P(Ranks, SelectFromBuckets) {
    for (const Values kind : all_values) {
        const Column column = column_of(kind, 20'000);
        for (const std::int64_t width : {11, 512, 513, 8192, 8193, 20'000}) {
            check(device(), Shape::bucket, width, column, with_rank, 1);
        }
    }
}

// Only a GPU needs millions of rows to fill more than one slab.
TEST_P(Ranks, SlideAcrossSlabs) {
    const std::int64_t rows = device() == runtime::Device::cpu ? 5000 : 9'000'000;
    check(device(), Shape::rolling, 300, column_of(Values::scattered, rows), with_rank, 100);
}

} // namespace
} // namespace windrow::test
