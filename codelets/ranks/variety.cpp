#include "codelets/ranks/variety.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>
#include <vector>

#include "codelets/ranks/key_reader.hpp"
#include "codelets/ranks/windows.hpp"

namespace windrow::ops {
namespace ranks {
namespace {

// The values of a window that moves over some rows: how often it has each of theirs, in a Fenwick
// tree.
class Multiset {
public:
    explicit Multiset(const KeyReader& reader) : reader_(reader) {}

    void reset(Span rows) {
        std::vector<Key> keys(rows.size());
        std::vector<std::uint32_t> offsets(rows.size());
        keys.resize(reader_.read(rows, keys.data(), offsets.data()));
        for (Key& key : keys) {
            key = reader_.coding.ties(key).hi;
        }
        keys_ = keys;
        std::ranges::sort(keys_);
        keys_.erase(std::unique(keys_.begin(), keys_.end()), keys_.end());
        places_.assign(rows.size(), none);
        for (std::size_t i = 0; i < keys.size(); ++i) {
            places_[offsets[i]] = std::ranges::lower_bound(keys_, keys[i]) - keys_.begin();
        }
        counts_.assign(keys_.size(), 0);
        sums_.assign(keys_.size() + 1, 0);
        first_ = rows.lo;
        window_ = {};
        size_ = distinct_ = 0;
    }

    void move_to(Span window) {
        const Span shared = window.overlap(window_);
        const auto change = [&](Span rows, int by) {
            const Span kept = shared.empty() ? Span{rows.hi, rows.hi} : shared;
            count({rows.lo, kept.lo}, by);
            count({kept.hi, rows.hi}, by);
        };
        change(window_, -1);
        change(window_ = window, 1);
    }

    std::int64_t size() const { return size_; }
    std::int64_t distinct() const { return distinct_; }

    // The distances from the median grow to either side of it, so the middle ones are those of two
    // sorted lists.
    double median_distance() const {
        const Position middle(size_, whole_quantile / 2);
        const double fraction = middle.billionths != 0 ? 0.5 : 0;
        const Coding& coding = reader_.coding;
        const double median = coding.between({at(middle.index), at(middle.next())}, fraction);
        const auto distance = [&](std::int64_t k) {
            return std::fabs(coding.value(at(k)) - median);
        };
        // The `index + 1` nearest values are consecutive.
        Span starts{0, size_ - middle.index - 1};
        while (!starts.empty()) {
            const std::int64_t start = starts.lo + starts.size() / 2;
            const bool later = distance(start) > distance(start + middle.index + 1) ||
                               (at(start) == at(start + middle.index + 1) && start < middle.index);
            starts = later ? Span{start + 1, starts.hi} : Span{starts.lo, start};
        }
        const Span nearest{starts.lo, starts.lo + middle.index + 1};
        const double lower = std::max(distance(nearest.lo), distance(nearest.hi - 1));
        if (fraction == 0 || !std::isfinite(median)) {
            return std::isfinite(median) ? lower : bit_cast<double>(Key{nan_bits});
        }
        return lower / 2 + std::min(nearest.lo > 0 ? distance(nearest.lo - 1) : HUGE_VAL,
                                    nearest.hi < size_ ? distance(nearest.hi) : HUGE_VAL) /
                               2;
    }

private:
    static constexpr std::uint32_t none = UINT32_MAX;

    void count(Span rows, int by) {
        for (std::int64_t row = rows.lo; row < rows.hi; ++row) {
            if (const std::uint32_t place = places_[row - first_]; place != none) {
                distinct_ -= counts_[place] != 0 ? 1 : 0;
                distinct_ += (counts_[place] += by) != 0 ? 1 : 0;
                size_ += by;
                for (std::size_t node = place + 1; node < sums_.size(); node += node & -node) {
                    sums_[node] += by;
                }
            }
        }
    }

    // The value with `k` others before it.
    Key at(std::int64_t k) const {
        std::size_t place = 0;
        for (std::size_t step = std::bit_floor(keys_.size()); step > 0; step /= 2) {
            if (place + step < sums_.size() && sums_[place + step] <= k) {
                k -= sums_[place += step];
            }
        }
        return keys_[place];
    }

    const KeyReader& reader_;
    std::vector<Key> keys_;             // the different ones, in order
    std::vector<std::uint32_t> places_; // among those, of each row
    std::vector<std::uint32_t> counts_;
    std::vector<std::uint32_t> sums_;
    std::int64_t first_ = 0;
    Span window_;
    std::int64_t size_ = 0;
    std::int64_t distinct_ = 0;
};

void store_variety(const Work& work, const Multiset& values, std::int64_t i) {
    const std::int64_t size = values.size();
    for (const Output& out : std::span(work.out, work.out_count)) {
        const bool counts = out.offer != mad_offer;
        const bool valid = out.offer == count_offer ||
                           (static_cast<double>(size) >= work.min_count && (counts || size > 0));
        out.values[i] = !valid                     ? (counts ? 0 : nan_bits)
                        : !counts                  ? bit_cast<Key>(values.median_distance())
                        : out.offer == count_offer ? size
                                                   : values.distinct();
        if (out.valid != nullptr) {
            out.valid[i] = valid ? 1 : 0;
        }
    }
}

// Rows are sorted a few windows' worth at a time, so that the cost follows the width.
template <Domain domain> void variety_of_segments(const SegmentJob& job, Device /*unused*/) {
    constexpr std::int64_t least_rows = 256;
    const Rows rows = rows_of(job);
    const KeyReader reader{rows, {domain, job.parameters.bias}};
    Multiset values(reader);
    for (std::int64_t s = 0; s < job.shape.segments; ++s) {
        const Segment& segment = job.segments[s];
        const SegmentWindows windows(job, segment);
        const std::int64_t end =
            s + 1 == job.shape.segments ? job.shape.outputs : job.segments[s + 1].output;
        Span sorted;
        values.reset(sorted);
        for (std::int64_t i = segment.output; i < end; ++i) {
            const Span window = windows(i).rows;
            if (!window.empty() && !sorted.holds(window)) {
                const std::int64_t length = std::max(least_rows, 4 * window.size());
                values.reset(sorted = {window.lo, std::min(window.lo + length,
                                                           segment.first + segment.rows.size())});
            }
            values.move_to(window.empty() ? Span{} : window);
            store_variety(job, values, i);
        }
    }
}

} // namespace
} // namespace ranks

Operator variety(Domain domain) {
    Operator op;
    op.name = "variety";
    op.needs_rows = true;
    op.cpu.segments = domain == Domain::real ? ranks::variety_of_segments<Domain::real>
                                             : ranks::variety_of_segments<Domain::integer>;
    return op;
}

} // namespace windrow::ops
