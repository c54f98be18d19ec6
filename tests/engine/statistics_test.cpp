// Order statistics, moments, pairs and weighted means against their definitions, in exact
// arithmetic where there is one. The reference shares no code with windrow.
#include <cmath>

#include <gmpxx.h>

#include "codelets/cpu/kernels.hpp"
#include "tests/engine/reference.hpp"

namespace windrow::test {
namespace {

using engine::Query;
using engine::Shape;

const std::vector<std::string> statistics{"median",  "p0",      "p29",    "p99.9",      "p100",
                                          "rank",    "skew",    "kurt",   "cov:y",      "corr:y",
                                          "slope:y", "wmean:y", "ewma:3", "ewma:700.5", "count"};

// Test integers of 64 bits are small enough for doubles.
double number(const Column& column, std::int64_t row) {
    const bool real = column.type == Type::f32 || column.type == Type::f64;
    return real ? column.real(row)
                : static_cast<double>(static_cast<std::int64_t>(column.words[row]));
}

// NaN stands for undefined.
struct Answer {
    std::optional<double> value;
    double tolerance = 0;
};

bool all_finite(const std::vector<double>& values) {
    return std::all_of(values.begin(), values.end(), [](double x) { return std::isfinite(x); });
}

// The distances from the mean, times the count and 2^128, which makes them whole.
std::vector<mpz_class> deviations(const std::vector<double>& values) {
    std::vector<mpz_class> all;
    mpz_class sum;
    for (const double value : values) {
        sum += all.emplace_back(std::ldexp(value, 128));
    }
    for (mpz_class& value : all) {
        value = value * values.size() - sum;
    }
    return all;
}

mpz_class dot(const std::vector<mpz_class>& a, const std::vector<mpz_class>& b) {
    mpz_class sum;
    for (std::size_t i = 0; i < a.size(); ++i) {
        sum += a[i] * b[i];
    }
    return sum;
}

double ratio(const mpz_class& a, const mpz_class& b) {
    return mpf_class(mpf_class(a, 256) / mpf_class(b, 256)).get_d();
}

class Window {
public:
    Window(const Column& x, const Column& y, Rows rows, std::int64_t current) {
        for (std::int64_t row = rows.lo; row < rows.hi; ++row) {
            if (x.present[row] != 0) {
                values_.push_back(number(x, row));
                rows_.push_back(row);
            }
            if (x.present[row] != 0 && y.present[row] != 0) {
                paired_.push_back(number(x, row));
                partners_.push_back(number(y, row));
            }
        }
        if (current >= 0 && x.present[current] != 0) {
            current_ = number(x, current);
        }
        outside_ = current < rows.lo || current >= rows.hi;
    }

    Answer answer(const std::string& name, std::int64_t min_count, std::int64_t ddof) const {
        const bool pairs = name.ends_with(":y");
        const std::int64_t n = std::ssize(pairs ? paired_ : values_);
        const std::int64_t needed = name == "kurt"                          ? 4
                                    : name == "skew"                        ? 3
                                    : name == "cov:y"                       ? ddof + 1
                                    : name == "corr:y" || name == "slope:y" ? 2
                                                                            : 1;
        if (n < std::max(min_count, needed)) {
            return {};
        }
        return name == "rank"             ? rank()
               : name == "median"         ? quantile(500)
               : name[0] == 'p'           ? quantile(std::lround(std::stod(name.substr(1)) * 10))
               : name == "wmean:y"        ? weighted()
               : pairs                    ? covariance(name, ddof)
               : name.starts_with("ewma") ? decayed(std::stod(name.substr(5)))
                                          : shape(name == "skew");
    }

    std::int64_t count() const { return std::ssize(values_); }

private:
    Answer rank() const {
        if (!current_) {
            return {};
        }
        const auto below =
            std::count_if(values_.begin(), values_.end(), [&](double x) { return x < *current_; });
        const auto ties =
            std::count(values_.begin(), values_.end(), *current_) + (outside_ ? 1 : 0);
        return {static_cast<double>(2 * below + ties + 1) / 2};
    }

    Answer quantile(std::int64_t thousandths) const {
        std::vector<double> sorted = values_;
        std::sort(sorted.begin(), sorted.end());
        const std::int64_t place = (count() - 1) * thousandths;
        const double a = sorted[place / 1000];
        if (place % 1000 == 0 || a == sorted[place / 1000 + 1]) {
            return {a};
        }
        const double b = sorted[place / 1000 + 1];
        if (!all_finite({a, b})) {
            return {a + b};
        }
        const mpq_class exact = a + (mpq_class(b) - a) * static_cast<int>(place % 1000) / 1000;
        return {exact.get_d(), 0x1p-50 * std::max(std::abs(a), std::abs(b))};
    }

    Answer shape(bool skew) const {
        if (!all_finite(values_)) {
            return {NAN};
        }
        const std::vector<mpz_class> first = deviations(values_);
        std::vector<mpz_class> second = first;
        for (mpz_class& value : second) {
            value *= value;
        }
        const mpz_class squares = dot(first, first);
        if (squares == 0) {
            return {NAN};
        }
        const auto n = static_cast<double>(count());
        const mpz_class cubes = dot(first, second);
        const double exact =
            skew ? sgn(cubes) *
                       std::sqrt(ratio(cubes * cubes, squares * squares * squares) * (n - 1)) * n /
                       (n - 2)
                 : (ratio(dot(second, second), squares * squares) * n * (n + 1) - 3 * (n - 1)) *
                       (n - 1) / (n - 2) / (n - 3);
        return {exact, 1e-10 * std::max(std::abs(exact), 1.0)};
    }

    Answer covariance(const std::string& name, std::int64_t ddof) const {
        if (!all_finite(paired_) || !all_finite(partners_)) {
            return {NAN};
        }
        const std::vector<mpz_class> x = deviations(paired_);
        const std::vector<mpz_class> y = deviations(partners_);
        const std::int64_t n = std::ssize(x);
        const mpz_class both = sqrt(dot(x, x) * dot(y, y) << 128) >> 64;
        const mpz_class divisor = name == "cov:y"    ? mpz_class(n * n * (n - ddof)) << 256
                                  : name == "corr:y" ? both
                                                     : dot(y, y);
        return divisor == 0 ? Answer{NAN}
                            : Answer{ratio(dot(x, y), divisor), 1e-11 * ratio(both, divisor)};
    }

    static Answer mean(const std::vector<double>& values, const std::vector<long double>& weights) {
        std::array<long double, 4> sums{};
        for (std::size_t i = 0; i < values.size(); ++i) {
            sums = {sums[0] + weights[i] * values[i], sums[1] + weights[i],
                    sums[2] + std::abs(weights[i] * values[i]), sums[3] + std::abs(weights[i])};
        }
        const long double error = 1e-13 * sums[2] * sums[3] / sums[1] / sums[1];
        return {static_cast<double>(sums[0] / sums[1]), static_cast<double>(error) + 1e-270};
    }

    Answer weighted() const { return mean(paired_, {partners_.begin(), partners_.end()}); }

    Answer decayed(double half_life) const {
        std::vector<long double> weights;
        for (const std::int64_t row : rows_) {
            const long double age = static_cast<long double>(rows_.back() - row) / half_life;
            weights.push_back(std::exp2(-std::min(age, 5000.0L)));
        }
        return mean(values_, weights);
    }

    std::vector<double> values_;
    std::vector<std::int64_t> rows_;
    std::vector<double> paired_;
    std::vector<double> partners_;
    std::optional<double> current_;
    bool outside_;
};

void check(const Query& query, const std::vector<Column>& inputs,
           const std::vector<Column>& results, const std::vector<Rows>& windows,
           std::int64_t output) {
    const bool rolling = query.window.shape == Shape::rolling;
    const Rows rows = windows[output];
    const Window window(inputs[0], inputs[1], rows,
                        rolling ? output * query.window.step : rows.hi - 1);
    for (std::size_t a = 0; a < query.aggregates.size(); ++a) {
        const std::string& name = query.aggregates[a];
        SCOPED_TRACE(fmt::format("{} of rows [{}, {}): {}", name, rows.lo, rows.hi,
                                 describe(query, inputs[0])));
        if (name == "count") {
            EXPECT_EQ(results[a].words[output], window.count());
            continue;
        }
        const auto [value, tolerance] =
            window.answer(name, query.min_count.value_or(0), query.ddof);
        const double got = results[a].real(output);
        EXPECT_EQ(results[a].present[output] != 0, value.has_value());
        if (!value || std::isnan(*value)) {
            EXPECT_EQ(results[a].words[output], 0x7ff8000000000000);
        } else if (got != *value && (std::isinf(*value) || std::isfinite(tolerance))) {
            EXPECT_NEAR(got, *value, tolerance);
        }
        EXPECT_FALSE(name == "corr:y" && std::abs(got) > 1);
    }
}

std::vector<Column> random_inputs(Random& random, std::int64_t rows, int count) {
    std::vector<Column> inputs;
    while (std::ssize(inputs) < count) {
        inputs.push_back(random_column(
            random, one_of(random, {Type::f64, one_of(random, all_types)}), rows, true));
    }
    return inputs;
}

std::vector<Column> in_one_task(const Query& query, const std::vector<Column>& inputs) {
    const std::string target = ops::simd_target();
    ops::use_simd_target(ops::simd_targets().front());
    std::vector<Column> results = run_on(query, inputs, {runtime::Device::cpu, 1 << 20});
    ops::use_simd_target(target);
    return results;
}

WINDROW_ON_EVERY_BACKEND(Statistics);

TEST_P(Statistics, MatchTheirDefinitionsWithTheSameBitsAnywhere) {
    Random random(41);
    for (int round = 0; round < rounds(120) && !HasFailure(); ++round) {
        const std::int64_t rows = edge_size(random, round % 20 == 0 ? 70'000 : 13'000);
        std::vector<Column> inputs = random_inputs(random, rows, 2);
        inputs[1] = round % 7 == 0 ? inputs[0] : inputs[1];
        Query query{random_window(random, rows), statistics, {}, one_of(random, {1, 1, 0})};
        query.min_count = std::min<std::int64_t>(one_of(random, {0, 1, 5}), query.window.width);
        if (round % 2 == 0) { // with no order statistic, tasks read summaries
            query.aggregates.erase(query.aggregates.begin(), query.aggregates.begin() + 6);
        }
        const std::vector<Column> results = run_on(query, inputs, random_setup(random, device()));
        ASSERT_TRUE(same_bits(results, in_one_task(query, inputs))) << describe(query, inputs[0]);
        const std::vector<Rows> windows = windows_of(query.window, rows);
        const std::int64_t count = std::ssize(windows);
        ASSERT_EQ(results[0].rows(), count);
        const std::int64_t checks =
            std::min(count, 1 + 2000 / (std::min(query.window.width, rows) + 50));
        for (std::int64_t i = 0; i < checks; ++i) {
            check(query, inputs, results, windows,
                  i == 1   ? 0
                  : i == 2 ? count - 1
                           : between(random, 0, count - 1));
        }
    }
}

TEST_P(Statistics, ExpressionsHaveTheBitsOfTheirStoredColumns) {
    Random random(42);
    for (int round = 0; round < rounds(60) && !HasFailure(); ++round) {
        const std::int64_t rows = edge_size(random, 70'000);
        const std::vector<Column> inputs = random_inputs(random, rows, 3);
        Query query{{Shape::rolling, 1}, {"last"}, {}};
        query.expressions = engine::parse_definitions(
            one_of(random, {"r = x * 1.0 * y / z + x",
                            "r = if(y != 0, x // y % 1000, -abs(z)) - (x > z or not y)",
                            "r = log(abs(x)) * exp(min(y / 3, 9, z)) - sqrt(max(x, z)) % 3"}));
        const Column stored = in_one_task(query, inputs)[0];
        query.window = round % 3 == 0 ? engine::Window{} : random_window(random, rows);
        query.aggregates = {"mean",   "max",   "std",
                            "argmin", "count", one_of(random, {"first", "first", "median"})};
        const std::vector<Column> computed = run_on(query, inputs, random_setup(random, device()));
        query.expressions.clear();
        ASSERT_TRUE(same_bits(computed, run(query, stored, {}))) << describe(query, stored);
    }
}

TEST_P(Statistics, AFaultNamesItsFirstRow) {
    Column ones{Type::i32, std::vector<std::uint64_t>(30'000, 1),
                std::vector<std::uint8_t>(30'000, 1)};
    ones.words[9001] = ones.words[9100] = ones.words[20'000] = 0;
    for (const engine::Window& window : {engine::Window{}, {Shape::rolling, 5}}) {
        Query query{window, {"max"}, {}};
        query.expressions = engine::parse_definitions("r = 7 // x");
        try {
            run(query, ones, {device()});
            ADD_FAILURE() << "no fault";
        } catch (const Failure& failure) {
            EXPECT_NE(std::string(failure.what()).find("by zero at row 9001 "), std::string::npos)
                << failure.what();
        }
    }
}

} // namespace
} // namespace windrow::test
