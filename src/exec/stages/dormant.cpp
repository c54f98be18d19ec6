#include "src/exec/stages/dormant.hpp"

#include "src/exec/stages/group.hpp"

namespace windrow::engine {
namespace {

using KeyRun = std::pair<File, std::int64_t>;

constexpr std::int64_t searched_keys = 64;
constexpr std::int64_t merged_keys = 4096;

// Those of one word of the filter.
std::uint64_t filter_bits(const Fingerprint& of) {
    std::uint64_t bits = 0;
    for (int shift = 40; shift < 64; shift += 6) {
        bits |= std::uint64_t{1} << (of[0] >> shift & 63);
    }
    return bits;
}

void read_keys(const KeyRun& run, Span part, std::vector<DormantKey>& to) {
    to.resize(part.size());
    run.first.read_at(part.lo * std::int64_t{sizeof(DormantKey)}, to.data(),
                      to.size() * sizeof(DormantKey));
}

void append_keys(KeyRun& run, const std::vector<DormantKey>& keys) {
    run.first.write({reinterpret_cast<const char*>(keys.data()), keys.size() * sizeof(DormantKey)});
    run.second += std::ssize(keys);
}

// Fingerprints are spread evenly, so their values tell where to read.
std::optional<DormantKey> find_in(const KeyRun& run, const Fingerprint& wanted) {
    const auto value = [](const Fingerprint& of) { return static_cast<double>(of[0]); };
    std::vector<DormantKey> some;
    double least = 0;
    double most = 0x1p64;
    for (Span open{0, run.second}; !open.empty();) {
        const double share = (value(wanted) - least) / std::max(most - least, 1.0);
        const std::int64_t guess =
            open.lo + static_cast<std::int64_t>(share * static_cast<double>(open.size()));
        const Span part = open.overlap({guess - searched_keys / 2, guess + searched_keys / 2});
        read_keys(run, part, some);
        if (wanted < some.front().fingerprint) {
            open.hi = part.lo;
            most = value(some.front().fingerprint);
        } else if (some.back().fingerprint < wanted) {
            open.lo = part.hi;
            least = value(some.back().fingerprint);
        } else {
            const auto found = std::ranges::lower_bound(some, wanted, {}, &DormantKey::fingerprint);
            return found->fingerprint == wanted ? std::optional(*found) : std::nullopt;
        }
    }
    return std::nullopt;
}

struct KeyCursor {
    const KeyRun& run;
    std::int64_t place = 0;
    Span loaded = {};
    std::vector<DormantKey> some = {};

    // Null at the end.
    const DormantKey* key() {
        if (place == loaded.hi) {
            loaded = {place, std::min(place + merged_keys, run.second)};
            read_keys(run, loaded, some);
        }
        return loaded.empty() ? nullptr : &some[place - loaded.lo];
    }
};

KeyRun merged_runs(KeyCursor older, KeyCursor newer) {
    KeyRun both{File::scratch(), 0};
    std::vector<DormantKey> some;
    while (older.key() != nullptr || newer.key() != nullptr) {
        const DormantKey* const old = older.key();
        const DormantKey* const young = newer.key();
        const bool first =
            young == nullptr || (old != nullptr && old->fingerprint < young->fingerprint);
        some.push_back(first ? *old : *young);
        older.place += old != nullptr && old->fingerprint == some.back().fingerprint ? 1 : 0;
        newer.place += first ? 0 : 1;
        if (std::ssize(some) == merged_keys) {
            append_keys(both, some);
            some.clear();
        }
    }
    append_keys(both, some);
    return both;
}

} // namespace

// The seeds are not that of the shards, whose keys would else crowd together.
std::vector<Fingerprint> fingerprints_of(std::span<const Array> keys, std::int64_t rows) {
    std::vector<Fingerprint> all(rows);
    std::ranges::transform(hashes_of(keys, rows, 0x9e3779b97f4a7c15),
                           hashes_of(keys, rows, 0xd6e8feb86659fd93), all.begin(),
                           [](std::uint64_t a, std::uint64_t b) {
                               return Fingerprint{a, b};
                           });
    return all;
}

void DormantKeys::add(std::vector<DormantKey> keys) {
    for (const DormantKey& key : keys) {
        filter_[(key.fingerprint[1] >> 16) % filter_.size()] |= filter_bits(key.fingerprint);
    }
    std::ranges::sort(keys, {}, &DormantKey::fingerprint);
    append_keys(runs_.emplace_back(File::scratch(), 0), keys);
    for (; runs_.size() > 1 && runs_.end()[-2].second < 4 * runs_.back().second; runs_.pop_back()) {
        runs_.end()[-2] = merged_runs({runs_.end()[-2]}, {runs_.back()});
    }
}

std::optional<DormantKey> DormantKeys::find(const Fingerprint& fingerprint) const {
    const std::uint64_t bits = filter_bits(fingerprint);
    const bool may_be = (filter_[(fingerprint[1] >> 16) % filter_.size()] & bits) == bits;
    for (auto run = runs_.rbegin(); may_be && run != runs_.rend(); ++run) {
        if (const std::optional<DormantKey> found = find_in(*run, fingerprint)) {
            return found;
        }
    }
    return std::nullopt;
}

} // namespace windrow::engine
