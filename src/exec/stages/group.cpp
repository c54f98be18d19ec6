#include "src/exec/stages/group.hpp"

#include <numeric>
#include <random>

#include "src/exec/stages/keys.hpp"

namespace windrow::engine {
namespace {

// If hardly any of these rows share a key, looking for those that do costs more than it saves.
constexpr std::int64_t probed_rows = 4096;
constexpr std::int64_t most_distinct = probed_rows * 15 / 16;

// How many rows have each code.
using Sizes = std::vector<std::uint32_t>;

// The least of some integers, and how far the others lie from it, if that is less than `limit`.
template <class T>
std::optional<std::pair<T, std::size_t>> extent_below(std::span<const T> keys, std::size_t limit) {
    using Word = std::make_unsigned_t<T>;
    constexpr std::size_t line = 64 / sizeof(T);
    constexpr std::size_t step = 16 * line;
    T least = keys[0];
    T most = keys[0];
    Word distance = 0;
    for (std::size_t first = 0; first < keys.size() && distance < limit; first += step) {
        for (std::size_t row = first + 4 * step; row < std::min(first + 5 * step, keys.size());
             row += line) {
            __builtin_prefetch(&keys[row], 0, 2);
        }
        for (const T key : keys.subspan(first, std::min(step, keys.size() - first))) {
            least = std::min(least, key);
            most = std::max(most, key);
        }
        distance = static_cast<Word>(most) - static_cast<Word>(least);
    }
    return distance < limit ? std::optional(std::pair<T, std::size_t>(least, distance))
                            : std::nullopt;
}

// Gives the rows of each cell one code.
template <class CellOf>
Sizes encode_cells(std::size_t cells, CellOf cell_of, std::span<std::uint32_t> codes) {
    std::vector<std::uint32_t> known(cells, UINT32_MAX);
    Sizes sizes(cells);
    std::uint32_t count = 0;
    for (std::size_t row = 0; row < codes.size(); ++row) {
        std::uint32_t& code = known[cell_of(row)];
        if (code == UINT32_MAX) [[unlikely]] {
            code = count++;
        }
        ++sizes[codes[row] = code];
    }
    sizes.resize(count);
    return sizes;
}

// Integers that lie close together index a table, with a digit for each column.
std::optional<Sizes> encode_directly(const std::vector<Array>& keys,
                                     std::span<std::uint32_t> codes) {
    std::size_t cells = 1;
    std::optional<Sizes> sizes;
    const auto add_digit = [&]<class T>(const T* column, bool first, bool last) {
        const auto extent = extent_below(std::span(column, codes.size()), codes.size() / cells);
        if (!extent) {
            return false;
        }
        const auto digit = [column, least = extent->first](std::size_t row) {
            return static_cast<std::uint32_t>(column[row] - least);
        };
        const auto cell_of = [=, unit = static_cast<std::uint32_t>(cells)](std::size_t row) {
            return digit(row) * unit + (first ? 0 : codes[row]);
        };
        cells *= extent->second + 1;
        for (std::size_t row = 0; row < codes.size() && !last; ++row) {
            codes[row] = cell_of(row);
        }
        if (last) {
            sizes = first ? encode_cells(cells, digit, codes) : encode_cells(cells, cell_of, codes);
        }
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
    return fits ? std::move(sizes) : std::nullopt;
}

Sizes sizes_of(Codes codes, std::int64_t count) {
    Sizes sizes(count);
    for (const std::uint32_t code : codes) {
        ++sizes[code];
    }
    return sizes;
}

// Gives codes in the order of their first rows.
Sizes encode(std::vector<Array> keys, std::span<std::uint32_t> codes) {
    if (auto sizes = keys.empty() || codes.empty() ? std::nullopt : encode_directly(keys, codes)) {
        return std::move(*sizes);
    }
    Keys local(keys.size(), true);
    const std::int64_t probed = std::min(probed_rows, std::ssize(codes));
    local.identify(keys.data(), codes.first(probed));
    if (local.count() > most_distinct) {
        std::iota(codes.begin(), codes.end(), 0);
        Sizes ones(codes.size(), 1);
        return ones;
    }
    for (Array& key : keys) {
        key = key.from(probed);
    }
    local.identify(keys.data(), codes.subspan(probed));
    return sizes_of(codes, local.count());
}

void find_first_rows(Codes codes, std::span<std::int64_t> firsts) {
    firsts[0] = 0;
    for (std::size_t row = 0, seen = 0; row < codes.size() && seen < firsts.size(); ++row) {
        firsts[seen] = static_cast<std::int64_t>(row);
        seen += codes[row] == seen ? 1 : 0;
    }
}

std::vector<Array> keys_in(const Plan& plan, const Batch& batch) {
    const std::span keys = std::span(batch.columns).subspan(plan.key_column(0), plan.query.keys);
    return {keys.begin(), keys.end()};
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

bool has_few_keys(const Plan& plan, const Batch& batch) {
    std::vector<std::int64_t> sample(std::min(probed_rows, batch.rows));
    std::minstd_rand jitter; // as keys may come in cycles
    for (std::int64_t i = 0; i < std::ssize(sample); ++i) {
        const std::int64_t stride = batch.rows / std::ssize(sample);
        sample[i] =
            i * batch.rows / std::ssize(sample) + static_cast<std::int64_t>(jitter()) % stride;
    }
    Keys local(plan.query.keys, true);
    std::vector<std::uint32_t> codes(sample.size());
    local.identify(gathered(Batch{batch.rows, keys_in(plan, batch)}, sample).columns.data(), codes);
    // Where nearly all were seen just once, there are many more, however common the others are.
    return 16 * std::ranges::count(sizes_of(codes, local.count()), 1U) < 15 * local.count();
}

Groups group(const Plan& plan, const Partition& partition, std::size_t shards) {
    const std::int64_t rows = partition.batch.rows;
    const std::vector<Array> keys = keys_in(plan, partition.batch);
    Groups groups;
    const bool together = keys.empty() && partition.late.empty();
    groups.codes.resize(together ? 0 : rows);
    Sizes sizes =
        together ? Sizes(1, rows) : encode(keys, {groups.codes.begin(), groups.codes.end()});
    const std::int64_t count = std::ssize(sizes);

    // Where each row is a group, its code says all.
    const bool single = count == rows && partition.late.empty();
    const Buffer<std::int64_t> first_rows(single ? 0 : count);
    if (!single) {
        find_first_rows(groups.codes, {first_rows.begin(), first_rows.end()});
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
