#include "tests/engine/reference.hpp"

#include <cmath>

#include <gmpxx.h>

namespace windrow::test {
namespace {

using engine::Closed;

// Every test value is a whole multiple of 2^-scale_bits.
constexpr int scale_bits = 128;

bool is_real(const Column& column) { return column.type == Type::f32 || column.type == Type::f64; }
bool is_signed(const Column& column) {
    return column.type == Type::i32 || column.type == Type::i64;
}

mpq_class power_of_two(int exponent) { return {std::ldexp(1.0, exponent)}; }

// long double holds every 64-bit integer and every double.
long double value_at(const Column& column, std::int64_t row) {
    if (is_real(column)) {
        return column.real(row);
    }
    const std::uint64_t word = column.words[row];
    return is_signed(column) ? static_cast<long double>(static_cast<std::int64_t>(word)) : word;
}

mpz_class scaled(long double value) {
    const auto high = static_cast<double>(value);
    const auto low = static_cast<double>(value - high);
    return mpz_class(std::ldexp(high, scale_bits)) + mpz_class(std::ldexp(low, scale_bits));
}

// Everything that there is to know about one window, by looking at each of its rows.
struct Facts {
    std::int64_t n = 0;
    std::int64_t first = -1;
    std::int64_t last = -1;
    std::int64_t least = -1; // the first row of the least value
    std::int64_t most = -1;
    bool plus_infinity = false;
    bool minus_infinity = false;
    bool plus_zero = false;
    bool minus_zero = false;
    mpq_class sum;
    mpq_class magnitude;
    mpq_class squares;
};

class Reference {
public:
    explicit Reference(const Column& column) : column_(column), totals_(column.rows() + 1) {
        for (std::int64_t row = 0; row < column.rows(); ++row) {
            const long double value = value_at(column, row);
            const mpz_class x =
                column.present[row] != 0 && std::isfinite(value) ? scaled(value) : 0;
            const Totals& before = totals_[row];
            totals_[row + 1] = {before.sum + x, before.magnitude + abs(x), before.squares + x * x};
        }
    }

    Facts facts(Rows rows) const {
        Facts facts;
        for (std::int64_t row = rows.lo; row < rows.hi; ++row) {
            if (column_.present[row] == 0) {
                continue;
            }
            const long double x = value_at(column_, row);
            if (facts.n++ == 0) {
                facts.first = facts.least = facts.most = row;
            }
            facts.last = row;
            facts.least = x < value_at(column_, facts.least) ? row : facts.least;
            facts.most = x > value_at(column_, facts.most) ? row : facts.most;
            (std::signbit(x) ? facts.minus_infinity : facts.plus_infinity) |= std::isinf(x);
            (std::signbit(x) ? facts.minus_zero : facts.plus_zero) |= x == 0;
        }
        const Totals& lo = totals_[rows.lo];
        const Totals& hi = totals_[rows.hi];
        facts.sum = mpz_class(hi.sum - lo.sum) * power_of_two(-scale_bits);
        facts.magnitude = mpz_class(hi.magnitude - lo.magnitude) * power_of_two(-scale_bits);
        facts.squares = mpz_class(hi.squares - lo.squares) * power_of_two(-2 * scale_bits);
        return facts;
    }

private:
    struct Totals {
        mpz_class sum;
        mpz_class magnitude;
        mpz_class squares;
    };

    const Column& column_;
    std::vector<Totals> totals_;
};

// One result of windrow's, and the ways to judge it.
class Judge {
public:
    Judge(const engine::Query& query, const Column& input, const Facts& facts, const Column& result,
          std::int64_t output)
        : query_(query), input_(input), facts_(facts), result_(result), output_(output) {}

    bool accepts(const std::string& name) const {
        const bool present = result_.present[output_] != 0;
        if (name == "count") {
            return present && is_index(facts_.n);
        }
        const engine::Window& window = query_.window;
        const bool rolling = window.shape == engine::Shape::rolling && window.width != ops::endless;
        const std::int64_t needed = name == "sum"                    ? 0
                                    : name == "var" || name == "std" ? query_.ddof + 1
                                                                     : 1;
        if (facts_.n < std::max(needed, query_.min_count.value_or(rolling ? window.width : 1))) {
            return !present && (is_real(result_) ? is_nan() : result_.words[output_] == 0);
        }
        return present && accepts_value(name);
    }

private:
    bool accepts_value(const std::string& name) const {
        if (name == "sum" || name == "mean") {
            return accepts_sum(name == "mean");
        }
        if (name == "var" || name == "std") {
            return accepts_variance(name == "std");
        }
        if (name == "argmin" || name == "argmax") {
            return is_index(name == "argmin" ? facts_.least : facts_.most);
        }
        const std::int64_t row = name == "first"  ? facts_.first
                                 : name == "last" ? facts_.last
                                 : name == "min"  ? facts_.least
                                                  : facts_.most;
        if (is_real(input_) && input_.real(row) == 0 && (name == "min" || name == "max")) {
            const bool negative = name == "min" ? facts_.minus_zero : !facts_.plus_zero;
            return real() == 0 && std::signbit(real()) == negative;
        }
        return keeps_type() && result_.words[output_] == input_.words[row];
    }

    bool accepts_sum(bool mean) const {
        if (facts_.plus_infinity || facts_.minus_infinity) {
            return facts_.plus_infinity == facts_.minus_infinity
                       ? is_nan()
                       : real() == (facts_.plus_infinity ? HUGE_VAL : -HUGE_VAL);
        }
        if (!is_real(input_) && !mean) {
            return keeps_type() &&
                   scaled(value_at(result_, output_)) == facts_.sum * power_of_two(scale_bits);
        }
        const mpq_class bound = is_real(input_)
                                    ? facts_.magnitude * power_of_two(query_.precise ? -90 : -45)
                                    : mpq_class(0);
        const mpq_class rounding = abs(facts_.sum) * power_of_two(mean ? -51 : -53);
        return is_finite() &&
               abs(mpq_class(real()) * (mean ? facts_.n : 1) - facts_.sum) <= bound + rounding;
    }

    bool accepts_variance(bool root) const {
        if (facts_.plus_infinity || facts_.minus_infinity) {
            return is_nan();
        }
        const mpq_class exact =
            (facts_.squares - facts_.sum * facts_.sum / facts_.n) / (facts_.n - query_.ddof);
        if (!is_finite() || std::signbit(real())) {
            return false;
        }
        const mpq_class got = root ? mpq_class(real()) * real() : mpq_class(real());
        return abs(got - exact) <= exact * 1e-11; // far inside the promised 1e-9
    }

    double real() const { return result_.real(output_); }
    bool is_finite() const { return result_.type == Type::f64 && std::isfinite(real()); }
    bool is_nan() const {
        return result_.type == Type::f64 && result_.words[output_] == 0x7ff8000000000000;
    }
    bool is_index(std::int64_t index) const {
        return result_.type == Type::i64 &&
               static_cast<std::int64_t>(result_.words[output_]) == index;
    }
    bool keeps_type() const {
        return result_.type == (is_real(input_)     ? Type::f64
                                : is_signed(input_) ? Type::i64
                                                    : Type::u64);
    }

    const engine::Query& query_;
    const Column& input_;
    const Facts& facts_;
    const Column& result_;
    std::int64_t output_;
};

// As pandas defines them. A forward window is the mirror image of a trailing one.
Rows rolling_window(const engine::Window& window, std::int64_t row) {
    const bool centred = window.anchor == engine::Anchor::centred;
    Rows rows{0, row + 1 + (centred ? (window.width - 1) / 2 : 0)};
    rows.lo = rows.hi - window.width;
    rows.lo -= window.closed == Closed::left || window.closed == Closed::both ? 1 : 0;
    rows.hi -= window.closed == Closed::left || window.closed == Closed::neither ? 1 : 0;
    return window.anchor == engine::Anchor::forward
               ? Rows{2 * row + 1 - rows.hi, 2 * row + 1 - rows.lo}
               : rows;
}

} // namespace

std::vector<Rows> windows_of(const engine::Window& window, std::int64_t rows) {
    if (window.shape == engine::Shape::whole) {
        return {{0, rows}};
    }
    std::vector<Rows> all;
    for (std::int64_t row = 0; row < rows; row += window.step) {
        const Rows bucket = window.width == ops::endless ? Rows{0, row + window.step}
                                                         : Rows{row, row + window.width};
        const Rows uncut =
            window.shape == engine::Shape::rolling ? rolling_window(window, row) : bucket;
        all.push_back({std::clamp<std::int64_t>(uncut.lo, 0, rows),
                       std::clamp<std::int64_t>(uncut.hi, 0, rows)});
    }
    return all;
}

testing::AssertionResult matches_reference(const engine::Query& query, const Column& input,
                                           const std::vector<Column>& results,
                                           const std::vector<std::int64_t>& outputs) {
    const std::vector<Rows> windows = windows_of(query.window, input.rows());
    for (const Column& result : results) {
        if (result.rows() != std::ssize(windows)) {
            return testing::AssertionFailure()
                   << result.rows() << " outputs, not " << windows.size();
        }
    }
    const Reference reference(input);
    for (const std::int64_t output : outputs) {
        const Rows rows = windows.at(output);
        const Facts facts = reference.facts(rows);
        for (std::size_t i = 0; i < query.aggregates.size(); ++i) {
            if (!Judge(query, input, facts, results.at(i), output).accepts(query.aggregates[i])) {
                return testing::AssertionFailure()
                       << fmt::format("{} of rows [{}, {}) is wrong: {} (present {})",
                                      query.aggregates[i], rows.lo, rows.hi,
                                      value_at(results[i], output), results[i].present[output]);
            }
        }
    }
    return testing::AssertionSuccess();
}

} // namespace windrow::test
