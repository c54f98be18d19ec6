#include "codelets/ranks/tile.hpp"

#include "codelets/ranks/sorting.hpp"

namespace windrow::ops::ranks {
namespace {

// Orders the indices of `keys`, and leaves them in the low bits of `order`. Returns their mask.
//
// Plain words sort much faster than pairs, so each holds an index below as many leading bits of its
// key as fit. Keys that agree in all of those are then sorted again by the rest.
Key sort_indices(std::span<const Key> keys, std::span<Key> order) {
    const int index_bits = 64 - std::countl_zero(keys.size());
    const Key mask = (Key{1} << index_bits) - 1;
    const Keys bounds = bounds_of(keys);
    const int dropped = excess_bits(bounds, 64 - index_bits);
    for (std::size_t i = 0; i < keys.size(); ++i) {
        order[i] = (keys[i] - bounds.lo) >> dropped << index_bits | i;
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

void Tile::rank(Span hull) {
    hull_ = hull;
    keys_.resize(hull.size());
    offsets_.resize(hull.size());
    sorted_.resize(reader_.read(hull, keys_.data(), offsets_.data()));
    const Key mask = sort_indices({keys_.data(), sorted_.size()}, sorted_);
    places_.assign(hull.size(), no_place);
    for (std::size_t place = 0; place < sorted_.size(); ++place) {
        const Key index = sorted_[place] & mask;
        places_[offsets_[index]] = static_cast<std::uint32_t>(place);
        sorted_[place] = keys_[index];
    }
    set_.reset(std::ssize(sorted_));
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
