// Highway includes this file once for each instruction set.
#include "codelets/ranks/narrow.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "codelets/cpu/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codelets/ranks/narrow.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace windrow::ops::ranks::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<std::int64_t, 8>;

std::int64_t lane_count() { return static_cast<std::int64_t>(hn::Lanes(Tag())); }

// `sorted` is `width` vectors that ascend in each lane, and then one of the greatest number.
// Replaces one number in each lane by another, and keeps that order.
void replace(std::int64_t* sorted, std::int64_t width, const std::int64_t* leaving,
             const std::int64_t* entering) {
    const Tag tag;
    const auto old = hn::LoadU(tag, leaving);
    const auto fresh = hn::LoadU(tag, entering);
    auto before = hn::Set(tag, INT64_MIN);
    auto here = hn::Load(tag, sorted);
    for (std::int64_t k = 0; k < width; ++k, sorted += hn::Lanes(tag)) {
        const auto next = hn::Load(tag, sorted + hn::Lanes(tag));
        const auto kept = hn::IfThenElse(hn::Lt(here, old), here, next);
        hn::Store(hn::Max(before, hn::Min(kept, fresh)), tag, sorted);
        before = kept;
        here = next;
    }
}

} // namespace windrow::ops::ranks::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace windrow::ops::ranks {

HWY_EXPORT(lane_count);
HWY_EXPORT(replace);

namespace {

constexpr std::int64_t most_lanes = 8;
constexpr std::int64_t width_per_lane = 16; // beyond this, a Tile is faster
constexpr std::int64_t most_steps = 500;

// Each lane slides over its own stretch of the outputs. Lanes hold keys with the top bit flipped,
// because more instruction sets can compare signed numbers.
class Lanes {
public:
    Lanes(const Job& job, const KeyReader& reader, std::int64_t lanes)
        : job_(job), reader_(reader), lanes_(lanes), width_(job.ranges.width) {}

    void evaluate(Span outputs) {
        const std::int64_t steps = divide_up(outputs.size(), lanes_);
        load(outputs, steps);
        std::fill_n(sorted_, (width_ + 1) * lanes_, INT64_MAX);
        const std::int64_t* const none = sorted_ + width_ * lanes_;
        for (std::int64_t row = 0; row < steps + width_ - 1; ++row) {
            const std::int64_t* const entering = &columns_[row * lanes_];
            HWY_DYNAMIC_DISPATCH(replace)
            (sorted_, width_, row < width_ ? none : entering - width_ * lanes_, entering);
            if (row + 1 >= width_) {
                finish(outputs, row + 1 - width_, steps);
            }
        }
    }

private:
    void load(Span outputs, std::int64_t steps) {
        const std::int64_t size = steps * lanes_ + width_;
        const Span hull = job_.ranges.hull(outputs);
        const std::int64_t skipped = hull.lo - job_.ranges.start(outputs.lo);
        keys_.resize(size);
        offsets_.resize(size);
        const std::int64_t count = reader_.read(hull, keys_.data(), offsets_.data());
        rows_.assign(size, INT64_MAX);
        counts_.assign(size + 1, 0);
        for (std::int64_t i = 0; i < count; ++i) {
            rows_[skipped + offsets_[i]] = static_cast<std::int64_t>(keys_[i] ^ sign_bit);
            counts_[skipped + offsets_[i] + 1] = 1;
        }
        std::partial_sum(counts_.begin(), counts_.end(), counts_.begin());
        columns_.resize((steps + width_) * lanes_);
        std::int64_t* to = columns_.data();
        for (std::int64_t row = 0, stop = steps * lanes_; row < steps + width_; ++row) {
            for (std::int64_t start = 0; start < stop; start += steps) {
                *to++ = rows_[start + row];
            }
        }
    }

    void finish(Span outputs, std::int64_t step, std::int64_t steps) const {
        const Coding coding = reader_.coding;
        const double min_count = job_.min_count;
        const std::int64_t first = outputs.lo - job_.outputs.lo;
        const std::int64_t lanes = lanes_;
        const std::int32_t* const starts = counts_.data();
        const std::int32_t* const ends = starts + width_;
        for (int o = 0; o < job_.out_count; ++o) {
            const Output out = job_.out[o];
            const std::int64_t* lane = sorted_;
            const auto neighbours = [&](Position at) {
                return Keys{lane[at.index * lanes] ^ sign_bit, lane[at.next() * lanes] ^ sign_bit};
            };
            for (std::int64_t i = step; i < outputs.size(); i += steps, ++lane) {
                store(out, first + i, coding, min_count, ends[i] - starts[i], neighbours,
                      [] { return Standing{}; });
            }
        }
    }

    const Job& job_;
    KeyReader reader_;
    std::int64_t lanes_;
    std::int64_t width_;
    std::vector<Key> keys_;
    std::vector<std::uint32_t> offsets_;
    std::vector<std::int64_t> rows_;    // from the first window's start, before it is cut
    std::vector<std::int32_t> counts_;  // of the values before each of those
    std::vector<std::int64_t> columns_; // a vector for each step
    alignas(64) std::int64_t sorted_[(most_lanes * width_per_lane + 1) * most_lanes];
};

} // namespace

bool slide_narrow(const Job& job, const KeyReader& reader) {
    const std::int64_t lanes = HWY_DYNAMIC_DISPATCH(lane_count)();
    const bool ranks = std::any_of(job.out, job.out + job.out_count,
                                   [](const Output& out) { return out.offer == rank_offer; });
    const std::int64_t width = job.ranges.width;
    if (ranks || job.ranges.step != 1 || width < 1 || width > lanes * width_per_lane) {
        return false;
    }
    Lanes slider(job, reader, lanes);
    for (std::int64_t i = job.outputs.lo; i < job.outputs.hi; i += lanes * most_steps) {
        slider.evaluate({i, lesser(job.outputs.hi, i + lanes * most_steps)});
    }
    return true;
}

} // namespace windrow::ops::ranks
#endif
