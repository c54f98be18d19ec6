// An operator of our own: the maximum drawdown, the deepest fall from a price to a later one. The
// order of its operands matters. Without nvcc, compile this file as C++.
#include <cstdio>

#include <windrow/operator.hpp>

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

int main() try {
    constexpr int width = 3000;
    std::vector<double> prices(50'000);
    std::vector<double> expected(prices.size());
    for (int i = 0; i < static_cast<int>(prices.size()); ++i) {
        prices[i] = 100 * std::sin(i * 0.001) + i % 17;
        double high = -HUGE_VAL;
        for (int k = std::max(i - width + 1, 0); k <= i; ++k) {
            high = std::max(high, prices[k]);
            expected[i] = std::max(expected[i], high - prices[k]);
        }
    }

    const windrow::Operator drawdown("drawdown", Drawdown{});
    const windrow_operator* const operators[] = {drawdown.get()};
    auto query = windrow::Query::rolling("drawdown", width);
    query.min_count = 1;
    query.operators = operators;
    query.operator_count = 1;
    const windrow::Plan plan(query, {windrow::field<double>("price")});

    bool right = true;
    for (const windrow_device device : {WINDROW_DEVICE_CPU, WINDROW_DEVICE_CUDA}) {
        const char* const name = device == WINDROW_DEVICE_CPU ? "CPU" : "GPU";
        windrow::Options options;
        options.device = device;
        std::vector<double> falls(prices.size());
        try {
            plan.compute({prices}, {falls}, options);
            std::printf("%s: %s\n", name, falls == expected ? "right" : "wrong");
            right = right && falls == expected;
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
