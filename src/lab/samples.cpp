#include "src/lab/samples.hpp"

#include <cmath>

#include "src/runtime/topology.hpp"

namespace windrow::lab {
namespace {

// The finaliser of SplitMix64.
std::uint64_t mix(std::uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
}

// Any row's value can be had without the rows before it, so batches are made in parallel.
class Series {
public:
    Series(const Sample& sample, std::int64_t column)
        : sample_(sample), key_(mix(mix(sample.seed) + column)) {}

    bool present(std::int64_t row) const {
        return sample_.missing == 0 || unit(row, 0) >= sample_.missing;
    }

    template <class T> T value(std::int64_t row) const {
        // Integers count thousandths, around a level that keeps them above zero.
        const auto scaled = [](double x, double level) {
            return static_cast<T>(std::is_integral_v<T> ? std::floor(std::abs(1000 * x + level))
                                                        : x);
        };
        switch (sample_.pattern) {
        case Pattern::uniform:
            return scaled(unit(row, 1), 0);
        case Pattern::normal:
            return scaled(normal(row), 10'000);
        case Pattern::walk:
            return scaled(std::round(10'000 + 100 * walk(row)) / 100, 0);
        case Pattern::ones:
            return 1;
        case Pattern::ramp:
            return static_cast<T>(row);
        }
        return 0;
    }

private:
    // Uniform in [0, 1), and independent for each `draw`.
    double unit(std::int64_t index, std::uint64_t draw) const {
        const std::uint64_t bits =
            mix(key_ + (index * std::uint64_t{64} + draw) * 0x9e3779b97f4a7c15);
        return static_cast<double>(bits >> 11) * 0x1p-53;
    }

    // Twelve uniforms, since log and cos differ between C libraries.
    double normal(std::int64_t row) const {
        double sum = -6;
        for (int draw = 1; draw <= 12; ++draw) {
            sum += unit(row, draw);
        }
        return sum;
    }

    // Like a random walk from 0: noise at every fourth scale, interpolated, and weighted by the
    // square root of its scale.
    double walk(std::int64_t row) const {
        double sum = 0;
        for (int octave = 0; octave < 8; ++octave) {
            const std::int64_t scale = std::int64_t{1} << (2 * octave);
            const std::int64_t knot = row / scale;
            const double before = knot == 0 ? 0 : unit(knot, 16 + octave) - 0.5;
            const double after = unit(knot + 1, 16 + octave) - 0.5;
            const double part = static_cast<double>(row % scale) / static_cast<double>(scale);
            sum += (before + (after - before) * part) * (1 << octave) / 2;
        }
        return sum;
    }

    const Sample& sample_;
    std::uint64_t key_;
};

Batch allocate_batch(const Sample& sample, std::int64_t rows) {
    Batch batch{rows, {}};
    for (std::int64_t column = 0; column < sample.columns; ++column) {
        batch.columns.push_back(
            Array::allocate(sample.type, rows, sample.missing > 0 && !ops::is_float(sample.type)));
    }
    return batch;
}

// Row 0 of `batch` is row `first` of the sample.
void fill_batch(const Sample& sample, Span rows, const Batch& batch, std::int64_t first) {
    for (std::int64_t column = 0; column < sample.columns; ++column) {
        const Series series(sample, column);
        const Array& array = batch.columns[column];
        ops::visit(sample.type, [&]<class T>(T /*type*/) {
            for (std::int64_t row = rows.lo; row < rows.hi; ++row) {
                const bool present = series.present(row);
                array.as<T>()[row - first] =
                    present ? series.value<T>(row) : std::numeric_limits<T>::quiet_NaN();
                if (array.valid) {
                    array.validity()[row - first] = present ? 1 : 0;
                }
            }
        });
    }
}

} // namespace

Batch make_rows(const Sample& sample, Span rows) {
    Batch batch = allocate_batch(sample, rows.size());
    fill_batch(sample, rows, batch, rows.lo);
    return batch;
}

Batch make_all(const Sample& sample) {
    Batch batch = allocate_batch(sample, sample.rows);
    fill_all(sample, batch);
    return batch;
}

void fill_all(const Sample& sample, const Batch& batch) {
    constexpr std::int64_t step = 1 << 18;
#pragma omp parallel for num_threads(runtime::topology().usable_cores)
    for (std::int64_t first = 0; first < sample.rows; first += step) {
        fill_batch(sample, {first, std::min(first + step, sample.rows)}, batch, 0);
    }
}

} // namespace windrow::lab
