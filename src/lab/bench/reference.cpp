#include "src/lab/bench/reference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include "src/lab/bench/buffer.hpp"

namespace windrow::lab::bench {
namespace {

using Real = long double; // exact for every integer sum that fits a result

// Sums of blocks, summed in turn, stay far more accurate than the tolerance at any length.
constexpr std::int64_t tally_rows = 1 << 16;

Span window_of(const Work& work, const std::vector<Array>& inputs, std::int64_t output) {
    switch (work.shape) {
    case Shape::rolling:
        return {std::max<std::int64_t>(output + 1 - work.width, 0), output + 1};
    case Shape::tumbling:
        return {output * work.width, std::min((output + 1) * work.width, work.data.rows)};
    case Shape::timed: {
        const std::int64_t* const times = inputs.back().as<std::int64_t>();
        const auto after = [&](std::int64_t time) {
            return std::upper_bound(times, times + work.data.rows, time) - times;
        };
        return {after(times[output] - work.width), after(times[output])};
    }
    default:
        return {0, work.data.rows};
    }
}

template <class Take>
void for_each_value(const Data& data, const std::vector<Array>& inputs, Span rows,
                    const Take& take) {
    const std::uint8_t* const valid = inputs[0].validity();
    ops::visit(data.type, [&]<class T>(T /*type*/) {
        for (std::int64_t row = rows.lo; row < rows.hi; ++row) {
            const auto at = [&](int column) -> double { return inputs[column].as<T>()[row]; };
            const Real value = data.abcd ? static_cast<Real>(at(0) * at(1) / at(2) + at(3))
                                         : static_cast<Real>(inputs[0].as<T>()[row]);
            if (!std::isnan(value) && (valid == nullptr || valid[row] != 0)) {
                take(value);
            }
        }
    });
}

struct Tally {
    std::int64_t count = 0;
    Real sum = 0;
    Real magnitude = 0;
    Real least = std::numeric_limits<Real>::infinity();
    Real most = -std::numeric_limits<Real>::infinity();

    void add(const Tally& other) {
        count += other.count;
        sum += other.sum;
        magnitude += other.magnitude;
        least = other.least < least ? other.least : least;
        most = other.most > most ? other.most : most;
    }
};

template <class Term>
Tally tally_of(const Data& data, const std::vector<Array>& inputs, Span rows, const Term& term) {
    Tally all;
#pragma omp parallel for if (rows.size() > tally_rows)
    for (std::int64_t first = rows.lo; first < rows.hi; first += tally_rows) {
        Tally block;
        for_each_value(data, inputs, rows.overlap({first, first + tally_rows}), [&](Real value) {
            const Real x = term(value);
            block.add({1, x, std::abs(x), x, x});
        });
#pragma omp critical(windrow_bench_tally)
        all.add(block);
    }
    return all;
}

Expected median_of(const Data& data, const std::vector<Array>& inputs, Span rows) {
    std::vector<double> values;
    values.reserve(rows.size());
    for_each_value(data, inputs, rows, [&](Real x) { values.push_back(static_cast<double>(x)); });
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::nth_element(values.begin(), middle, values.end());
    if (values.size() % 2 == 1) {
        return {*middle};
    }
    const Real below = *std::max_element(values.begin(), middle);
    return {(below + *middle) / 2, 0x1p-52 * (std::abs(below) + std::abs(*middle))};
}

template <class Test> std::int64_t first_where(std::int64_t count, const Test& test) {
    std::int64_t first = count;
#pragma omp parallel for reduction(min : first)
    for (std::int64_t i = 0; i < count; ++i) {
        first = test(i) ? std::min(first, i) : first;
    }
    return first;
}

std::int64_t rows_per_window(const Work& work) {
    const std::int64_t rows = work.shape == Shape::whole   ? work.data.rows
                              : work.shape == Shape::timed ? work.width / row_interval
                                                           : work.width;
    return std::max<std::int64_t>(std::min(rows, work.data.rows), 1);
}

// Evenly spread, and fewer for wider windows, which take longer to recompute.
std::vector<std::int64_t> sampled_outputs(const Work& work) {
    const std::int64_t spread = std::min(
        std::clamp<std::int64_t>((1 << 23) / rows_per_window(work), 8, 4096), work.outputs());
    const std::int64_t growing = work.outputs() == work.data.rows ? 32 : 0;
    std::vector<std::int64_t> outputs;
    for (std::int64_t i = 0; i < std::min(growing, work.outputs()); ++i) {
        outputs.push_back(i);
    }
    for (std::int64_t i = 0; i < spread; ++i) {
        outputs.push_back(i * (work.outputs() - 1) / std::max<std::int64_t>(spread - 1, 1));
    }
    return outputs;
}

} // namespace

Fault Expected::fault_in(const Array& results, std::int64_t output) const {
    const Real found = ops::visit(
        results.type, [&]<class T>(T /*type*/) -> Real { return results.as<T>()[output]; });
    const bool is_missing = ops::is_float(results.type) ? std::isnan(found) : found == 0;
    if (std::isnan(value) ? is_missing : found == value || std::abs(found - value) <= tolerance) {
        return {};
    }
    return fmt::format("result {} is {:.19g}, but should be {:.19g}", output, found, value);
}

Expected recompute(const Work& work, const std::vector<Array>& inputs, std::int64_t output) {
    constexpr Expected missing{std::numeric_limits<Real>::quiet_NaN()};
    const Span rows = window_of(work, inputs, output);
    const Tally all = tally_of(work.data, inputs, rows, [](Real x) { return x; });
    if (all.count == 0 && work.aggregate != Aggregate::count) {
        return missing;
    }
    switch (work.aggregate) {
    case Aggregate::sum:
        return {all.sum, ops::is_float(work.data.type) ? 0x1p-45 * all.magnitude : 0};
    case Aggregate::mean:
        return {all.sum / all.count, (0x1p-45 + 0x1p-53) * all.magnitude / all.count};
    case Aggregate::min:
        return {all.least};
    case Aggregate::max:
        return {all.most};
    case Aggregate::count:
        return {static_cast<Real>(all.count)};
    case Aggregate::median:
        return median_of(work.data, inputs, rows);
    case Aggregate::var:
    case Aggregate::std:
        break;
    }
    if (all.count == 1) {
        return missing;
    }
    const auto square = [mean = all.sum / all.count](Real x) { return (x - mean) * (x - mean); };
    const Real variance = tally_of(work.data, inputs, rows, square).sum / (all.count - 1);
    const Real spread = work.aggregate == Aggregate::std ? std::sqrt(variance) : variance;
    return {spread, 1e-9 * spread};
}

Fault check_results(const Work& work, const std::vector<Array>& inputs, const Array& results) {
    constexpr auto poisoned = std::to_integer<std::uint64_t>(poison) * 0x0101010101010101;
    const std::uint64_t* const words = results.as<std::uint64_t>();
    const std::int64_t unwritten =
        first_where(work.outputs(), [words](std::int64_t i) { return words[i] == poisoned; });
    if (unwritten < work.outputs()) {
        return fmt::format("result {} was never written", unwritten);
    }

    const std::vector<std::int64_t> outputs = sampled_outputs(work);
    std::vector<Fault> faults(outputs.size());
    // The threads share a wide window instead.
#pragma omp parallel for schedule(dynamic) if (rows_per_window(work) <= 16 * tally_rows)
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        faults[i] = recompute(work, inputs, outputs[i]).fault_in(results, outputs[i]);
    }
    std::erase(faults, Fault());
    return faults.empty() ? Fault() : faults.front();
}

Fault check_same_bits(const Array& results, const Array& from_cores, std::int64_t outputs) {
    const std::uint64_t* const found = results.as<std::uint64_t>();
    const std::uint64_t* const wanted = from_cores.as<std::uint64_t>();
    const std::int64_t first =
        first_where(outputs, [=](std::int64_t i) { return found[i] != wanted[i]; });
    return first == outputs ? Fault()
                            : fmt::format("result {} has the bits {:#x}, but {:#x} on the cores",
                                          first, found[first], wanted[first]);
}

} // namespace windrow::lab::bench
