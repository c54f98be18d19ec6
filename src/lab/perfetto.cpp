#include "src/lab/perfetto.hpp"

#include <fmt/format.h>

#include "src/lab/lanes.hpp"

namespace windrow::lab {
namespace {

// All names are windrow's or StarPU's own, and need no escapes.
class Events {
public:
    explicit Events(const std::string& policy)
        : text_(fmt::format(R"({{"displayTimeUnit":"ns","traceEvents":[)"
                            "\n"
                            R"({{"ph":"M","pid":1,"name":"process_name",)"
                            R"("args":{{"name":"windrow, policy {}"}}}})",
                            policy)) {}

    void begin_thread(const std::string& name) {
        ++thread_;
        add("M", fmt::format(R"("name":"thread_name","args":{{"name":"{}"}})", name));
        add("M", fmt::format(R"("name":"thread_sort_index","args":{{"sort_index":{}}})", thread_));
    }

    void add_slice(std::string_view category, std::string_view name, const Interval& interval) {
        add("X", fmt::format(R"("cat":"{}","name":"{}","ts":{:.3f},"dur":{:.3f},)"
                             R"("args":{{"task":"{}","workers":{}}})",
                             category, name, static_cast<double>(interval.start) / 1e3,
                             static_cast<double>(interval.end - interval.start) / 1e3,
                             interval.kind, interval.workers));
    }

    std::string finish() && { return std::move(text_) + "\n]}\n"; }

private:
    void add(std::string_view phase, std::string_view fields) {
        text_ += fmt::format(",\n"
                             R"({{"ph":"{}","pid":1,"tid":{},{}}})",
                             phase, thread_, fields);
    }

    std::string text_;
    int thread_ = 1; // the process's own number would mean its main thread
};

} // namespace

std::string perfetto_json(const runtime::Schedule& schedule) {
    Events events(schedule.policy);
    for (const Lane& lane : lanes_of(schedule)) {
        events.begin_thread(lane.worker.name);
        for (const Interval& task : lane.tasks) {
            events.add_slice("task", task.kind, task);
        }
        if (lane.worker.is_gpu) {
            events.begin_thread(lane.worker.name + " waits");
        }
        for (const Interval& wait : lane.waits) {
            events.add_slice("wait", "wait for data", wait);
        }
    }
    return std::move(events).finish();
}

} // namespace windrow::lab
