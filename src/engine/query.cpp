#include "src/engine/query.hpp"

#include <algorithm>

#include "src/runtime/failure.hpp"

namespace windrow::engine {

ops::RowRanges Window::ranges(std::int64_t rows) const {
    ops::RowRanges all{0, std::min(step, ops::endless), std::min(width, ops::endless), rows};
    if (shape == Shape::whole) {
        return {0, ops::endless, ops::endless, rows};
    }
    if (shape == Shape::bucket) {
        all.first = expanding() ? all.step - all.width : 0;
        return all;
    }
    // `closed` adds the row beyond the far end, and drops the one at the near end. The near end is
    // the current row's, so a forward window mirrors a trailing one.
    const std::int64_t far = closed == Closed::left || closed == Closed::both ? 1 : 0;
    const std::int64_t near = closed == Closed::left || closed == Closed::neither ? 1 : 0;
    if (anchor == Anchor::forward) {
        all.first = near;
    } else {
        all.first = (anchor == Anchor::centred ? -(all.width / 2) : 1 - all.width) - far;
    }
    all.width += far - near;
    return all;
}

std::int64_t Window::output_count(std::int64_t rows) const {
    return shape == Shape::whole ? 1 : ops::divide_up(rows, ranges(rows).step);
}

void Query::check() const {
    if (window.width < 1) {
        throw Failure(Cause::usage, "a window's width must be at least 1, not {}", window.width);
    }
    if (window.step < 1) {
        throw Failure(Cause::usage, "the step between windows must be at least 1, not {}",
                      window.step);
    }
    if (window.shape != Shape::rolling &&
        (window.anchor != Anchor::trailing || window.closed != Closed::right)) {
        throw Failure(Cause::usage, "only a rolling window can be centred, forward or closed");
    }
    if (ddof < 0 || min_count.value_or(0) < 0) {
        throw Failure(Cause::usage, "{} cannot be negative", ddof < 0 ? "ddof" : "min-count");
    }
    if (const std::int64_t most = std::max(window.width, window.ranges(0).width);
        window.shape == Shape::rolling && min_count.value_or(0) > most) {
        throw Failure(Cause::usage, "a min-count of {} can never be met by a window of {} rows",
                      *min_count, most);
    }
    if (aggregates.empty()) {
        throw Failure(Cause::usage, "no aggregate is asked for");
    }
    for (auto name = aggregates.begin(); name != aggregates.end(); ++name) {
        if (std::find(aggregates.begin(), name, *name) != name) {
            throw Failure(Cause::usage, "the aggregate '{}' is asked for twice", *name);
        }
    }
}

std::int64_t Query::least_values() const {
    const bool full = window.shape == Shape::rolling && !window.expanding();
    return min_count.value_or(full ? window.width : 1);
}

} // namespace windrow::engine
