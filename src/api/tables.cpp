#include "src/api/tables.hpp"

#include "src/exec/column/panel.hpp"
#include "src/exec/handles/on_handles.hpp"
#include "src/exec/resident/staged_table.hpp"
#include "src/exec/resident/table_job.hpp"
#include "src/exec/whole_table.hpp"

namespace windrow::api {
namespace {

std::vector<engine::Chunks> checked(const std::vector<engine::HandleColumn>& columns,
                                    const std::vector<windrow_field>& fields, const char* role,
                                    std::size_t others = 0) {
    std::vector<engine::Chunks> all;
    for (std::size_t i = 0; i < fields.size(); ++i) {
        all.emplace_back(columns[i], type_of(fields[i]),
                         fmt::format("the {} '{}'", role, fields[i].name));
        const std::size_t first =
            i + others < fields.size() ? 0 : fields.size() - others; // of its table
        if (all.back().rows() != all[first].rows()) {
            throw Failure(Cause::handle, "the {} '{}' has {} rows, but '{}' has {}", role,
                          fields[i].name, all.back().rows(), fields[first].name, all[first].rows());
        }
    }
    return all;
}

// For a plan whose tasks write straight to the results.
void compute_columns(const windrow_plan& plan, const Batch& inputs, const Batch& results,
                     const engine::StreamOptions& setup) {
    if (engine::is_panel(plan.bound->measures.size(), inputs.rows, setup)) {
        engine::compute_panel(*plan.bound, inputs, results, setup.placement);
    } else {
        engine::compute_in_place(plan.bound, inputs, results, setup);
    }
}

} // namespace

void run_whole(const windrow_plan& plan, const engine::Tables& inputs,
               const engine::StreamOptions& setup, const engine::Stream::Sink& sink,
               std::int64_t& result_rows) {
    if (plan.bound->query.runs_in_rounds() || !plan.bound->sections.empty()) {
        return run_tasks(setup.placement, [&](engine::Submission& submission) {
            engine::submit_whole_table(plan.bound, inputs, setup, sink, &result_rows, submission);
        });
    }
    const auto stream = engine::make_stream(plan.bound, setup, [&](const engine::Results& done) {
        sink(done);
        result_rows = done.outputs.hi;
    });
    for (const Batch& batch : inputs.input) {
        stream->push(batch, true, &batch == &inputs.input.back());
    }
    stream->finish();
}

void compute_into(const windrow_plan& plan, const engine::Tables& inputs, const Batch& results,
                  engine::StreamOptions setup, std::int64_t& result_rows) {
    setup.flag_floats = std::ranges::any_of(results.columns, [](const Array& array) {
        return array.valid && ops::is_float(array.type);
    });
    const bool plain = !plan.has_stages() && !plan.bound->query.runs_in_rounds();
    if (plain && inputs.input.size() == 1) {
        result_rows = plan.bound->query.window.output_count(inputs.input.front().rows);
        if (result_rows <= results.rows) {
            compute_columns(plan, inputs.input.front(), results, setup);
        }
    } else if (const auto rows =
                   plain ? std::nullopt
                         : engine::compute_staged(plan.bound, inputs, results, setup.placement)) {
        result_rows = *rows;
    } else {
        std::vector<engine::HostColumn> columns;
        for (const Array& array : results.columns) {
            columns.push_back({{{0, results.rows}, array}});
        }
        run_whole(plan, inputs, setup, engine::sink_into(std::move(columns)), result_rows);
    }
    if (result_rows > results.rows) {
        throw no_room(result_rows, results.rows);
    }
}

engine::CheckedWork checked_table(const windrow_plan& plan,
                                  const std::vector<engine::HandleColumn>& inputs,
                                  const std::vector<engine::HandleColumn>& results) {
    const std::vector<engine::Chunks> from = checked(inputs, plan.inputs, "input", plan.at_inputs);
    engine::CheckedWork table{{}, checked(results, plan.results, "result")};
    engine::check_distinct(inputs, results);
    for (const std::size_t input : plan.order) {
        table.inputs.push_back(from[input]);
    }
    return table;
}

std::vector<engine::HandleWork> work_of(const windrow_plan& plan,
                                        const std::vector<engine::HandleColumn>& inputs,
                                        std::vector<engine::HandleColumn> results) {
    std::vector<engine::HandleWork> all;
    auto result = std::make_move_iterator(results.begin());
    for (const std::vector<engine::Measure>& measures : plan.bound->measures) {
        const engine::Measure& measure = measures.front();
        const engine::Columns& columns = plan.bound->columns;
        const auto next = result + std::ssize(measure.results());
        all.push_back({measure, {}, {result, next}});
        for (const std::size_t c : measure.inputs()) {
            all.back().inputs.push_back({columns[c].name, columns[c].type, inputs[plan.order[c]]});
        }
        result = next;
    }
    return all;
}

std::shared_ptr<engine::Submission> submit_columns(const windrow_plan& plan,
                                                   const std::vector<engine::HandleColumn>& inputs,
                                                   const std::vector<engine::HandleColumn>& results,
                                                   const Options& options,
                                                   const std::shared_ptr<std::int64_t>& result_rows,
                                                   engine::Submission::Callback when_done) {
    if (!plan.has_stages()) {
        return engine::submit_on_handles(work_of(plan, inputs, results), options.placement(),
                                         options.partition_rows, std::move(when_done),
                                         result_rows.get());
    }
    const auto [from, to] = checked_table(plan, inputs, results);
    return engine::submit_table_job(plan.bound, from, to, options.stream(), result_rows,
                                    std::move(when_done));
}

} // namespace windrow::api
