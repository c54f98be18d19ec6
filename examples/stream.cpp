// A producer thread streams u32 readings, and gets back the 64-bit sum of every 100,000.
#include <cstdio>
#include <future>

#include <windrow/windrow.hpp>

int main() try {
    constexpr std::int64_t window = 100'000;
    constexpr std::uint32_t reading = 4'000'000'000;
    std::vector<std::uint64_t> sums;

    const windrow::Plan plan(windrow::Query::bucket("sum", window),
                             {windrow::field<std::uint32_t>()});
    windrow::Stream stream(plan,
                           [&](std::int64_t /*first*/, const std::vector<windrow::Input>& results) {
                               const auto* const finished = results[0].as<std::uint64_t>();
                               sums.insert(sums.end(), finished, finished + results[0].rows);
                           });

    std::async(std::launch::async, [&] {
        const std::vector<std::uint32_t> batch(30'000, reading);
        for (int i = 0; i < 1000; ++i) {
            stream.push({batch}); // waits when windrow, or the function above, falls behind
        }
        stream.finish();
    }).get();

    std::printf("%zu windows\n", sums.size());
    return sums == std::vector<std::uint64_t>(300, window * reading) ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
