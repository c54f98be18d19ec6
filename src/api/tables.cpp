#include "src/api/tables.hpp"

#include "src/exec/resident/table_job.hpp"
#include "src/exec/whole_table.hpp"

namespace windrow::api {
namespace {

std::vector<engine::Chunks> checked(const std::vector<engine::HandleColumn>& columns,
                                    const std::vector<windrow_field>& fields, const char* role) {
    std::vector<engine::Chunks> all;
    for (std::size_t i = 0; i < fields.size(); ++i) {
        all.emplace_back(columns[i], type_of(fields[i]),
                         fmt::format("the {} '{}'", role, fields[i].name));
        if (all.back().rows() != all.front().rows()) {
            throw Failure(Cause::handle, "the {} '{}' has {} rows, but '{}' has {}", role,
                          fields[i].name, all.back().rows(), fields[0].name, all.front().rows());
        }
    }
    return all;
}

} // namespace

void compute_table(const windrow_plan& plan, const Batch& inputs, const Batch& results,
                   const engine::StreamOptions& setup, std::int64_t& result_rows) {
    std::vector<engine::HostColumn> columns;
    for (const Array& array : results.columns) {
        columns.push_back({{{0, results.rows}, array}});
    }
    const engine::Stream::Sink sink = engine::sink_into(std::move(columns));
    if (plan.bound->query.runs_in_rounds() || !plan.bound->sections.empty()) {
        const auto submission = engine::Submission::make(setup.placement);
        submission->fill_and_seal([&] {
            engine::submit_whole_table(plan.bound, {inputs}, setup, sink, &result_rows,
                                       *submission);
        });
        submission->wait_for_success();
    } else {
        const auto stream =
            engine::make_stream(plan.bound, setup, [&](const engine::Results& done) {
                sink(done);
                result_rows = done.outputs.hi;
            });
        stream->push(inputs, true, true);
        stream->finish();
    }
    if (result_rows > results.rows) {
        throw no_room(result_rows, results.rows);
    }
}

engine::CheckedWork checked_table(const windrow_plan& plan,
                                  const std::vector<engine::HandleColumn>& inputs,
                                  const std::vector<engine::HandleColumn>& results) {
    const std::vector<engine::Chunks> from = checked(inputs, plan.inputs, "input");
    engine::CheckedWork table{{}, checked(results, plan.results, "result")};
    engine::check_distinct(inputs, results);
    for (const std::size_t input : plan.order) {
        table.inputs.push_back(from[input]);
    }
    return table;
}

std::shared_ptr<engine::Submission> submit_table(const windrow_plan& plan,
                                                 const std::vector<engine::HandleColumn>& inputs,
                                                 const std::vector<engine::HandleColumn>& results,
                                                 const Options& options,
                                                 const std::shared_ptr<std::int64_t>& result_rows,
                                                 engine::Submission::Callback when_done) {
    const auto [from, to] = checked_table(plan, inputs, results);
    return engine::submit_table_job(plan.bound, from, to, options.stream(), result_rows,
                                    std::move(when_done));
}

} // namespace windrow::api
