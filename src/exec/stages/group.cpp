#include "src/exec/stages/group.hpp"

#include <numeric>

#include "src/exec/stages/keys.hpp"

namespace windrow::engine {
namespace {

// If hardly any of these rows share a key, looking for those that do costs more than it saves.
constexpr std::int64_t probed_rows = 4096;
constexpr std::int64_t most_distinct = probed_rows * 15 / 16;

// The least of some integers, and how far the others lie from it, if that is less than `limit`.
template <class T>
std::optional<std::pair<T, std::size_t>> extent_below(std::span<const T> keys, std::size_t limit) {
    using Word = std::make_unsigned_t<T>;
    T least = keys[0];
    T most = keys[0];
    Word distance = 0;
    for (std::size_t first = 0; first < keys.size() && distance < limit; first += probed_rows) {
        for (const T key :
             keys.subspan(first, std::min<std::size_t>(probed_rows, keys.size() - first))) {
            least = std::min(least, key);
            most = std::max(most, key);
        }
        distance = static_cast<Word>(most) - static_cast<Word>(least);
    }
    return distance < limit ? std::optional(std::pair<T, std::size_t>(least, distance))
                            : std::nullopt;
}

// Integers that lie close together index a table, with a digit for each column.
std::optional<std::int64_t> encode_directly(const std::vector<Array>& keys,
                                            std::span<std::uint32_t> codes) {
    std::size_t cells = 1;
    std::uint32_t count = 0;
    const auto add_digit = [&]<class T>(const T* column, bool first, bool last) {
        const auto extent = extent_below(std::span(column, codes.size()), codes.size() / cells);
        if (!extent) {
            return false;
        }
        const auto cell_of = [=, least = extent->first,
                              unit = static_cast<std::uint32_t>(cells)](std::size_t row) {
            return static_cast<std::uint32_t>(column[row] - least) * unit +
                   (first ? 0 : codes[row]);
        };
        cells *= extent->second + 1;
        std::vector<std::uint32_t> known(last ? cells : 0, UINT32_MAX);
        for (std::size_t row = 0; row < codes.size() && !last; ++row) {
            codes[row] = cell_of(row);
        }
        std::uint32_t next = 0;
        for (std::size_t row = 0; row < codes.size() && last; ++row) {
            std::uint32_t& code = known[cell_of(row)];
            codes[row] = code != UINT32_MAX ? code : code = next++;
        }
        count = next;
        return true;
    };
    const bool fits = std::ranges::all_of(keys, [&](const Array& key) {
        return ops::visit(key.type, [&]<class T>(T /*type*/) {
            if constexpr (std::is_integral_v<T>) {
                return !key.valid && !key.strings &&
                       add_digit(key.as<const T>(), &key == &keys.front(), &key == &keys.back());
            }
            return false;
        });
    });
    return fits ? std::optional<std::int64_t>(count) : std::nullopt;
}

// Gives codes in the order of their first rows. Returns their number.
std::int64_t encode(std::vector<Array> keys, std::span<std::uint32_t> codes) {
    if (const auto count =
            keys.empty() || codes.empty() ? std::nullopt : encode_directly(keys, codes)) {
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

std::vector<Partition> partitions_of(const std::vector<Batch>& batches, std::int64_t most_rows,
                                     std::int64_t first_number) {
    std::vector<Partition> partitions;
    for (const Batch& batch : batches) {
        for (std::int64_t done = 0; done < batch.rows; done += most_rows) {
            const Span rows{done, std::min(done + most_rows, batch.rows)};
            partitions.push_back({first_number + done, rows_in(batch, rows)});
        }
        first_number += batch.rows;
    }
    return partitions;
}

Buffer<std::uint64_t> hashes_of(std::span<const Array> keys, std::int64_t rows,
                                std::uint64_t seed) {
    Buffer<std::uint64_t> hashes(rows);
    std::ranges::fill(hashes, seed);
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
