// Time windows and buckets on a host program's handles.
#include <random>

#include "tests/api/guest.hpp"

namespace windrow::guest {
namespace {

TEST_F(Guest, ATableWaitsForItsProducerWithoutBlockingTheCaller) {
    auto* const times = spare<std::int64_t>();
    const Handle time = vector(times);
    Gate producer({{time, STARPU_RW}});
    const std::vector values{vector(ramp.data(), 70'001), vector(&ramp[70'001], rows - 70'001)};
    auto* const starts = spare<std::int64_t>();
    const Handle sums = vector(nullptr, 300);
    const Plan buckets(Query::bucket("sum", "t", "1us"),
                       {field<double>(), field<std::int64_t>("t")});
    const Handle start = vector(starts, 300);
    const Job job = buckets.submit({values, time}, {start, vector(nullptr, 300), sums}, options);
    std::promise<double> last_sum;
    host_task([&](void** data) { last_sum.set_value(doubles(data[0])[199]); }, {{sums, STARPU_R}});
    EXPECT_EQ(job.result_rows(), -1);

    std::iota(times, times + rows, 0);
    producer.open();
    EXPECT_EQ(last_sum.get_future().get(), 1000 * 199'499.5);
    job.wait();
    EXPECT_EQ(job.result_rows(), 200);
    starpu_data_acquire(start, STARPU_R);
    EXPECT_EQ(starts[199], 199'000);
    starpu_data_release(start);
}

TEST_F(Guest, EveryJobIsDoneOnceStarpuHasNoTaskLeft) {
    auto* const keys = spare<std::int64_t>();
    std::generate_n(keys, rows, [n = 0]() mutable { return n++ % 1000; });
    Query query = Query::rolling("sum", 3);
    query.by = "k";
    const Plan keyed(query, {field<double>(), field<std::int64_t>("k")});
    const Plan checked(Query::rolling("sum", 3), {field<std::int64_t>()});
    const std::array inputs{vector(ramp.data()), vector(keys)};
    const std::array results{vector(sums.data()), vector(nullptr)};
    for (int round = 0; round < 10; ++round) {
        const Job table = keyed.submit({inputs[0], inputs[1]}, {results[0]}, options);
        const Job column = checked.submit({inputs[1]}, {results[1]}, options);
        starpu_task_wait_for_all();
        ASSERT_TRUE(table.is_done() && column.is_done()) << "round " << round;
        EXPECT_EQ(table.result_rows(), rows);
        EXPECT_EQ(sums[rows - 1], 3 * (rows - 1001));
    }
}

// The host's results are the reference here; other tests check those against recomputation.
TEST_F(Guest, TimeWindowsOnAGpuHaveTheBitsOfTheHosts) {
    if (starpu_cuda_worker_get_count() == 0) {
        GTEST_SKIP() << "needs a GPU";
    }
    std::mt19937_64 random(11);
    const int gpu = static_cast<int>(
        starpu_worker_get_memory_node(starpu_worker_get_by_type(STARPU_CUDA_WORKER, 0)));
    for (int round = 0; round < 15; ++round) {
        const std::size_t count = round % 8 == 7 ? 1 + random() % 40 : rows - random() % 5000;
        auto* const times = spare<std::int64_t>();
        auto* const x = spare<double>();
        auto* const y = spare<std::int32_t>();
        auto* const valid = spare<std::uint8_t>();
        // Stretches of even steps, of ties, and of leaps.
        for (std::size_t i = 0, most = 3; i < count; ++i) {
            most = random() % 3000 == 0 ? std::array{1, 2, 3, 9, 50'000}[random() % 5] : most;
            times[i] = (i > 0 ? times[i - 1] : -70'000) + static_cast<int>(random() % most);
            x[i] = random() % 50 == 0 ? NAN : std::log(random());
            y[i] = static_cast<std::int32_t>(random());
            valid[i] = random() % 9 != 0 ? 1 : 0;
        }
        const bool sorted = round != 5;
        std::swap(times[0], times[sorted ? 0 : count - 1]);
        Query query = Query::rolling("mean,max,std,argmin,sum,corr:x", "t",
                                     std::array{"5ns", "40ns", "1001ns", "30us", "1s"}[round % 5]);
        query.anchor = static_cast<windrow_anchor>(round % 3);
        query.closed = static_cast<windrow_closed>(round / 3 % 5);
        query.columns = "x,y";
        query.expressions = "z=x*y";
        const Plan timed(query,
                         {field<std::int64_t>("t"), field<double>("x"), field<std::int32_t>("y")});
        const Handle flags = vector(valid, count, 1);
        const std::array inputs{vector(times, count), vector(x, count), vector(y, count, 4)};
        const auto run = [&](windrow_device device) {
            std::vector<Handle> results(timed.results().size());
            std::generate(results.begin(), results.end(), [&] { return vector(nullptr, count); });
            options.device = device;
            const Job job = timed.submit({inputs[0], inputs[1], {inputs[2], &flags}},
                                         {results.begin(), results.end()}, options);
            // A consumer must not run between the GPU's attempt and the host's.
            std::promise<std::vector<std::uint64_t>> consumed;
            host_task(
                [&](void** data) {
                    const auto* const words = reinterpret_cast<std::uint64_t*>(doubles(data[0]));
                    consumed.set_value({words, words + count});
                },
                {{results[0], STARPU_R}});
            std::vector<std::uint64_t> bits = consumed.get_future().get();
            job.wait();
            EXPECT_EQ(job.result_rows(), count);
            for (Handle result : results) {
                int on_gpu = 0;
                starpu_data_query_status(result, gpu, nullptr, &on_gpu, nullptr);
                EXPECT_EQ(on_gpu != 0, device == WINDROW_DEVICE_CUDA);
                starpu_data_acquire(result, STARPU_R);
                const auto* const words = static_cast<std::uint64_t*>(
                    starpu_data_handle_to_pointer(result, STARPU_MAIN_RAM));
                bits.insert(bits.end(), words, words + count);
                starpu_data_release(result);
                starpu_data_invalidate(result);
            }
            return bits;
        };
        EXPECT_TRUE(run(WINDROW_DEVICE_CUDA) == run(WINDROW_DEVICE_CPU)) << "round " << round;
    }
}

} // namespace
} // namespace windrow::guest
