#include "src/mpi/time_survey.hpp"

#include "src/plan/calendar.hpp"

namespace windrow::mpi {
namespace {

Failure out_of_order(const std::string& place) {
    return {Cause::data,
            "{}: this row's time is before that of the row above, and windrow-mpi needs a sorted "
            "time column; sort the rows, or run windrow",
            place};
}

} // namespace

TimeSurvey::TimeSurvey(const World& world, const engine::Query& query, const Owners& owners,
                       const PartReader& reader)
    : world_(world), reader_(reader), own_(owners.of(world.rank())) {
    outlines_ = world.gather(scan(query));
    const Outline& own = outlines_[world.rank()];
    const auto earlier = std::span(outlines_).first(world.rank());
    const auto before =
        std::find_if(earlier.rbegin(), earlier.rend(), std::not_fn(&Outline::empty));
    if (!own.empty && before != earlier.rend() && own.first < before->last) {
        reader_.read_times({own_.lo, own_.lo + 1},
                           [](std::int64_t /*first*/, Places /*times*/, const io::Delivery& row) {
                               throw out_of_order(row.place(0));
                           });
    }
    world.meet(); // nobody plans with times that are out of order
}

Outline TimeSurvey::scan(const engine::Query& query) {
    const engine::Window& window = query.window;
    const engine::Timing timing = query.timing.value_or(engine::Timing{});
    const engine::Calendar calendar(timing);
    const auto grid = window.every ? std::optional(engine::Grid(window, timing)) : std::nullopt;
    Outline outline;
    reader_.read_times(own_, [&](std::int64_t first, Places times, const io::Delivery& delivery) {
        if (std::exchange(outline.empty, false)) {
            outline.first = outline.last = times.front();
        }
        for (std::int64_t i = 0; i < std::ssize(times); outline.last = times[i++]) {
            const std::int64_t time = times[i];
            if (time < outline.last) {
                throw out_of_order(delivery.place(i));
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
    reader_.read_times(batch->second,
                       [&](std::int64_t /*first*/, Places times, const io::Delivery& /*all*/) {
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
