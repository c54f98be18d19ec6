#include "tests/engine/harness.hpp"

#include <cmath>

#include "codelets/cpu/kernels.hpp"
#include "src/runtime/arrange.hpp"

namespace windrow::test {
namespace {

using runtime::Device;

double random_real(Random& random, int kind) {
    const double unit = static_cast<double>(random() >> 11) * 0x1p-53;
    switch (kind) {
    case 0: // few distinct values: ties, and constant windows
        return one_of(random, {-2.5, -0.0, 0.0, 0.1, 0.1, 0.1, 0.1, 7.0});
    case 1: // a large offset
        return 1.7e9 + unit;
    case 2: // rare spikes
        return random() % 3000 == 0 ? 4e30 : unit;
    case 3: // rare infinities
        return random() % 3000 == 0 ? one_of(random, {HUGE_VAL, -HUGE_VAL}) : unit;
    case 4: // many magnitudes
        return std::ldexp(unit - 0.5, static_cast<int>(between(random, -60, 60)));
    default: // all negative
        return -1 - unit;
    }
}

template <class T> T random_integer(Random& random, int kind, bool summable) {
    using Limits = std::numeric_limits<T>;
    const int spare = summable && sizeof(T) == 8 ? 24 : 0;
    const T small = static_cast<T>(random() % 5);
    switch (kind) {
    case 0:
        return small;
    case 1:
        return (Limits::max() >> spare) - small;
    case 2:
        return (Limits::min() >> spare) + small;
    case 3: // across the halves of a 64-bit word
        return static_cast<T>(std::uint64_t{0xfffffffe} + small);
    default:
        return static_cast<T>(random()) >> spare;
    }
}

} // namespace

std::vector<std::string> backends() {
    std::vector<std::string> names = ops::simd_targets();
    names.insert(names.end(), {"cuda", "all"});
    return names;
}

Device OnEveryBackend::device() {
    return GetParam() == "cuda" ? Device::cuda : GetParam() == "all" ? Device::all : Device::cpu;
}

void OnEveryBackend::SetUp() {
    if (device() == Device::cpu) {
        ASSERT_TRUE(ops::use_simd_target(GetParam()));
        ASSERT_EQ(ops::simd_target(), GetParam());
    } else if (runtime::cuda_workers() == 0) {
        GTEST_SKIP() << "needs a GPU";
    }
}

void OnEveryBackend::TearDown() { ops::use_simd_target(ops::simd_targets().front()); }

Array Column::array() const {
    const bool gaps = std::find(present.begin(), present.end(), 0) != present.end();
    Array array = Array::allocate(type, rows(), gaps && !ops::is_float(type));
    ops::visit(type, [&]<class T>(T /*type*/) {
        for (std::int64_t i = 0; i < rows(); ++i) {
            array.as<T>()[i] =
                std::is_integral_v<T> ? static_cast<T>(words[i]) : static_cast<T>(real(i));
        }
    });
    if (array.valid) {
        std::copy(present.begin(), present.end(), array.validity());
    }
    return array;
}

Column random_column(Random& random, Type type, std::int64_t rows, bool summable) {
    Column column{type, {}, {}};
    const int kind = static_cast<int>(random() % 6);
    const std::uint64_t gap_every = one_of<std::uint64_t>(random, {0, 0, 2, 50, 3000});
    std::int64_t gap_left = 0;
    ops::visit(type, [&]<class T>(T /*type*/) {
        for (std::int64_t i = 0; i < rows; ++i) {
            if (gap_every > 0 && gap_left <= 0 && random() % gap_every == 0) {
                gap_left = between(random, 1, static_cast<std::int64_t>(gap_every) * 2);
            }
            const bool present = gap_left-- <= 0;
            if constexpr (std::is_integral_v<T>) {
                column.words.push_back(
                    static_cast<std::uint64_t>(random_integer<T>(random, kind, summable)));
                column.present.push_back(present ? 1 : 0);
            } else {
                column.add(present ? static_cast<T>(random_real(random, kind))
                                   : one_of(random, {NAN, -NAN}));
            }
        }
    });
    return column;
}

std::int64_t edge_size(Random& random, std::int64_t most) {
    for (;;) {
        const auto edge =
            one_of<std::int64_t>(random, {2, 8, 16, 32, 128, 256, 512, 1000, 2048, 2304, 4096, 8192,
                                          12288, 65536, 69632, 1 << 20, 0});
        const std::int64_t size =
            edge == 0 ? between(random, 1, most) : edge + between(random, -2, 2);
        if (size >= 1 && size <= most) {
            return size;
        }
    }
}

engine::Window random_window(Random& random, std::int64_t rows) {
    using engine::Anchor;
    using engine::Closed;
    using engine::Shape;
    engine::Window window;
    window.shape = one_of(random, {Shape::whole, Shape::bucket, Shape::bucket, Shape::rolling,
                                   Shape::rolling, Shape::rolling, Shape::rolling, Shape::rolling});
    if (window.shape == Shape::whole) {
        return window;
    }
    window.width = random() % 8 == 0
                       ? one_of<std::int64_t>(random, {ops::endless, 1'000'000'000'000})
                       : edge_size(random, rows + 20);
    if (window.shape == Shape::bucket) {
        window.step =
            random() % 2 == 0 && !window.expanding() ? window.width : edge_size(random, rows + 20);
        return window;
    }
    window.step = random() % 5 == 0 ? edge_size(random, rows + 20) : 1;
    window.anchor =
        one_of(random, {Anchor::trailing, Anchor::trailing, Anchor::centred, Anchor::forward});
    window.closed =
        one_of(random, {Closed::right, Closed::right, Closed::left, Closed::both, Closed::neither});
    return window;
}

std::string describe(const engine::Query& query, const Column& column) {
    const engine::Window& window = query.window;
    return fmt::format("{} rows of {}; shape {}, width {}, step {}, anchor {}, closed {}; "
                       "min-count {}, ddof {}, precise {}",
                       column.rows(), name_of(column.type), static_cast<int>(window.shape),
                       window.width, window.step, static_cast<int>(window.anchor),
                       static_cast<int>(window.closed), query.least_values(), query.ddof,
                       query.precise);
}

Setup random_setup(Random& random, Device device) {
    Setup setup{device, ops::block_rows * one_of<std::int64_t>(random, {1, 1, 2, 3, 16, 17, 1024})};
    if (random() % 2 == 0) {
        setup.batch_rows = between(random, 1000, 30'000);
        setup.flush_each_batch = random() % 2 == 0;
    }
    return setup;
}

void append(std::vector<Column>& columns, const engine::Results& results) {
    columns.resize(results.arrays.size());
    const std::int64_t rows = results.outputs.size();
    for (std::size_t i = 0; i < columns.size(); ++i) {
        const Array& array = results.arrays[i];
        Column& column = columns[i];
        EXPECT_EQ(column.rows(), results.outputs.lo);
        column.type = array.type;
        column.words.insert(column.words.end(), array.as<std::uint64_t>(),
                            array.as<std::uint64_t>() + rows);
        column.present.resize(column.words.size(), 1);
        if (array.valid) {
            std::copy_n(array.validity(), rows, column.present.end() - rows);
        }
    }
}

std::vector<Column> run_on(const engine::Query& query, const std::vector<Column>& inputs,
                           const Setup& setup) {
    engine::StreamOptions options;
    options.partition_rows = setup.partition_rows;
    options.placement.device = setup.device;
    options.placement.tally = setup.tally;
    options.flag_floats = true;
    engine::Columns described;
    std::vector<Array> arrays;
    for (const Column& input : inputs) {
        described.push_back({std::string(1, "xyz"[arrays.size()]), input.type, false,
                             arrays.empty() && query.expressions.empty()});
        arrays.push_back(input.array());
    }
    std::vector<Column> columns(query.aggregates.size());
    const auto stream =
        engine::make_stream(engine::bind_query(query, described), options,
                            [&](const engine::Results& results) { append(columns, results); });
    const Batch all{inputs[0].rows(), arrays};
    for (std::int64_t row = 0; row < all.rows; row += setup.batch_rows) {
        stream->push(rows_in(all, {row, std::min(row + setup.batch_rows, all.rows)}), true, false);
        if (setup.flush_each_batch) {
            stream->flush();
        }
    }
    stream->finish();
    return columns;
}

std::vector<Column> run(const engine::Query& query, const Column& column, const Setup& setup) {
    return run_on(query, {column}, setup);
}

testing::AssertionResult same_bits(const std::vector<Column>& a, const std::vector<Column>& b) {
    for (std::size_t i = 0; i < a.size() && a.size() == b.size(); ++i) {
        for (std::int64_t row = 0; row < std::min(a[i].rows(), b[i].rows()); ++row) {
            if (a[i].words[row] != b[i].words[row] || a[i].present[row] != b[i].present[row]) {
                return testing::AssertionFailure() << fmt::format(
                           "result {}, output {}: {:x} (present {}) is not {:x} ({})", i, row,
                           a[i].words[row], a[i].present[row], b[i].words[row], b[i].present[row]);
            }
        }
    }
    return a == b ? testing::AssertionSuccess()
                  : testing::AssertionFailure() << "lengths or types differ";
}

} // namespace windrow::test

int main(int argc, char** argv) {
    using namespace windrow;
    testing::InitGoogleTest(&argc, argv);
    std::optional<runtime::Runtime> started;
    try {
        started.emplace(runtime::Device::all);
    } catch (const Failure&) {
        started.emplace(runtime::Device::cpu);
    }
    const runtime::ReuseBuffers reuse(runtime::cuda_workers() > 0);
    return RUN_ALL_TESTS();
}
