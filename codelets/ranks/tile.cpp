#include "codelets/ranks/tile.hpp"

#include <cmath>

#include "codelets/ranks/sorting.hpp"

namespace windrow::ops::ranks {
namespace {

// In a large tile each row misses the cache, unless it is announced this many places early.
constexpr std::size_t places_ahead = 32;

// Orders the `members` of `keys`, and leaves them in the low bits of `order`. Returns their mask.
//
// Plain words sort much faster than pairs, so each holds an index below as many leading bits of its
// key as fit. Keys that agree in all of those are then sorted again by the rest.
Key sort_indices(std::span<const Key> keys, std::span<const std::uint32_t> members,
                 std::span<Key> order) {
    const int index_bits = 64 - std::countl_zero(keys.size());
    const Key mask = (Key{1} << index_bits) - 1;
    std::ranges::transform(members, order.begin(), [&](std::uint32_t i) { return keys[i]; });
    const Keys bounds = bounds_of(order);
    const int dropped = excess_bits(bounds, 64 - index_bits);
    for (std::size_t i = 0; i < order.size(); ++i) {
        order[i] = (order[i] - bounds.lo) >> dropped << index_bits | members[i];
    }
    sort_keys(order);

    const auto agree = [&](Key a, Key b) { return (a ^ b) <= mask; };
    for (auto rest = order.begin(); dropped > 0 && rest != order.end();) {
        const auto first = std::adjacent_find(rest, order.end(), agree);
        rest = std::find_if(first, order.end(), [&](Key word) { return !agree(*first, word); });
        const std::span run(first, rest);
        for (Key& word : run) {
            word = ((keys[word & mask] - bounds.lo) & mask) << index_bits | (word & mask);
        }
        if (!std::is_sorted(first, rest)) {
            sort_keys(run);
        }
    }
    return mask;
}

} // namespace

void Tile::read(Span hull) {
    hull_ = hull;
    keys_.resize(hull.size());
    offsets_.resize(hull.size());
    keys_.resize(reader_.read(hull, keys_.data(), offsets_.data()));
    places_.resize(hull.size());
    if (keys_.size() < places_.size()) {
        std::ranges::fill(places_, no_place);
    }
}

Keys Tile::likely_band(std::int64_t width) {
    constexpr std::size_t least_sample = 64;
    constexpr std::size_t most_sample = 4096;
    constexpr std::size_t parts = 4;
    const std::size_t size = std::min(keys_.size() / 16, most_sample) / parts * parts;
    if (size < least_sample || width == 0) {
        return all_keys;
    }
    // In shares of the values: the quantiles, and by how much a window's and the sample's differ.
    double least = 1;
    double most = 0;
    for (const Output& out : std::span(work_.out, work_.out_count)) {
        if (out.offer == rank_offer) {
            return all_keys;
        }
        if (is_quantile(out.offer)) {
            least = std::min(least, static_cast<double>(out.offer) / whole_quantile);
            most = std::max(most, static_cast<double>(out.offer) / whole_quantile);
        }
    }
    const double chance = 1 / static_cast<double>(size) + 1 / static_cast<double>(width);
    const auto margin = [&](double share) {
        return 3.5 * std::sqrt(share * (1 - share) * chance) + 4 * chance;
    };
    const double from = std::max(least - margin(least), 0.0);
    const double to = std::min(most + margin(most), 1.0);
    if (least > most || to - from > 0.5) {
        return all_keys;
    }

    // The jitter keeps a period in the values from hiding some of them.
    const std::size_t stride = keys_.size() / size;
    const auto sample = [&](std::size_t i) {
        return keys_[i * stride + ((i * 0x9e3779b1 & 0xffffffff) * stride >> 32)];
    };
    sorted_.resize(size);
    for (std::size_t i = 0; i < size; ++i) {
        sorted_[i] = sample(i);
    }
    sort_keys(sorted_);
    const auto at = [&](double share) {
        return sorted_[static_cast<std::size_t>(share * static_cast<double>(size))];
    };
    const Keys band{from > 0 ? at(from) : all_keys.lo, to < 1 ? at(to) : all_keys.hi};

    // Values that drift show in some part of the sample.
    const std::size_t part = size / parts;
    for (std::size_t first = 0; first < size; first += part) {
        double below = 0;
        double above = 0;
        for (std::size_t i = first; i < first + part; ++i) {
            below += sample(i) < band.lo ? 1 : 0;
            above += sample(i) > band.hi ? 1 : 0;
        }
        const auto count = static_cast<double>(part);
        if (below > (2 * least - from) * count || above > (1 + to - 2 * most) * count) {
            return all_keys;
        }
    }
    return band;
}

void Tile::rank(Keys band) {
    const auto count = static_cast<std::uint32_t>(keys_.size());
    members_.resize(count);
    std::uint32_t inside = 0;
    std::uint32_t below = 0;
    for (std::uint32_t i = 0, above = count; i < count; ++i) {
        const std::uint32_t is_below = keys_[i] < band.lo ? 1 : 0;
        const std::uint32_t is_above = keys_[i] > band.hi ? 1 : 0;
        above -= is_above;
        places_[offsets_[i]] = above ^ ((above ^ below) & (0 - is_below));
        members_[inside] = i;
        below += is_below;
        inside += 1 - is_below - is_above;
    }
    below_ = below;
    sorted_.resize(inside);
    const Key mask = sort_indices(keys_, members_.first(inside), sorted_);
    const bool gaps = count < places_.size();
    for (std::size_t place = 0; place < inside; ++place) {
        const Key later = sorted_[std::min<std::size_t>(place + places_ahead, inside - 1)] & mask;
        __builtin_prefetch(&keys_[later]);
        __builtin_prefetch(gaps ? &offsets_[later] : &places_[later]);
        const Key index = sorted_[place] & mask;
        places_[gaps ? offsets_[index] : index] = static_cast<std::uint32_t>(below + place);
        sorted_[place] = keys_[index];
    }
    set_.reset(count);
}

Standing Tile::standing(Window window) const {
    const std::int64_t row = window.current;
    const std::uint32_t place = hull_.holds(row) ? places_[row - hull_.lo] : no_place;
    const std::optional<Key> key = place != no_place ? sorted_[place] : reader_.at(row);
    if (!key) {
        return {};
    }
    const Span ties =
        places_of(reader_.coding.ties(*key), sorted_.data(), std::ssize(sorted_), place);
    return standing_among(window, ties, [&](std::int64_t end) { return set_.count_below(end); });
}

} // namespace windrow::ops::ranks
