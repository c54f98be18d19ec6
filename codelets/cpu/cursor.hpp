// Totals of ranges that move forward through one tree level, at a constant amortised cost.
#pragma once

#include "../ops/tree.hpp"

namespace windrow::ops {

// Remembers the folds that neighbouring ranges share. Any order of ranges gives the right bits;
// only the cost depends on it. `Source` gives `run(index)`, a callable for the nodes 0 to 15 of a
// run, and `above(runs)`.
template <class Op, class Source> class Cursor {
public:
    using State = typename Op::State;

    Cursor(const Op& op, Source source) : op_(op), source_(source) {}

    WINDROW_INLINE State total(Span span) { return level_total(op_, *this, span); }

    // For when the source has moved on to other nodes.
    void forget() { prefix_span_ = suffix_span_ = above_span_ = {-1, -1}; }

    WINDROW_INLINE State forward(Span span) {
        if (span.empty()) {
            return op_.identity();
        }
        if (span.lo != prefix_span_.lo || span.hi < prefix_span_.hi) {
            prefix_span_ = {span.lo, span.lo};
            prefix_ = op_.identity();
        }
        if (prefix_span_.hi < span.hi) {
            const auto node = source_.run(span.lo >> run_bits);
            State prefix = prefix_;
            for (std::int64_t i = prefix_span_.hi; i < span.hi; ++i) {
                prefix = op_.combine(prefix, node(static_cast<int>(i & (run_length - 1))));
            }
            prefix_ = prefix;
            prefix_span_.hi = span.hi;
        }
        return prefix_;
    }

    WINDROW_INLINE State backward(Span span) {
        if (span.empty()) {
            return op_.identity();
        }
        const int first = static_cast<int>(span.lo & (run_length - 1));
        if (!suffix_span_.holds(span)) {
            const auto node = source_.run(span.lo >> run_bits);
            State suffix = op_.identity();
            for (int k = run_length - 1; k >= first; --k) {
                suffixes_[k] = suffix = op_.combine(node(k), suffix);
            }
            suffix_span_ = span;
        }
        return suffixes_[first];
    }

    WINDROW_INLINE State above(Span runs) {
        if (runs.lo != above_span_.lo || runs.hi != above_span_.hi) {
            above_ = source_.above(runs);
            above_span_ = runs;
        }
        return above_;
    }

private:
    const Op& op_;
    Source source_;
    Span prefix_span_{-1, -1};
    Span suffix_span_{-1, -1};
    Span above_span_{-1, -1};
    State prefix_{};
    State above_{};
    State suffixes_[run_length]{};
};

} // namespace windrow::ops
