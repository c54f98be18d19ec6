#include "codelets/ranks/selection.hpp"

#include <array>

#include "codelets/ranks/sorting.hpp"

namespace windrow::ops::ranks {
namespace {

constexpr std::int64_t chunk_rows = 8192;
constexpr std::int64_t most_sorted = 512;
constexpr int most_digit_bits = 12;

// The key that has `index` others before it.
struct Wanted {
    std::int64_t index;
    Key* key;
};

void select_among(std::span<Key> keys, std::span<Wanted> wanted);

// Counts the keys in equal parts of `bounds`, and goes on with the parts that hold a wanted one.
// `each_chunk` passes all `count` keys to its argument, and `wanted` is in order.
template <class Chunks>
void select_by_digit(const Chunks& each_chunk, std::int64_t count, Keys bounds,
                     std::span<Wanted> wanted) {
    if (bounds.lo == bounds.hi) {
        for (const Wanted& one : wanted) {
            *one.key = bounds.lo;
        }
        return;
    }
    const int bits = std::min(most_digit_bits, 61 - std::countl_zero<std::uint64_t>(count));
    const auto digit = [lo = bounds.lo, shift = excess_bits(bounds, bits)](Key key) {
        return (key - lo) >> shift;
    };
    std::vector<std::int64_t> counts(digit(bounds.hi) + 1);
    each_chunk([&](std::span<const Key> keys) {
        for (const Key key : keys) {
            ++counts[digit(key)];
        }
    });

    struct Part {
        std::vector<Key> keys;
        std::span<Wanted> wanted;
    };
    std::vector<Part> parts;
    std::vector<std::uint8_t> part_of(counts.size()); // from 1
    for (std::int64_t d = 0, before = 0; !wanted.empty(); before += counts[d++]) {
        std::size_t held = 0;
        for (; held < wanted.size() && wanted[held].index < before + counts[d]; ++held) {
            wanted[held].index -= before;
        }
        if (held > 0) {
            parts.push_back({{}, wanted.first(held)});
            parts.back().keys.reserve(counts[d]);
            part_of[d] = static_cast<std::uint8_t>(parts.size());
            wanted = wanted.subspan(held);
        }
    }
    each_chunk([&](std::span<const Key> keys) {
        for (const Key key : keys) {
            if (const int part = part_of[digit(key)]; part != 0) {
                parts[part - 1].keys.push_back(key);
            }
        }
    });
    for (Part& part : parts) {
        select_among(part.keys, part.wanted);
    }
}

void select_among(std::span<Key> keys, std::span<Wanted> wanted) {
    if (std::ssize(keys) > most_sorted) {
        select_by_digit([&](const auto& visitor) { visitor(keys); }, std::ssize(keys),
                        bounds_of(keys), wanted);
        return;
    }
    sort_keys(keys);
    for (const Wanted& one : wanted) {
        *one.key = keys[one.index];
    }
}

} // namespace

// A short window is read only once. A long one is never copied whole.
template <class Visitor> void Selection::each_chunk(Span rows, const Visitor& visitor) {
    for (std::int64_t row = rows.lo; row < rows.hi; row += chunk_rows) {
        const Span part{row, lesser(rows.hi, row + chunk_rows)};
        if (part.lo != loaded_.lo || part.hi != loaded_.hi) {
            keys_.resize(greater(std::ssize(keys_), part.size()));
            offsets_.resize(keys_.size());
            chunk_ = std::span(keys_).first(reader_.read(part, keys_.data(), offsets_.data()));
            loaded_ = part;
        }
        visitor(chunk_);
    }
}

Standing Selection::standing(Window window) {
    const std::optional<Key> own = reader_.at(window.current);
    if (!own) {
        return {};
    }
    const Keys ties = reader_.coding.ties(*own);
    Standing standing{true, window.rows.holds(window.current)};
    each_chunk(window.rows, [&](std::span<const Key> keys) {
        standing.below += std::ranges::count_if(keys, [&](Key key) { return key < ties.lo; });
        standing.not_above += std::ranges::count_if(keys, [&](Key key) { return key <= ties.hi; });
    });
    return standing;
}

void Selection::evaluate(Window window, std::int64_t output) {
    std::int64_t count = 0;
    Keys bounds{missing_key, 0};
    each_chunk(window.rows, [&](std::span<const Key> keys) {
        count += std::ssize(keys);
        bounds = bounds_of(keys, bounds);
    });

    std::array<Key, 2 * max_outputs> found;
    std::array<Wanted, 2 * max_outputs> list;
    std::size_t listed = 0;
    for (int o = 0; o < work_.out_count && count > 0; ++o) {
        if (is_quantile(work_.out[o].offer)) {
            const Position position(count, work_.out[o].offer);
            list[listed++] = {position.index, &found[2 * o]};
            list[listed++] = {position.next(), &found[2 * o + 1]};
        }
    }
    const std::span wanted(list.data(), listed);
    std::ranges::sort(wanted, {}, &Wanted::index);
    if (listed > 0 && window.rows.size() <= chunk_rows) {
        select_among(chunk_, wanted);
    } else if (listed > 0) {
        select_by_digit([&](const auto& visitor) { each_chunk(window.rows, visitor); },
                        window.rows.size(), bounds, wanted);
    }

    for (int o = 0; o < work_.out_count; ++o) {
        store(
            work_.out[o], output, reader_.coding, work_.min_count, count,
            [&](Position /*known*/) {
                return Keys{found[2 * o], found[2 * o + 1]};
            },
            [&] { return standing(window); });
    }
}

} // namespace windrow::ops::ranks
