#include "src/mpi/time_survey.hpp"

#include "src/plan/calendar.hpp"

namespace windrow::mpi {

TimeSurvey::TimeSurvey(const World& world, const engine::Query& query, const Owners& owners,
                       const PartReader& reader)
    : world_(world), reader_(reader), own_(owners.of(world.rank())) {
    Outline own{.sorted = false};
    try {
        own = scan(query);
    } catch (const io::Indivisible&) { // NOLINT(bugprone-empty-catch): the outline says so
    }
    outlines_ = world.gather(own);
}

bool TimeSurvey::is_sorted() const {
    std::int64_t latest = INT64_MIN;
    return std::ranges::all_of(outlines_, [&](const Outline& own) {
        return own.sorted && (own.empty || std::exchange(latest, own.last) <= own.first);
    });
}

Outline TimeSurvey::scan(const engine::Query& query) {
    const engine::Window& window = query.window;
    const engine::Timing timing = query.timing.value_or(engine::Timing{});
    const engine::Calendar calendar(timing);
    const auto grid = window.every ? std::optional(engine::Grid(window, timing)) : std::nullopt;
    Outline outline;
    reader_.read_times(own_, [&](std::int64_t first, Places times) {
        if (std::exchange(outline.empty, false)) {
            outline.first = outline.last = times.front();
        }
        for (std::int64_t i = 0; i < std::ssize(times); outline.last = times[i++]) {
            const std::int64_t time = times[i];
            if (time < outline.last) {
                throw io::Indivisible{};
            }
            if (window.gap && time > calendar.shifted(outline.last, *window.gap)) {
                outline.session_row = first + i;
                outline.session_time = time;
            }
            if (grid && !outline.in_bucket) {
                outline.in_bucket = grid->start(grid->first_ending_after(time)) <= time;
            }
        }
        const std::int64_t step = window.ranges(own_.hi).step;
        if (const std::int64_t last = (first + std::ssize(times) - 1) / step * step;
            last >= first) {
            outline.first_picked =
                std::min(outline.first_picked, times[ops::divide_up(first, step) * step - first]);
            outline.last_picked = times[last - first];
        }
        batches_.push_back({outline.last, {first, first + std::ssize(times)}});
    });
    return outline;
}

std::int64_t TimeSurvey::own_rows_before(std::int64_t time) const {
    const auto batch = std::ranges::partition_point(
        batches_, [&](const auto& other) { return other.first < time; });
    if (batch == batches_.end() || time <= outlines_[world_.rank()].first) {
        return batch == batches_.end() ? own_.size() : 0;
    }
    std::int64_t count = batch->second.lo - own_.lo;
    reader_.read_times(batch->second, [&](std::int64_t /*first*/, Places times) {
        count += std::ranges::lower_bound(times, time) - times.begin();
    });
    return count;
}

void TimeSurvey::locate(std::span<std::int64_t> times) const {
    for (std::int64_t& time : times) {
        time = own_rows_before(time);
    }
    world_.sum(times);
}

} // namespace windrow::mpi
