#include "src/exec/stages/group.hpp"

#include <numeric>

#include "src/exec/stages/keys.hpp"

namespace windrow::engine {
namespace {

// If hardly any of these rows share a key, looking for those that do costs more than it saves.
constexpr std::int64_t probed_rows = 4096;
constexpr std::int64_t most_distinct = probed_rows * 15 / 16;

// Integers that lie close together index a table.
template <class T>
std::optional<std::int64_t> encode_directly(const T* keys, std::span<std::uint32_t> codes) {
    using Word = std::make_unsigned_t<T>;
    const auto distance = [](T from, T to) {
        return static_cast<Word>(to) - static_cast<Word>(from);
    };
    T least = keys[0];
    T most = keys[0];
    for (std::size_t first = 0; first < codes.size(); first += probed_rows) {
        for (const T key :
             std::span(keys + first, std::min<std::size_t>(probed_rows, codes.size() - first))) {
            least = std::min(least, key);
            most = std::max(most, key);
        }
        if (distance(least, most) >= codes.size()) {
            return std::nullopt;
        }
    }
    std::vector<std::uint32_t> known(std::size_t{distance(least, most)} + 1, UINT32_MAX);
    std::uint32_t count = 0;
    std::ranges::transform(keys, keys + codes.size(), codes.begin(),
                           [&count, table = known.data(), least, distance](T key) {
                               std::uint32_t& code = table[distance(least, key)];
                               return code != UINT32_MAX ? code : code = count++;
                           });
    return count;
}

// Gives codes in the order of their first rows. Returns their number.
std::int64_t encode(std::vector<Array> keys, std::span<std::uint32_t> codes) {
    std::optional<std::int64_t> count;
    if (keys.size() == 1 && !keys[0].valid && !keys[0].strings && !codes.empty()) {
        ops::visit(keys[0].type, [&]<class T>(T /*type*/) {
            if constexpr (std::is_integral_v<T>) {
                count = encode_directly(keys[0].as<T>(), codes);
            }
        });
    }
    if (count) {
        return *count;
    }
    Keys local(keys.size(), true);
    const std::int64_t probed = std::min(probed_rows, std::ssize(codes));
    local.identify(keys.data(), codes.first(probed));
    if (local.count() > most_distinct) {
        std::iota(codes.begin(), codes.end(), 0);
        return std::ssize(codes);
    }
    for (Array& key : keys) {
        key = key.from(probed);
    }
    local.identify(keys.data(), codes.subspan(probed));
    return local.count();
}

// Counts the rows of each code, and finds the first.
void measure_groups(Codes codes, std::span<std::uint32_t> sizes, std::span<std::int64_t> firsts) {
    firsts[0] = 0;
    for (const std::uint32_t code : codes) {
        ++sizes[code];
    }
    for (std::size_t row = 0, seen = 0; row < codes.size() && seen < firsts.size(); ++row) {
        firsts[seen] = static_cast<std::int64_t>(row);
        seen += codes[row] == seen ? 1 : 0;
    }
}

} // namespace

Buffer<std::uint64_t> hashes_of(std::span<const Array> keys, std::int64_t rows) {
    Buffer<std::uint64_t> hashes(rows);
    std::ranges::fill(hashes, 0);
    for (const Array& key : keys) {
        mix_in(key, hashes);
    }
    return hashes;
}

Groups group(const Plan& plan, const Partition& partition, std::size_t shards) {
    const std::int64_t rows = partition.batch.rows;
    const auto first_key = partition.batch.columns.begin() + std::ssize(plan.columns);
    const std::vector<Array> keys(first_key,
                                  first_key + static_cast<std::int64_t>(plan.query.keys));
    Groups groups;
    groups.codes.resize(keys.empty() && partition.late.empty() ? 0 : rows);
    const std::int64_t count = encode(keys, {groups.codes.begin(), groups.codes.end()});

    // Where each row is a group, its code says all.
    const bool single = count == rows && partition.late.empty();
    std::vector<std::uint32_t> sizes(single ? 0 : count, groups.codes.size() > 0 ? 0 : rows);
    const Buffer<std::int64_t> first_rows(single ? 0 : count);
    if (!single) {
        measure_groups(groups.codes, sizes, {first_rows.begin(), first_rows.end()});
    }
    for (const std::int64_t row : partition.late) {
        --sizes[std::exchange(groups.codes[row], count)];
    }

    const Buffer<std::uint64_t> own_shards =
        hashes_of(single ? keys : gathered(Batch{rows, keys}, first_rows).columns, count);
    groups.shard_starts.resize(shards + 1);
    for (std::uint64_t& hash : own_shards) {
        hash = shard_of(hash, shards);
        ++groups.shard_starts[hash + 1];
    }
    std::partial_sum(groups.shard_starts.begin(), groups.shard_starts.end(),
                     groups.shard_starts.begin());

    groups.first_rows.resize(count);
    groups.own_codes.resize(count);
    groups.sizes.resize(count);
    groups.series.resize(count);
    groups.places.resize(count);
    std::vector<std::int64_t> next = groups.shard_starts;
    for (std::int64_t code = 0; code < count; ++code) {
        groups.own_codes[next[own_shards[code]]++] = static_cast<std::uint32_t>(code);
    }
    for (std::int64_t g = 0; g < count; ++g) {
        const std::uint32_t code = groups.own_codes[g];
        groups.first_rows[g] = single ? code : first_rows[code];
        groups.sizes[g] = single ? 1 : sizes[code];
    }
    groups.keys = gathered(Batch{rows, keys}, groups.first_rows).columns;
    return groups;
}

} // namespace windrow::engine
