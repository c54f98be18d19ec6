#include "src/lab/dot.hpp"

#include <iomanip>
#include <set>
#include <sstream>

#include <fmt/format.h>

#include "src/lab/lanes.hpp"

namespace windrow::lab {
namespace {

std::string task_attributes(const runtime::Schedule& schedule, const runtime::Activity& task) {
    const runtime::TracedWorker& worker = schedule.workers.at(task.worker);
    return fmt::format(R"(label="{0}\n{1} on {2}\n{3} bytes", codelet="{0}", worker="{2}", )"
                       R"(microseconds={4:.3f}, bytes={3}, amount={5}, fillcolor="{6}")",
                       schedule.kinds.at(task.kind).codelet, duration_text(task.seconds() * 1e9),
                       worker.name, schedule.bytes_of(task), task.seconds() * 1e6, task.rows,
                       worker.is_gpu ? "#cfe8c6" : "#cfe0f2");
}

void add_nodes(const runtime::Schedule& schedule, int& tasks, int& points, std::ostream& text) {
    std::vector<std::string> stand_ins; // for each activity its node, or the one that it follows
    for (const runtime::Activity& activity : schedule.activities) {
        std::set<std::string> before;
        for (const int earlier : activity.after) {
            before.insert(stand_ins[earlier]);
        }
        before.insert(activity.inside != runtime::nobody ? stand_ins[activity.inside] : "");
        before.erase("");
        const bool is_task = activity.ran();
        if (!is_task && before.size() < 2) {
            stand_ins.push_back(before.empty() ? "" : *before.begin());
            continue;
        }
        const std::string& name = stand_ins.emplace_back(is_task ? fmt::format("t{}", ++tasks)
                                                                 : fmt::format("j{}", ++points));
        text << fmt::format("  {} [{}];\n", name,
                            is_task ? task_attributes(schedule, activity) : "shape=point");
        for (const std::string& earlier : before) {
            text << fmt::format("  {} -> {};\n", earlier, name);
        }
    }
}

} // namespace

std::string graph_dot(std::span<const runtime::Schedule> ranks) {
    std::ostringstream text;
    text << "digraph windrow {\n  label=" << std::quoted("windrow, " + title_of(ranks.front()))
         << ";\n  node [shape=box, style=filled, fontname=Helvetica];\n";
    int tasks = 0;
    int points = 0;
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
        text << (ranks.size() > 1
                     ? fmt::format("subgraph cluster{0} {{\n  label=\"rank {0}\";\n", rank)
                     : "");
        add_nodes(ranks[rank], tasks, points, text);
        text << (ranks.size() > 1 ? "}\n" : "");
    }
    return text.str() + "}\n";
}

} // namespace windrow::lab
