#include "src/exec/stream.hpp"

#include <algorithm>

#include "src/exec/column/row_stream.hpp"
#include "src/exec/partitioning.hpp"
#include "src/exec/sections/section_stream.hpp"
#include "src/exec/table_stream.hpp"
#include "src/runtime/topology.hpp"

namespace windrow::engine {

Batch batch_of(const Results& results) {
    Batch batch{results.outputs.size(), results.labels};
    batch.columns.insert(batch.columns.end(), results.arrays.begin(), results.arrays.end());
    return batch;
}

Batch batch_with_order(const Results& results) {
    Batch batch = batch_of(results);
    batch.columns.insert(batch.columns.begin(), results.order.begin(), results.order.end());
    return batch;
}

std::int64_t default_memory() {
    return static_cast<std::int64_t>(runtime::topology().usable_memory_bytes / 4 * 3);
}

std::unique_ptr<Stream> make_stream(const SharedPlan& plan, StreamOptions options,
                                    Stream::Sink sink) {
    if (!plan->sections.empty()) {
        return std::make_unique<SectionStream>(plan, std::move(options), std::move(sink));
    }
    if (plan->query.runs_in_rounds()) {
        return std::make_unique<TableStream>(plan, std::move(options), std::move(sink));
    }
    return std::make_unique<RowStream>(plan, std::move(options), std::move(sink));
}

std::int64_t compute_in_place(const SharedPlan& plan, const Batch& inputs, const Batch& results,
                              StreamOptions options) {
    // Tasks that need no memory for their rows may be large.
    const bool light = plan->query.expressions.empty() && !plan->needs_rows;
    if (options.partition_rows == 0 && plan->needs_rows && options.placement.cuts_for_gpu()) {
        // A GPU ranks fewer rows than this at half its speed.
        options.partition_rows =
            std::min<std::int64_t>({1 << 22, inputs.rows / 16, most_gpu_rows()});
    }
    options.partition_rows = choose_partition_rows(options.partition_rows, light ? 0 : 1,
                                                   inputs.rows, options.placement);
    options.destination = [&](std::size_t index, Span outputs) {
        return results.columns[index].from(outputs.lo);
    };
    RowStream stream(plan, std::move(options), [](const Results& /*in place*/) {});
    stream.push(inputs, true, true);
    stream.finish();
    return stream.partition_rows();
}

Failure out_of_memory(std::int64_t memory, const std::string& what) {
    return {Cause::memory, "the memory budget of {:.4g} MiB is too small to hold {}",
            static_cast<double>(memory) / (1 << 20), what};
}

std::int64_t ticks_of(const Duration& lateness, const Timing& timing) {
    if (!lateness.zero() && !lateness.positive()) {
        throw Failure(Cause::usage, "the lateness cannot be negative");
    }
    return saturated(Calendar(timing).nominal(lateness));
}

void Disorder::see(const Array& times, std::int64_t rows) {
    for (const std::int64_t time : Places(times.as<std::int64_t>(), rows)) {
        newest_ = std::max(newest_, time);
        ticks_ = std::max(ticks_, saturated(WideTicks{newest_} - time));
    }
}

} // namespace windrow::engine
