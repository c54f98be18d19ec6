// Asks the memory system for rows and results ahead of their use.
#pragma once

#include "../ops/job.hpp"

namespace windrow::ops {

constexpr int line_bytes = 64;

template <int bytes, bool to_write> WINDROW_INLINE void prefetch(const void* first) {
    for (int offset = 0; offset < bytes; offset += line_bytes) {
        __builtin_prefetch(static_cast<const char*>(first) + offset, to_write, to_write ? 3 : 2);
    }
}

// Intel's cores read a fifth faster when they ask for many pages at once. AMD's lose a third.
WINDROW_INLINE bool asks_across_pages() {
#ifdef __x86_64__
    return __builtin_cpu_is("intel") != 0;
#else
    return false;
#endif
}

template <int count, int value_bytes>
WINDROW_INLINE void prefetch_from(const Piece& piece, std::int64_t row, int ahead) {
    constexpr int page_bytes = 4096;
    constexpr int pages = 8;
    constexpr int stretch_rows = pages * page_bytes / value_bytes;
    constexpr int bytes = count * value_bytes;
    const std::int64_t first = (row / stretch_rows + ahead) * stretch_rows;
    if (first + stretch_rows > piece.rows.hi) {
        return;
    }
    const char* const stretch =
        static_cast<const char*>(piece.values) + (first - piece.rows.lo) * value_bytes;
    const std::int64_t turn = row % stretch_rows / count;
    if (asks_across_pages()) {
        for (int offset = 0; offset < bytes / pages; offset += line_bytes) {
            for (std::int64_t page = 0; page < pages; ++page) {
                prefetch<1, false>(stretch + page * page_bytes + turn * bytes / pages + offset);
            }
        }
    } else {
        constexpr int places = 4;
        prefetch<bytes, false>(stretch + turn % places * (pages * page_bytes / places) +
                               turn / places * bytes);
    }
}

// Values lie in stretches of 32 KiB. A caller that goes through one, `count` rows at a time, gets
// the one that lies `ahead` of it. A core has more reads in flight when it asks at several places,
// but takes rows from its cache fastest in order.
template <int count>
WINDROW_INLINE void prefetch_rows(const Rows& rows, std::int64_t row, int ahead) {
    if (const Piece* const piece = rows.holding({row, row + 1})) {
        size_of(piece->type) == 8 ? prefetch_from<count, 8>(*piece, row, ahead)
                                  : prefetch_from<count, 4>(*piece, row, ahead);
    }
}

} // namespace windrow::ops
