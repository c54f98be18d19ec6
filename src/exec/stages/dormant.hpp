// Keys that hold no rows, out of memory. Should one return, its rows must have their positions, on
// which the last bits of a sum depend, and the key its place in the output.
//
// They lie in temporary files, each sorted by fingerprint and four times as long as the next. A
// Bloom filter spares most new keys the search.
#pragma once

#include <array>

#include "src/core/file.hpp"
#include "src/runtime/arrange.hpp"

namespace windrow::engine {

using Fingerprint = std::array<std::uint64_t, 2>;
std::vector<Fingerprint> fingerprints_of(std::span<const Array> keys, std::int64_t rows);

struct DormantKey {
    Fingerprint fingerprint;
    // As in a Series.
    std::int64_t length;
    std::int64_t next;
    std::int64_t first_number;
};

class DormantKeys {
public:
    explicit DormantKeys(std::size_t filter_bytes)
        : filter_(filter_bytes / sizeof(std::uint64_t) + 1) {}

    // They replace any with the same fingerprints.
    void add(std::vector<DormantKey> keys);
    // Several threads may call this at once.
    std::optional<DormantKey> find(const Fingerprint& fingerprint) const;
    std::size_t bytes() const { return filter_.size() * sizeof(std::uint64_t); }

private:
    std::vector<std::uint64_t> filter_;
    std::vector<std::pair<File, std::int64_t>> runs_; // the oldest first, each with its length
};

} // namespace windrow::engine
