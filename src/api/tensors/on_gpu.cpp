// Tensors on a GPU become handles whose home is there, for as long as the call lasts.
#include "src/api/tables.hpp"
#include "src/api/tensors/calls.hpp"
#include "src/runtime/current_gpu.hpp"

namespace windrow::api {
namespace {

int node_of(int gpu) {
    const int worker = starpu_worker_get_by_devid(STARPU_CUDA_WORKER, gpu);
    if (worker < 0) {
        throw Failure(Cause::system, "the running StarPU has no worker on GPU {}", gpu);
    }
    return static_cast<int>(starpu_worker_get_memory_node(worker));
}

void check_layout(const TensorCall& call) {
    if (std::max({call.series, call.rows, call.inputs.back().rows, call.results.rows}) >
        UINT32_MAX) {
        throw Failure(Cause::usage, "on a GPU, a tensor has under 2^32 rows and series");
    }
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
        const auto& [type, rows, values, valid] = call.inputs[i];
        if (!values.in_c_order() || !valid.in_c_order() || !values.has_dense_series()) {
            throw Failure(Cause::usage, "'{}' is on a GPU, so it must be aligned and in C order",
                          call.plan.inputs[i].name);
        }
    }
}

// Destroying it waits for its handles' tasks, and brings their values home.
class Registered {
public:
    // With `lines` above 1, its handles are matrices.
    Registered(int node, std::int64_t lines) : node_(node), lines_(lines) {}

    engine::HandleColumn column(const Array& array, std::int64_t rows, std::int64_t line_length) {
        engine::HandleColumn handles;
        if (rows > 0) {
            handles.values = {add(array.values, rows, line_length, ops::size_of(array.type))};
        }
        if (rows > 0 && array.valid) {
            handles.valid = {add(array.valid, rows, line_length, 1)};
        }
        return handles;
    }

private:
    starpu_data_handle_t add(const runtime::Bytes& memory, std::int64_t rows,
                             std::int64_t line_length, std::size_t size) {
        starpu_data_handle_t handle = nullptr;
        const auto address = reinterpret_cast<std::uintptr_t>(memory.get());
        lines_ > 1
            ? starpu_matrix_data_register(&handle, node_, address, line_length, rows, lines_, size)
            : starpu_vector_data_register(&handle, node_, address, rows, size);
        handles_.emplace_back(handle, starpu_data_unregister);
        starpu_data_set_sequential_consistency_flag(handle, 1);
        return handle;
    }

    int node_;
    std::int64_t lines_;
    std::vector<runtime::Handle> handles_;
};

void compute_lines(const TensorCall& call, int node, Span series, std::int64_t& result_rows) {
    Registered registered(node, series.size());
    std::vector<engine::HandleColumn> inputs;
    std::vector<engine::HandleColumn> results;
    inputs.reserve(call.inputs.size());
    for (const auto& [type, rows, values, valid] : call.inputs) {
        const Array array = Array::borrow(type, values.series(series.lo), valid.series(series.lo));
        inputs.push_back(registered.column(array, rows, rows));
    }
    const Batch own = call.results_of(series.lo);
    for (const Array& array : own.columns) {
        results.push_back(registered.column(
            array, call.plan.has_fixed_rows() ? result_rows : own.rows, own.rows));
    }
    const auto written = std::make_shared<std::int64_t>();
    const auto job = submit_columns(call.plan, inputs, results, call.options, written, {});
    job->wait();
    result_rows = *written;
    job->wait_for_success();
}

} // namespace

void compute_on_gpu(const TensorCall& call, int gpu, void* stream, std::int64_t& result_rows) {
    check_layout(call);
    runtime::Session session(runtime::Device::all, runtime::Session::Use::call);
    const int node = node_of(gpu);
    runtime::wait_for_stream(gpu, stream);
    session.set_busy(true);
    const std::int64_t lines = call.plan.has_stages() || call.rows == 0 ? 1 : call.series;
    for (std::int64_t first = 0; first < call.series; first += lines) {
        compute_lines(call, node, {first, first + lines}, result_rows);
    }
}

} // namespace windrow::api
