#include "src/lab/perfetto.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "src/lab/lanes.hpp"

namespace windrow::lab {
namespace {

// Only the title can hold a user's text.
class Events {
public:
    void begin_process(const std::string& title) {
        text_ += process_ > 0 ? ",\n" : "\n";
        thread_ = process_ = thread_ + 1; // a thread of the process's number would be its main one
        text_ += fmt::format(R"({{"ph":"M","pid":{},"name":"process_name","args":{{"name":{}}}}})",
                             process_, nlohmann::json("windrow, " + title).dump());
    }

    void begin_thread(const std::string& name) {
        ++thread_;
        add("M", fmt::format(R"("name":"thread_name","args":{{"name":"{}"}})", name));
        add("M", fmt::format(R"("name":"thread_sort_index","args":{{"sort_index":{}}})", thread_));
    }

    void add_slice(std::string_view category, std::string_view name, const Interval& interval) {
        add("X", fmt::format(R"("cat":"{}","name":"{}","ts":{:.3f},"dur":{:.3f},)"
                             R"("args":{{"task":"{}","workers":{},"bytes":{}}})",
                             category, name, static_cast<double>(interval.start) / 1e3,
                             static_cast<double>(interval.end - interval.start) / 1e3,
                             interval.kind, interval.workers, interval.bytes));
    }

    std::string finish() && { return std::move(text_) + "\n]}\n"; }

private:
    void add(std::string_view phase, std::string_view fields) {
        text_ += fmt::format(",\n"
                             R"({{"ph":"{}","pid":{},"tid":{},{}}})",
                             phase, process_, thread_, fields);
    }

    std::string text_ = R"({"displayTimeUnit":"ns","traceEvents":[)";
    int process_ = 0;
    int thread_ = 0;
};

void add_threads(const runtime::Schedule& schedule, Events& events) {
    for (const Lane& lane : lanes_of(schedule)) {
        events.begin_thread(lane.name);
        for (const Interval& one : lane.busy) {
            const bool is_work = one.kind == callers_work || one.kind == callback_work;
            events.add_slice(is_work                     ? "work"
                             : lane.actor == Actor::link ? "transfer"
                                                         : "task",
                             one.kind, one);
        }
        if (lane.actor == Actor::gpu) {
            events.begin_thread(lane.name + " waits");
        }
        for (const Interval& wait : lane.waits) {
            events.add_slice("wait", "wait for data", wait);
        }
    }
}

} // namespace

std::string perfetto_json(std::span<const runtime::Schedule> ranks) {
    Events events;
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
        events.begin_process(title_of(ranks[rank]) +
                             (ranks.size() > 1 ? fmt::format(", rank {}", rank) : ""));
        add_threads(ranks[rank], events);
    }
    return std::move(events).finish();
}

} // namespace windrow::lab
