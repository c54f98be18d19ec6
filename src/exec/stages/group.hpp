// The group stage, first half: finds the distinct keys of one partition, and sorts them by shard.
// Only these groups of rows, and not the rows, then have to meet the keys of the whole table.
#pragma once

#include "src/plan/plan.hpp"
#include "src/runtime/arrange.hpp"

namespace windrow::engine {

struct Groups {
    // For each row, the code of its group. A late row has the one after the last.
    Buffer<std::uint32_t> codes;

    // For each group, shard by shard. One key may have several, which are in the order of the rows.
    std::vector<std::int64_t> shard_starts;
    std::vector<Array> keys;
    Buffer<std::int64_t> first_rows;
    Buffer<std::uint32_t> own_codes;
    Buffer<std::uint32_t> sizes;
    // These two are for the shards to fill.
    Buffer<std::uint32_t> series;
    Buffer<std::int64_t> places; // of its first row, among those of the shard

    Span of_shard(std::size_t shard) const {
        return {shard_starts[shard], shard_starts[shard + 1]};
    }
};

// Consecutive input rows, as a stream takes them.
struct Partition {
    std::int64_t first_number = 0;
    Batch batch;
    std::vector<std::int64_t> late = {}; // rows that belong to no window
    // Of its rows in the input, if they have been sorted and are not consecutive.
    Array numbers = {};
    Groups groups = {};

    bool is_grouped() const { return !groups.shard_starts.empty(); }
    std::int64_t number(std::int64_t row) const {
        return numbers.values ? numbers.as<std::int64_t>()[row] : first_number + row;
    }
};

// In the same memory, and with at most `most_rows` each.
std::vector<Partition> partitions_of(const std::vector<Batch>& batches, std::int64_t most_rows,
                                     std::int64_t first_number);

Buffer<std::uint64_t> hashes_of(std::span<const Array> keys, std::int64_t rows,
                                std::uint64_t seed = 0);
inline std::uint64_t shard_of(std::uint64_t hash, std::size_t shards) {
    return (hash >> 32) * shards >> 32;
}

// By a sample of its rows. The limit is about 30,000 keys, if they are shuffled and equally common.
bool has_few_keys(const Plan& plan, const Batch& batch);

// Without keys there are no `codes`, unless a row is late.
Groups group(const Plan& plan, const Partition& partition, std::size_t shards);

} // namespace windrow::engine
