#include "src/exec/resident/staged_table.hpp"

#include "src/exec/resident/device_column.hpp"
#include "src/exec/resident/gpu_claim.hpp"
#include "src/exec/resident/resident_table.hpp"

namespace windrow::engine {
namespace {

// Cores finish fewer rows before the GPU's first kernels do.
constexpr std::int64_t least_staged_rows = 1 << 17;
// Enough for a copy to take longer than starting it.
constexpr std::int64_t buffer_rows = 1 << 20;

// StarPU's dependencies make each buffer's tasks take turns.
class Ring {
public:
    // It keeps the references.
    Ring(Submission& on_cores, Submission& on_gpu) : on_cores_(on_cores), on_gpu_(on_gpu) {}

    // To the rows of `column` from `first` on.
    void upload(const Array& array, std::int64_t count, const Slice& column, std::int64_t first) {
        for_each_buffer(column, {first, first + count}, [&](const Slice& buffer) {
            on_cores_.run_with(uses(buffer, STARPU_W), runtime::JobKind::order, buffer.span.size(),
                               [=] {
                                   copy_rows(array.from(buffer.span.lo - first), buffer.span.size(),
                                             array_in(buffer));
                               });
            copy_into(buffer, column, on_gpu_);
        });
    }

    void download(const Slice& column, std::int64_t count, const Array& array) {
        for_each_buffer(column, {0, count}, [&](const Slice& buffer) {
            gather_into(column, nullptr, count, buffer, runtime::JobKind::place, on_gpu_);
            on_cores_.run_with(
                uses(buffer, STARPU_R), runtime::JobKind::place, buffer.span.size(), [=] {
                    copy_rows(array_in(buffer), buffer.span.size(), array.from(buffer.span.lo));
                });
        });
    }

private:
    static Buffers uses(const Slice& buffer, starpu_data_access_mode mode) {
        Buffers all{{buffer.values, mode}};
        all.insert(all.end(), buffer.valid ? 1 : 0, {buffer.valid, mode});
        return all;
    }

    static Array array_in(const Slice& buffer) {
        return Array::borrow(buffer.type, local<void>(buffer.values), local<void>(buffer.valid));
    }

    template <class Use> void for_each_buffer(const Slice& column, Span rows, const Use& use) {
        for (std::int64_t first = rows.lo; first < rows.hi; first += buffer_rows) {
            Slice& own = buffers_[next_++ % buffers_.size()];
            const auto make = [](runtime::Handle& handle, std::size_t size) {
                handle = handle ? handle
                                : runtime::host_vector(runtime::allocate(buffer_rows * size),
                                                       buffer_rows, size);
                return handle;
            };
            use(Slice{make(own.values, sizeof(double)), column.valid ? make(own.valid, 1) : nullptr,
                      rows.overlap({first, first + buffer_rows}), column.type});
        }
    }

    Submission& on_cores_;
    Submission& on_gpu_;
    std::vector<Slice> buffers_{runtime::pipeline_depth()};
    std::size_t next_ = 0;
};

// Waits for the copies that `fill` submits.
void with_ring(Placement placement, const std::function<void(Ring&)>& fill) {
    const auto on_gpu = Submission::make(placement);
    placement.stay_on_gpu = false;
    const auto on_cores = Submission::make(placement);
    Ring ring(*on_cores, *on_gpu);
    on_gpu->attempt([&] { fill(ring); });
    on_gpu->seal();
    on_cores->seal();
    on_cores->wait();
    on_gpu->wait_for_success();
    on_cores->wait_for_success();
}

TableHandles handles_for(const SharedPlan& plan, const Tables& tables, const Batch& results) {
    TableHandles table{plan, {}, {}};
    for (const std::vector<Batch>* const inputs : {&tables.input, &tables.at}) {
        for (std::size_t c = 0; !inputs->empty() && c < inputs->front().columns.size(); ++c) {
            const bool gaps = std::ranges::any_of(
                *inputs, [c](const Batch& of) { return !!of.columns[c].valid; });
            table.inputs.push_back(
                {temporary_column(inputs->front().columns[c].type, count_rows(*inputs), gaps)});
        }
    }
    for (const Array& array : results.columns) {
        table.results.push_back(
            {temporary_column(array.type, results.rows, array.valid != nullptr)});
    }
    return table;
}

} // namespace

std::optional<std::int64_t> compute_staged(const SharedPlan& plan, const Tables& tables,
                                           const Batch& results, const Placement& placement) {
    const auto has_text = [](const std::vector<Batch>& batches) {
        return !batches.empty() &&
               std::ranges::any_of(batches.front().columns,
                                   [](const Array& array) { return array.strings != nullptr; });
    };
    // The cores aggregate buckets about as fast as they copy the rows.
    if (!placement.allows_cuda() || !placement.has_worker(STARPU_CPU_WORKER) ||
        count_rows(tables.input) < least_staged_rows ||
        (plan->query.at && count_rows(tables.at) == 0) || results.rows == 0 ||
        (plan->sections.empty() && !plan->rolls()) || has_text(tables.input) ||
        has_text(tables.at)) {
        return std::nullopt;
    }
    const TableHandles table = handles_for(plan, tables, results);
    const GpuClaim claim(runtime::gpu_nodes().front(), table.resident_bytes());
    if (!table.can_reside() || !claim.fits()) {
        return std::nullopt;
    }
    const runtime::ReuseBuffers pinning(true);
    Placement resident = placement.in_this_context();
    resident.stay_on_gpu = true;
    with_ring(resident, [&](Ring& ring) {
        for (const std::vector<Batch>* const inputs : {&tables.input, &tables.at}) {
            const std::size_t skipped =
                inputs == &tables.at ? tables.input.front().columns.size() : 0;
            std::int64_t first = 0;
            for (const Batch& batch : *inputs) {
                for (std::size_t c = 0; c < batch.columns.size(); ++c) {
                    ring.upload(batch.columns[c], batch.rows, table.inputs[skipped + c].front(),
                                first);
                }
                first += batch.rows;
            }
        }
    });
    std::optional<std::int64_t> count;
    run_tasks(resident, [&](Submission& submission) {
        submit_resident_table(table, submission, [&](auto result_rows) { count = result_rows; });
    });
    with_ring(resident, [&](Ring& ring) {
        for (std::size_t c = 0; c < results.columns.size(); ++c) {
            ring.download(table.results[c].front(), count.value_or(0), results.columns[c]);
        }
    });
    return count;
}

} // namespace windrow::engine
