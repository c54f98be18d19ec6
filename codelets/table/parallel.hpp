// The four primitives that the kernels of a table are written in. Each runs on the device's stream,
// or without one on the calling core.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "codelets/table/clock.hpp"
#include "codelets/table/order.hpp"

#ifdef __CUDACC__
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include "codelets/cuda/launch.cuh"
#endif

namespace windrow::ops::table {

#ifdef __CUDACC__
constexpr int each_threads = 256;

template <class Work> __global__ void call_each(const std::int64_t count, const Work work) {
    if (const std::int64_t i = std::int64_t{blockIdx.x} * each_threads + threadIdx.x; i < count) {
        work(i);
    }
}

template <class Item> auto items_of(Item item) {
    return thrust::make_transform_iterator(thrust::counting_iterator<std::int64_t>(0), item);
}

// `call` takes CUB's first two arguments, and the stream.
template <class Call> void call_cub(Device device, std::int64_t count, const Call& call) {
    std::size_t bytes = primitive_scratch(count);
    gpu::check(call(device.scratch, bytes, static_cast<cudaStream_t>(device.stream)));
}
#endif

template <class Work>
void for_each([[maybe_unused]] Device device, std::int64_t count, const Work& work) {
#ifdef __CUDACC__
    if (device.stream != nullptr) {
        return gpu::launch(call_each<Work>, divide_up(count, each_threads), each_threads, 0, device,
                           count, work);
    }
#endif
    for (std::int64_t i = 0; i < count; ++i) {
        work(i);
    }
}

// `*total` is all items added up, in any order.
template <class Total, class Item>
void add_up([[maybe_unused]] Device device, std::int64_t count, const Item& item, Total* total) {
#ifdef __CUDACC__
    if (device.stream != nullptr) {
        return call_cub(device, count, [&](void* scratch, std::size_t& bytes, cudaStream_t stream) {
            return cub::DeviceReduce::Reduce(scratch, bytes, items_of(item), total,
                                             static_cast<int>(count), cuda::std::plus<>(), Total{},
                                             stream);
        });
    }
#endif
    *total = {};
    for (std::int64_t i = 0; i < count; ++i) {
        *total = *total + item(i);
    }
}

// `sums[i]` is the items from 0 to i, added up.
template <class Item>
void scan([[maybe_unused]] Device device, std::int64_t count, const Item& item,
          std::int64_t* sums) {
#ifdef __CUDACC__
    if (device.stream != nullptr) {
        return call_cub(device, count, [&](void* scratch, std::size_t& bytes, cudaStream_t stream) {
            return cub::DeviceScan::InclusiveSum(scratch, bytes, items_of(item), sums,
                                                 static_cast<int>(count), stream);
        });
    }
#endif
    for (std::int64_t i = 0, sum = 0; i < count; ++i) {
        sums[i] = sum += item(i);
    }
}

// Words, and the number that goes with each.
struct Pairs {
    std::uint64_t* words;
    std::int64_t* numbers;
};

// Stably, by words of up to `bits` bits. The two sets of arrays may change places.
inline void sort_pairs([[maybe_unused]] Device device, std::int64_t count,
                       [[maybe_unused]] int bits, Pairs& pairs, Pairs& spare) {
#ifdef __CUDACC__
    if (device.stream != nullptr) {
        cub::DoubleBuffer words(pairs.words, spare.words);
        cub::DoubleBuffer numbers(pairs.numbers, spare.numbers);
        call_cub(device, count, [&](void* scratch, std::size_t& bytes, cudaStream_t stream) {
            return cub::DeviceRadixSort::SortPairs(scratch, bytes, words, numbers,
                                                   static_cast<int>(count), 0, bits, stream);
        });
        pairs = {words.Current(), numbers.Current()};
        spare = {words.Alternate(), numbers.Alternate()};
        return;
    }
#endif
    std::vector<std::int64_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::int64_t i) { return pairs.words[i]; });
    for (std::int64_t i = 0; i < count; ++i) {
        spare.words[i] = pairs.words[order[i]];
        spare.numbers[i] = pairs.numbers[order[i]];
    }
    std::swap(pairs, spare);
}

} // namespace windrow::ops::table
