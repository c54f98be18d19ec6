#include "src/lab/bench/host.hpp"

#include <omp.h>

// A build for any x86-64 would load only 16 bytes at a time, which is below the memory's limit.
// ThreadSanitizer cannot start a program that has clones.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_THREAD__)
#define WINDROW_WIDEST_VECTORS __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define WINDROW_WIDEST_VECTORS
#endif

namespace windrow::lab::bench {
namespace {

// The calling thread's part of `count` elements, in a parallel region.
ops::Span own_share(std::int64_t count) {
    constexpr std::int64_t aligned = 4096;
    const std::int64_t each = ops::divide_up(count, aligned * omp_get_num_threads()) * aligned;
    const std::int64_t first = ops::lesser(each * omp_get_thread_num(), count);
    return {first, ops::lesser(first + each, count)};
}

// Four places at once keep more of a core's loads in flight than one does.
WINDROW_WIDEST_VECTORS std::uint64_t sum_share(const std::uint64_t* words, std::int64_t count) {
    const std::int64_t part = count / 4;
    std::uint64_t sum = 0;
#pragma omp simd reduction(+ : sum)
    for (std::int64_t i = 0; i < part; ++i) {
        sum += words[i] + words[part + i] + words[2 * part + i] + words[3 * part + i];
    }
    for (std::int64_t i = 4 * part; i < count; ++i) {
        sum += words[i];
    }
    return sum;
}

template <class Op, class Load> auto reduce_serially(Load load, std::int64_t rows) {
    typename Op::Total total = Op::identity();
    for (std::int64_t row = 0; row < rows; ++row) {
        total = Op{}(total, load(row));
    }
    return total;
}

template <class Op, class Load> auto reduce_by_openmp(Load load, std::int64_t rows) {
    using Total = typename Op::Total;
    // clang-format off
#pragma omp declare reduction(combine : Total : omp_out = Op{}(omp_out, omp_in)) \
    initializer(omp_priv = Op::identity())
    // clang-format on
    Total total = Op::identity();
#pragma omp parallel for simd reduction(combine : total) firstprivate(load)
    for (std::int64_t row = 0; row < rows; ++row) {
        total = Op{}(total, load(row));
    }
    return total;
}

} // namespace

std::uint64_t sum_words(const std::uint64_t* words, std::int64_t count) {
    std::uint64_t sum = 0;
#pragma omp parallel reduction(+ : sum)
    {
        const ops::Span own = own_share(count);
        sum += sum_share(words + own.lo, own.size());
    }
    return sum;
}

// One large call for each thread lets memcpy write past the caches.
void copy_in_parallel(std::byte* to, const std::byte* from, std::int64_t bytes) {
#pragma omp parallel
    {
        const ops::Span own = own_share(bytes);
        std::memcpy(to + own.lo, from + own.lo, own.size());
    }
}

void fill_in_parallel(std::byte* to, std::byte value, std::int64_t bytes) {
#pragma omp parallel
    {
        const ops::Span own = own_share(bytes);
        std::memset(to + own.lo, std::to_integer<int>(value), own.size());
    }
}

void reduce_on_host(Way way, const Reduction& reduction, void* total) {
    visit_reduction(reduction, [&]<class Op>(auto load, Op /*op*/) {
        const auto found = way == Way::serial ? reduce_serially<Op>(load, reduction.rows)
                                              : reduce_by_openmp<Op>(load, reduction.rows);
        std::memcpy(total, &found, sizeof found);
    });
}

} // namespace windrow::lab::bench
