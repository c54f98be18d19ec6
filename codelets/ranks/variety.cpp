#include "codelets/ranks/variety.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "codelets/ranks/key_reader.hpp"
#include "codelets/ranks/on_cuda.hpp"
#include "codelets/ranks/windows.hpp"
#include "config.h"

namespace windrow::ops {
namespace ranks {
namespace {

// The values of a window that moves over some rows: how often it has each of theirs. For `mad`,
// those counts are in a Fenwick tree too.
template <Variety kind> class Multiset {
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
        sums_.assign(kind == Variety::mad ? keys_.size() + 1 : 0, 0);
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
    std::uint64_t measure() const {
        const auto key_at = [this](std::int64_t k) { return at(k); };
        return kind == Variety::mad ? bit_cast<Key>(median_distance(reader_.coding, size_, key_at))
                                    : distinct_;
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

// Rows are sorted a few windows' worth at a time, so that the cost follows the width.
template <Variety kind, Domain domain>
void variety_of_segments(const SegmentJob& job, Device /*unused*/) {
    constexpr std::int64_t least_rows = 256;
    const Rows rows = rows_of(job);
    const KeyReader reader{rows, {domain, job.parameters.bias}};
    Multiset<kind> values(reader);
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
            store_variety<kind>(job, i, values.size(), [&] { return values.measure(); });
        }
    }
}

template <Variety kind> Operator variety_in(Domain domain) {
    Operator op;
    op.name = kind == Variety::mad ? "mad" : "distinct";
    op.needs_rows = true;
    op.cpu.segments = domain == Domain::real ? variety_of_segments<kind, Domain::real>
                                             : variety_of_segments<kind, Domain::integer>;
#ifdef WINDROW_CUDA
    op.cuda = cuda_kernels(kind, domain);
#endif
    return op;
}

} // namespace
} // namespace ranks

Operator variety(Variety kind, Domain domain) {
    return kind == Variety::mad ? ranks::variety_in<Variety::mad>(domain)
                                : ranks::variety_in<Variety::distinct>(domain);
}

} // namespace windrow::ops
