#include "src/exec/stages/expiry.hpp"

#include "src/exec/stages/bounds.hpp"

namespace windrow::engine {

void split_expired(OrderedRows& rows, std::int64_t expiry, std::int64_t watermark, bool last,
                   std::span<std::int64_t> first_series) {
    OrderedRows split;
    split.series.reserve(rows.series.size());
    // A key's order must not tell which of its rows arrived before it was forgotten.
    const auto add = [&](ActiveSeries series, const Progress* progress, bool ended) {
        if (rows.numbers.values && series.rows.holds(0) && !series.hole.holds(0)) {
            series.first_number = rows.numbers.as<std::int64_t>()[series.first];
        }
        split.series.push_back(series);
        split.ended.push_back(ended);
        for (std::size_t pass = 0; pass < rows.passes; ++pass) {
            split.progress.push_back(progress != nullptr ? progress[pass] : Progress{});
        }
    };
    auto moved = first_series.begin();
    for (std::int64_t s = 0; s < rows.series.size(); ++s) {
        for (; moved != first_series.end() && *moved == s; ++moved) {
            *moved = split.series.size();
        }
        const SeriesView view(rows, s, watermark);
        const ActiveSeries& whole = rows.series[s];
        ActiveSeries own = whole;
        const Progress* progress = rows.passes > 0 ? &rows.progress_of(s, 0) : nullptr;
        const auto end_if_idle = [&](std::int64_t row, std::int64_t time) {
            if (own.latest != min_time && WideTicks{time} - own.latest > expiry) {
                own.rows.hi -= whole.rows.hi - row;
                add(own, std::exchange(progress, nullptr), true);
                own = {{.rows = {0, whole.rows.hi - row}, .first = whole.place_of(row)}, whole.id};
            }
        };
        for (std::int64_t row = std::max(whole.rows.lo, whole.hole.hi); row < view.settled; ++row) {
            end_if_idle(row, view.time(row));
            own.latest = std::max(own.latest, view.time(row));
        }
        end_if_idle(view.settled, last ? min_time : watermark);
        add(own, progress, false);
    }
    std::fill(moved, first_series.end(), split.series.size());
    rows.series = split.series;
    rows.ended = split.ended;
    rows.progress = split.progress;
}

} // namespace windrow::engine
