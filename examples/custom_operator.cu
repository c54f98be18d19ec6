// Operators of our own. Without nvcc, compile this file as C++.
#include <cstdio>

#include <windrow/operator.hpp>

// The deepest fall from a price to a later one. The order of its operands matters.
struct Drawdown {
    using Value = double;
    struct State {
        double high;
        double low;
        double fall;
    };

    WINDROW_INLINE State identity() const { return {-HUGE_VAL, HUGE_VAL, 0}; }
    WINDROW_INLINE State lift(double price) const { return {price, price, 0}; }
    WINDROW_INLINE State combine(State earlier, State later) const {
        return {fmax(earlier.high, later.high), fmin(earlier.low, later.low),
                fmax(fmax(earlier.fall, later.fall), earlier.high - later.low)};
    }
    WINDROW_INLINE double finish(State state) const { return state.fall; }
};

// lull(size, price, least): the longest time without a trade that is worth at least so much.
struct Lull {
    using Value = std::int64_t;
    static constexpr bool paired = true;
    static constexpr bool timed = true;
    static constexpr int numbers = 1;
    struct State {
        std::int64_t first; // -1 if there is no such trade
        std::int64_t last;
        std::int64_t longest;
    };

    double least = 0;
    double ticks_per_second = 1;

    const char* configure(const windrow::Call& call) {
        least = call.numbers[0];
        ticks_per_second = call.ticks_per_second;
        return least >= 0 ? nullptr : "a trade's worth cannot be negative";
    }
    WINDROW_INLINE State identity() const { return {-1, -1, 0}; }
    WINDROW_INLINE State lift(std::int64_t size, double price, std::int64_t time) const {
        return static_cast<double>(size) * price >= least ? State{time, time, 0} : identity();
    }
    WINDROW_INLINE State combine(State earlier, State later) const {
        if (earlier.first < 0 || later.first < 0) {
            return earlier.first < 0 ? later : earlier;
        }
        const std::int64_t between = later.first - earlier.last;
        const std::int64_t inside =
            earlier.longest > later.longest ? earlier.longest : later.longest;
        return {earlier.first, later.last, between > inside ? between : inside};
    }
    WINDROW_INLINE double finish(State state) const {
        return static_cast<double>(state.longest) / ticks_per_second;
    }
};

int main() try {
    constexpr int rows = 20'000;
    constexpr int width = 3000;
    std::vector<double> prices(rows);
    std::vector<std::int64_t> sizes(rows);
    std::vector<std::int64_t> times(rows);
    std::vector<std::vector<double>> expected(2, std::vector<double>(rows));
    for (int i = 0; i < rows; ++i) {
        prices[i] = 100 * std::sin(i * 0.001) + i % 17;
        sizes[i] = i % 7;
        times[i] = std::int64_t{250} * i;
        double high = -HUGE_VAL;
        for (int k = std::max(i - width + 1, 0), large = -1; k <= i; ++k) {
            high = std::max(high, prices[k]);
            expected[0][i] = std::max(expected[0][i], high - prices[k]);
            if (static_cast<double>(sizes[k]) * prices[k] >= 300) {
                expected[1][i] = std::max(expected[1][i], large < 0 ? 0 : (k - large) / 4.0);
                large = k;
            }
        }
    }

    const windrow::Operator drawdown("drawdown", Drawdown{});
    const windrow::Operator lull("lull", Lull{});
    const windrow_operator* const operators[] = {drawdown.get(), lull.get()};
    auto query =
        windrow::Query::rolling("fall = drawdown(price); quiet = lull(size, price, 300)", width);
    query.min_count = 1;
    query.time = "t";
    query.time_unit = "ms";
    query.operators = operators;
    query.operator_count = 2;
    const windrow::Plan plan(query,
                             {windrow::field<double>("price"), windrow::field<std::int64_t>("size"),
                              windrow::field<std::int64_t>("t")});

    bool right = true;
    for (const windrow_device device : {WINDROW_DEVICE_CPU, WINDROW_DEVICE_CUDA}) {
        const char* const name = device == WINDROW_DEVICE_CPU ? "CPU" : "GPU";
        windrow::Options options;
        options.device = device;
        std::vector<std::vector<double>> found(2, std::vector<double>(rows));
        try {
            plan.compute({prices, sizes, times}, {found[0], found[1]}, options);
            std::printf("%s: %s\n", name, found == expected ? "right" : "wrong");
            right = right && found == expected;
        } catch (const windrow::Error& error) {
            std::printf("%s: skipped (%s)\n", name, error.what());
            right = right && device == WINDROW_DEVICE_CUDA;
        }
    }
    return right ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
