#include "codelets/stretches.hpp"

#include <algorithm>

#include "codelets/ops/segments.hpp"

namespace windrow::codelets {
namespace {

// That kernel works in whole blocks of rows, which takes as long as this many listed windows.
constexpr std::int64_t least_stretch = 384;

// The stretch around the middle of `outputs`: series begin and end with windows that are cut.
ops::Span stretch_in(const ops::Span* ranges, ops::Span outputs) {
    const auto advances = [ranges](std::int64_t to) {
        return ranges[to].lo == ranges[to - 1].lo + 1 && ranges[to].hi == ranges[to - 1].hi + 1;
    };
    const std::int64_t middle = outputs.lo + outputs.size() / 2;
    ops::Span stretch{middle, middle + 1};
    while (stretch.lo > outputs.lo && advances(stretch.lo)) {
        --stretch.lo;
    }
    while (stretch.hi < outputs.hi && advances(stretch.hi)) {
        ++stretch.hi;
    }
    return ranges[middle].empty() ? ops::Span{} : stretch;
}

// The first of `outputs` is window `window` of `ranges`.
void slide_stretch(const ops::Operator& op, const ops::SegmentJob& of, const ops::Segment& segment,
                   ops::Span outputs, const ops::RowRanges& ranges, std::int64_t window) {
    ops::Job job;
    static_cast<ops::Work&>(job) = of;
    job.rows.pieces[job.rows.count++] = ops::moved(of.rows, segment.first, segment.rows);
    job.ranges = ranges;
    job.outputs.lo = window - outputs.lo;
    std::uint64_t overflow = ops::no_overflow;
    job.first_overflow = &overflow;
    op.cpu.evaluate(ops::narrowed(job, {window, window + outputs.size()}), {});
    if (overflow != ops::no_overflow) {
        ops::note_overflow(of, static_cast<std::int64_t>(overflow) - job.outputs.lo);
    }
}

// With a tree over only the rows of these outputs.
void evaluate_listed(const ops::Operator& op, ops::SegmentJob job, const ops::Segment& segment,
                     ops::Span outputs) {
    if (outputs.empty()) {
        return;
    }
    ops::Span hull{segment.rows.hi, segment.rows.lo};
    std::for_each(job.ranges + outputs.lo, job.ranges + outputs.hi, [&](ops::Span range) {
        hull = range.empty() ? hull
                             : ops::Span{std::min(hull.lo, range.lo), std::max(hull.hi, range.hi)};
    });
    hull = hull.empty() ? ops::Span{segment.rows.lo, segment.rows.lo} : hull;
    const ops::Segment part{hull, {}, segment.first + hull.lo - segment.rows.lo, 0, outputs.lo};
    job.segments = &part;
    job.shape.segments = 1;
    job.shape.outputs = outputs.hi;
    op.cpu.segments(job, {});
}

} // namespace

ops::SegmentJob with_segments(ops::SegmentJob job, ops::Span segments) {
    if (segments.hi < job.shape.segments) {
        job.shape.outputs = job.segments[segments.hi].output;
    }
    job.segments += segments.lo;
    job.shape.segments = segments.size();
    return job;
}

void segments_by_stretches(const ops::Operator& op, const ops::SegmentJob& job) {
    // A plain column has no times, no numbers other than positions, and its own current rows.
    const bool plain = op.cpu.evaluate != nullptr && job.folded == nullptr &&
                       job.partner.values == nullptr && job.times.values == nullptr &&
                       !op.names_rows && job.current == nullptr;
    ops::Span listed; // segments
    for (; plain && listed.hi < job.shape.segments; ++listed.hi) {
        const ops::Segment& segment = job.segments[listed.hi];
        const bool last = listed.hi + 1 == job.shape.segments;
        const ops::Span outputs{segment.output,
                                last ? job.shape.outputs : job.segments[listed.hi + 1].output};
        if (outputs.size() < least_stretch || !segment.hole.empty()) {
            continue;
        }
        const bool ruled = job.ranges == nullptr;
        const ops::Span stretch = !ruled               ? stretch_in(job.ranges, outputs)
                                  : job.rule.step == 1 ? outputs
                                                       : ops::Span{};
        if (stretch.size() < least_stretch) {
            continue;
        }
        if (!listed.empty()) {
            op.cpu.segments(with_segments(job, listed), {});
        }
        const ops::Span first = job.range(segment, stretch.lo);
        evaluate_listed(op, job, segment, {outputs.lo, stretch.lo});
        slide_stretch(op, job, segment, stretch,
                      ruled ? job.rule_in(segment) : ops::RowRanges{first.lo, 1, first.size()},
                      ruled ? segment.window : 0);
        evaluate_listed(op, job, segment, {stretch.hi, outputs.hi});
        listed.lo = listed.hi + 1;
    }
    if (listed.lo < job.shape.segments) {
        op.cpu.segments(with_segments(job, {listed.lo, job.shape.segments}), {});
    }
}

} // namespace windrow::codelets
