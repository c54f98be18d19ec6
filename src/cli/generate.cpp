// generate: sample data that depends only on the options, on any machine.
#include <cmath>

#include "src/cli/commands.hpp"
#include "src/cli/process.hpp"
#include "src/io/writer.hpp"
#include "src/runtime/jobs.hpp"

namespace windrow::cli {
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
    Series(const GenerateOptions& options, std::int64_t column)
        : options_(options), key_(mix(mix(options.seed) + column)) {}

    bool present(std::int64_t row) const {
        return options_.missing == 0 || unit(row, 0) >= options_.missing;
    }

    template <class T> T value(std::int64_t row) const {
        // Integers count thousandths, around a level that keeps them above zero.
        const auto scaled = [](double x, double level) {
            return static_cast<T>(std::is_integral_v<T> ? std::floor(std::abs(1000 * x + level))
                                                        : x);
        };
        switch (options_.pattern) {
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

    const GenerateOptions& options_;
    std::uint64_t key_;
};

// Binary formats mark a gap with NaN, which integers lack.
Type stored_type(const GenerateOptions& options) {
    const bool as_float = options.missing > 0 && !io::is_text(options.output.format);
    return as_float && !ops::is_float(options.type) ? Type::f64 : options.type;
}

Batch make_batch(const GenerateOptions& options, Span rows) {
    Batch batch{rows.size(), {}};
    for (std::int64_t column = 0; column < options.columns; ++column) {
        const Series series(options, column);
        const bool flags = options.missing > 0 && !ops::is_float(options.type);
        const Array array = Array::allocate(options.type, batch.rows, flags);
        ops::visit(options.type, [&]<class T>(T /*type*/) {
            for (std::int64_t i = 0; i < batch.rows; ++i) {
                const bool present = series.present(rows.lo + i);
                array.as<T>()[i] =
                    present ? series.value<T>(rows.lo + i) : std::numeric_limits<T>::quiet_NaN();
                if (flags) {
                    array.validity()[i] = present ? 1 : 0;
                }
            }
        });
        batch.columns.push_back(converted(array, batch.rows, stored_type(options)));
    }
    return batch;
}

} // namespace

void run(const GenerateOptions& options) {
    if (options.columns > static_cast<std::int64_t>(io::max_columns)) {
        throw Failure(Cause::usage, "--columns must be at most {}", io::max_columns);
    }
    if (options.output.format == io::Format::bin && stored_type(options) != options.type) {
        throw Failure(Cause::usage, "a raw file of integers cannot have missing values");
    }
    io::OutputFile output(options.output.path);
    const auto runtime = start_runtime(runtime::Device::cpu);
    const runtime::ReuseBuffers reuse(false);
    std::vector<io::OutputColumn> columns;
    for (std::int64_t i = 0; i < options.columns; ++i) {
        columns.push_back({default_name(i, options.columns), stored_type(options)});
    }
    const auto writer = io::make_writer(output, options.output.format, columns);

    runtime::OrderedJobs<Batch> jobs(runtime::JobKind::generate);
    const std::int64_t batch_rows = ops::divide_up(1 << 18, options.columns);
    for (Span rows{}; rows.hi < options.rows || !jobs.empty();) {
        if (rows.hi == options.rows || jobs.full()) {
            writer->write(jobs.take());
        } else {
            rows = {rows.hi, std::min(rows.hi + batch_rows, options.rows)};
            jobs.submit(rows.size() * options.columns,
                        [&options, rows] { return make_batch(options, rows); });
        }
    }
    writer->finish();
    output.commit();
}

} // namespace windrow::cli
