// Chooses the CPU's method for each stretch of outputs.
#include "codelets/ranks/ranks.hpp"

#include "codelets/ranks/narrow.hpp"
#include "codelets/ranks/on_cuda.hpp"
#include "codelets/ranks/selection.hpp"
#include "codelets/ranks/tile.hpp"
#include "codelets/ranks/windows.hpp"
#include "config.h"

namespace windrow::ops {
namespace ranks {
namespace {

// A longer tile sorts fewer rows twice, but its windows are sparser sets.
constexpr std::int64_t least_tile_rows = 1024;
constexpr std::int64_t windows_per_tile = 4;
// Sorting pays when the average row is in more windows than this.
constexpr std::int64_t most_selections = 3;

// Consecutive outputs whose rows fit one tile.
struct Stretch {
    Span outputs;
    Span hull;
    std::int64_t total_rows = 0; // of all windows
};

template <class Windows> Stretch first_stretch(const Windows& windows, Span outputs) {
    Stretch stretch{{outputs.lo, outputs.lo}, {}};
    std::int64_t limit = least_tile_rows;
    for (; stretch.outputs.hi < outputs.hi; ++stretch.outputs.hi) {
        const Span rows = windows(stretch.outputs.hi).rows;
        if (rows.empty()) {
            continue;
        }
        const Span old = stretch.hull.empty() ? rows : stretch.hull;
        const Span hull{lesser(old.lo, rows.lo), greater(old.hi, rows.hi)};
        limit = greater(limit, windows_per_tile * rows.size());
        if (hull.size() > lesser(limit, greater(rows.size(), most_ranked))) {
            break;
        }
        stretch.hull = hull;
        stretch.total_rows += rows.size();
    }
    return stretch;
}

// The same without a search, taking every window for as long as the longest.
Stretch first_stretch(const RowWindows& windows, Span outputs) {
    const auto hull = [&](Span part) {
        return Span{windows(part.lo).rows.lo, windows(part.hi - 1).rows.hi};
    };
    const std::int64_t longest = lesser(windows.ranges.width, hull(outputs).size());
    const std::int64_t limit =
        lesser(greater(least_tile_rows, windows_per_tile * longest), most_ranked);
    if (hull(outputs).size() > limit) {
        outputs.hi =
            lesser(outputs.hi, outputs.lo + 1 + greater(limit - longest, 0) / windows.ranges.step);
    }
    return {outputs, hull(outputs), outputs.size() * longest};
}

class Evaluator {
public:
    Evaluator(const Work& work, const KeyReader& reader)
        : tile_(work, reader), selection_(work, reader) {}

    template <class Windows> void evaluate(const Windows& windows, Span outputs) {
        while (!outputs.empty()) {
            const Stretch stretch = first_stretch(windows, outputs);
            const std::int64_t size = stretch.hull.size();
            if (stretch.total_rows > most_selections * size && size <= most_ranked) {
                tile_.evaluate(windows, stretch.outputs, stretch.hull);
            } else {
                for (std::int64_t i = outputs.lo; i < stretch.outputs.hi; ++i) {
                    selection_.evaluate(windows(i), i);
                }
            }
            outputs.lo = stretch.outputs.hi;
        }
    }

private:
    Tile tile_;
    Selection selection_;
};

template <Domain domain> void evaluate(const Job& job, Device /*unused*/) {
    const KeyReader reader{job.rows, {domain, job.parameters.bias}};
    if (!slide_narrow(job, reader)) {
        Evaluator(job, reader)
            .evaluate(RowWindows{job.ranges, job.outputs.lo}, {0, job.outputs.size()});
    }
}

template <Domain domain> void segments(const SegmentJob& job, Device /*unused*/) {
    const Rows rows = rows_of(job);
    Evaluator evaluator(job, {rows, {domain, job.parameters.bias}});
    for (std::int64_t s = 0; s < job.shape.segments; ++s) {
        const Segment& segment = job.segments[s];
        const bool last = s + 1 == job.shape.segments;
        const std::int64_t end = last ? job.shape.outputs : job.segments[s + 1].output;
        evaluator.evaluate(SegmentWindows(job, segment), {segment.output, end});
    }
}

} // namespace
} // namespace ranks

Operator order_statistics(Domain domain) {
    const bool real = domain == Domain::real;
    Operator op;
    op.name = "order";
    op.needs_rows = true;
    op.cpu.evaluate = real ? ranks::evaluate<Domain::real> : ranks::evaluate<Domain::integer>;
    op.cpu.segments = real ? ranks::segments<Domain::real> : ranks::segments<Domain::integer>;
#ifdef WINDROW_CUDA
    op.cuda = ranks::cuda_kernels(domain);
#endif
    return op;
}

} // namespace windrow::ops
