#include "src/lab/sweep/checksum.hpp"

#include <algorithm>
#include <cstring>

#include "src/lab/sweep/workload.hpp"
#include "src/runtime/topology.hpp"

namespace windrow::lab::sweep {
namespace {

constexpr std::int64_t worth_a_thread = 1 << 20;
constexpr std::uint64_t missing_bits = 0xe7037ed1a0b428db; // any that results are unlikely to have

int threads_for(std::int64_t elements) {
    return static_cast<int>(
        std::clamp<std::int64_t>(elements / worth_a_thread, 1, runtime::topology().usable_cores));
}

// The two halves of a 128-bit product, folded together.
std::uint64_t hash_of(std::uint64_t a, std::uint64_t b) {
    __extension__ using Wide = unsigned __int128;
    const Wide product = Wide{a ^ 0xa0761d6478bd642f} * ((2 * b + 1) * 0x9e3779b97f4a7c15);
    return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

template <class Bits>
std::uint64_t sum_of_hashes(const Array& array, std::int64_t rows, std::int64_t first,
                            const Bits& bits_at) {
    const std::uint8_t* const valid = array.validity();
    std::uint64_t sum = 0;
#pragma omp parallel for reduction(+ : sum) num_threads(threads_for(rows))
    for (std::int64_t row = 0; row < rows; ++row) {
        const bool present = valid == nullptr || valid[row] != 0;
        sum += hash_of(present ? bits_at(row) : missing_bits, first + row);
    }
    return sum;
}

std::uint64_t column_checksum(const Array& array, std::int64_t rows, std::int64_t first) {
    if (array.strings) {
        return sum_of_hashes(array, rows, first, [&](std::int64_t row) {
            return std::hash<std::string_view>()((*array.strings)[array.as<std::uint32_t>()[row]]);
        });
    }
    std::uint64_t sum = 0;
    ops::visit(array.type, [&]<class T>(T /*type*/) {
        sum = sum_of_hashes(array, rows, first, [values = array.as<T>()](std::int64_t row) {
            std::uint64_t bits = 0;
            std::memcpy(&bits, values + row, sizeof(T));
            return bits;
        });
    });
    return sum;
}

} // namespace

std::uint64_t checksum_of(const Batch& results, std::int64_t first) {
    std::uint64_t sum = 0;
    for (std::size_t c = 0; c < results.columns.size(); ++c) {
        sum += (hash_of(0, c) | 1) * column_checksum(results.columns[c], results.rows, first);
    }
    return sum;
}

void scrub(const Batch& results) {
    for (const Buffer& buffer : buffers_of(results)) {
#pragma omp parallel for num_threads(threads_for(buffer.size))
        for (std::int64_t done = 0; done < buffer.size; done += worth_a_thread) {
            std::memset(buffer.memory.get() + done, 0xa5,
                        std::min(worth_a_thread, buffer.size - done));
        }
    }
}

} // namespace windrow::lab::sweep
