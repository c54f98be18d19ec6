#include "src/lab/sweep/workload.hpp"

#include <array>
#include <bit>

#include <fmt/ranges.h>

#include "src/exec/passthrough.hpp"

namespace windrow::lab::sweep {

std::int64_t Workload::rows() const {
    std::int64_t rows = 0;
    for (const Batch& batch : batches) {
        rows += batch.rows;
    }
    return rows;
}

std::int64_t Workload::bytes() const {
    std::int64_t bytes = 0;
    for (const Batch& batch : batches) {
        bytes += bytes_in(batch);
    }
    return bytes;
}

std::int64_t Workload::lateness() const {
    engine::Disorder disorder;
    for (const Batch& batch : batches) {
        disorder.see(batch.columns.back(), plan->query.timing ? batch.rows : 0);
    }
    return disorder.ticks();
}

std::string Workload::title() const {
    constexpr std::array commands{"reduce", "rolling", "bucket"};
    const engine::Window& window = plan->query.window;
    std::string title = fmt::format("{} -a {}", commands.at(static_cast<std::size_t>(window.shape)),
                                    fmt::join(plan->query.aggregates, ","));
    if (window.width < ops::endless) {
        title += fmt::format(" -w {}", count_text(window.width));
    }
    const engine::Columns& columns = plan->columns;
    return fmt::format("{}: {} rows of {}", title, count_text(rows()),
                       columns.size() == 1 ? std::string(name_of(columns.front().type))
                                           : fmt::format("{} columns", columns.size()));
}

std::string count_text(std::int64_t count) {
    const auto bits = static_cast<std::uint64_t>(count);
    return count >= 4096 && std::has_single_bit(bits) ? fmt::format("2^{}", std::countr_zero(bits))
                                                      : std::to_string(count);
}

engine::SharedPlan bound_to(const engine::Plan& plan, const Batch& all) {
    engine::Columns columns = plan.columns;
    for (std::size_t c = 0; c < columns.size(); ++c) {
        columns[c].type = all.columns[c].type;
        columns[c].may_widen = false;
    }
    return engine::bind_query(plan.query, columns);
}

Batch allocate_results(const Workload& workload) {
    Batch results{workload.plan->query.window.output_count(workload.rows()), {}};
    for (const engine::ResultKind& kind : workload.plan->results) {
        results.columns.push_back(kind.allocate(results.rows, false));
    }
    // Nothing has been touched yet, so it is not too late.
    if (workload.bytes() + bytes_in(results) > workload.memory) {
        throw engine::out_of_memory(workload.memory, "all rows and results of a sweep");
    }
    return results;
}

std::vector<Buffer> buffers_of(const Batch& batch) {
    std::vector<Buffer> buffers;
    for (const Array& array : batch.columns) {
        buffers.push_back(
            {array.values, batch.rows * static_cast<std::int64_t>(ops::size_of(array.type))});
        if (array.valid) {
            buffers.push_back({array.valid, batch.rows});
        }
    }
    return buffers;
}

} // namespace windrow::lab::sweep
