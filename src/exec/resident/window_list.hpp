// A query's window as the kernels of a whole table take it. Those have no time zones, so what they
// need of one is listed for the table's times.
#pragma once

#include "codelets/table/windows.hpp"
#include "src/exec/resident/device_column.hpp"
#include "src/plan/calendar.hpp"

namespace windrow::engine {

struct WindowList {
    ops::table::Windows kind;
    Shared<ops::table::ZoneChange> changes = {};
    Shared<Span> buckets = {};

    const runtime::Handle& handle() const {
        return buckets.handle ? buckets.handle : changes.handle;
    }
    // Inside a task that has the handle.
    ops::table::Windows local_kind() const;
};

// Nothing if the times come too near the limits of 64 bits, the list would be far longer than
// `rows`, or a bucket ends before an earlier one does.
std::optional<WindowList> list_window(const Query& query, const ops::table::Extent& times,
                                      std::int64_t rows);

} // namespace windrow::engine
