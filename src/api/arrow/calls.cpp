// The calls that take and give Arrow arrays.
#include "src/api/arrow/export.hpp"
#include "src/api/arrow/import.hpp"
#include "src/api/streams.hpp"
#include "src/api/tables.hpp"

namespace windrow::api {
namespace {

using Arrays = std::span<const ArrowArray* const>;

// Those that a task converts. Their text is numbered while it is in the cache.
constexpr std::int64_t imported_rows = 1 << 17;

std::vector<Batch> imported(const windrow_plan& plan, Arrays arrays, bool at,
                            const engine::Placement& placement) {
    std::deque<ImportedBatch> sources;
    std::deque<Batch> batches;
    run_tasks(placement, [&](engine::Submission& submission) {
        std::int64_t first = 0;
        for (const ArrowArray* const array : arrays) {
            const ImportedBatch& source =
                sources.emplace_back(plan, required(array, "an Arrow array"), first, false, at);
            const bool native = source.is_native();
            for (Span rows; rows.hi < source.rows(); first += rows.size()) {
                rows = {rows.hi,
                        native ? source.rows() : std::min(rows.hi + imported_rows, source.rows())};
                const auto read = [&source, rows, &to = batches.emplace_back()] {
                    to = source.read(rows);
                };
                native ? read() : submission.run(runtime::JobKind::parse, rows.size(), read, first);
            }
        }
    });
    return {std::make_move_iterator(batches.begin()), std::make_move_iterator(batches.end())};
}

// In any number of pieces.
std::vector<Batch> gathered_results(const windrow_plan& plan, const engine::Tables& inputs,
                                    const engine::StreamOptions& setup) {
    std::mutex mutex;
    std::map<std::int64_t, Batch> pieces;
    std::int64_t rows = 0;
    run_whole(plan, inputs, setup, plan.to([&](Span outputs, const std::vector<Array>& arrays) {
        const std::lock_guard lock(mutex);
        pieces[outputs.lo] = {outputs.size(), arrays};
    }),
              rows);
    std::vector<Batch> all;
    std::ranges::transform(pieces, std::back_inserter(all),
                           [](auto& piece) { return std::move(piece.second); });
    return all;
}

ArrowArray compute_arrow(const windrow_plan& plan, Arrays arrays, Arrays at,
                         const Options& options) {
    runtime::Session session(options.device, runtime::Session::Use::call);
    session.set_busy(true);
    const engine::StreamOptions setup = options.stream();
    const engine::Tables inputs{imported(plan, arrays, false, setup.placement),
                                at.empty() ? std::vector<Batch>()
                                           : imported(plan, at, true, setup.placement)};
    std::int64_t rows = count_rows(plan.at_inputs > 0 ? inputs.at : inputs.input);

    const engine::Query& query = plan.bound->query;
    const bool sized = rows > 0 && plan.has_fixed_rows() &&
                       std::ranges::count(plan.results, WINDROW_TEXT, &windrow_field::type) == 0;
    std::vector<Batch> pieces =
        sized ? std::vector{allocate_results(plan, query.window.output_count(rows))}
              : gathered_results(plan, inputs, setup);
    if (sized) {
        compute_into(plan, inputs, pieces.front(), setup, rows);
    }
    ExportedResults results(plan, std::move(pieces), sized);
    run_tasks(setup.placement, [&](engine::Submission& submission) {
        for (std::size_t column = 0; column < plan.results.size(); ++column) {
            submission.run(runtime::JobKind::place, results.rows(),
                           [&, column] { results.fill(column); });
        }
    });
    return results.take();
}

windrow_status compute_arrow(const windrow_plan* plan, const ArrowArray* const* batches,
                             std::size_t count, const ArrowArray* const* at,
                             std::optional<std::size_t> at_count, ArrowArray* results,
                             const windrow_options* options) {
    const auto arrays = [](const ArrowArray* const* first, std::size_t size) {
        return Arrays(size > 0 ? &required(first, "batches") : nullptr, size);
    };
    return guarded([&] {
        required(results, "results") = {};
        require_outside_tasks();
        require_tables(for_arrow(plan), at_count.has_value(), "windrow_compute_arrow_at");
        *results = compute_arrow(*plan, arrays(batches, count), arrays(at, at_count.value_or(0)),
                                 Options(options));
    });
}

} // namespace
} // namespace windrow::api

using namespace windrow;

windrow_status windrow_plan_result_schema(const windrow_plan* plan, ArrowSchema* schema) {
    return api::guarded([&] {
        api::required(schema, "schema") = {};
        *schema = api::result_schema(api::for_arrow(plan));
    });
}

windrow_status windrow_compute_arrow(const windrow_plan* plan, const ArrowArray* const* batches,
                                     size_t batch_count, ArrowArray* results,
                                     const windrow_options* options) {
    return api::compute_arrow(plan, batches, batch_count, nullptr, std::nullopt, results, options);
}

windrow_status windrow_compute_arrow_at(const windrow_plan* plan, const ArrowArray* const* batches,
                                        size_t batch_count, const ArrowArray* const* at,
                                        size_t at_count, ArrowArray* results,
                                        const windrow_options* options) {
    return api::compute_arrow(plan, batches, batch_count, at, at_count, results, options);
}

windrow_status windrow_stream_create_arrow(windrow_stream** stream, const windrow_plan* plan,
                                           windrow_arrow_sink sink, void* user,
                                           const windrow_options* options) {
    return api::guarded([&] {
        api::required(stream, "stream") = nullptr;
        const auto deliver = [own = api::for_arrow(plan), sink = &api::required(sink, "sink"),
                              user](Span outputs, const std::vector<Array>& arrays) {
            api::ExportedResults results(own, {{outputs.size(), arrays}}, false);
            for (std::size_t column = 0; column < arrays.size(); ++column) {
                results.fill(column);
            }
            ArrowArray array = results.take();
            const int stop = codelets::as_host([&] { return sink(user, outputs.lo, &array); });
            if (array.release != nullptr) {
                array.release(&array);
            }
            return stop;
        };
        *stream = new windrow_stream(*plan, deliver, api::Options(options));
    });
}

windrow_status windrow_stream_push_arrow(windrow_stream* stream, const ArrowArray* batch) {
    return api::guarded([&] {
        const windrow_plan& plan = api::for_arrow(&api::required(stream, "stream").plan());
        stream->push([&](engine::Stream& to) {
            const api::ImportedBatch source(plan, api::required(batch, "batch"), to.rows(), true);
            for (Span rows; rows.hi < source.rows();) {
                rows = {rows.hi, std::min(rows.hi + api::imported_rows, source.rows())};
                to.push(source.read(rows), true, false);
            }
        });
    });
}
