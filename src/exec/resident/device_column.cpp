#include "src/exec/resident/device_column.hpp"

#include <bit>

#include "config.h"

namespace windrow::engine {
namespace {

using ops::table::Target;

// Calls `kernels` for the device of the worker that it runs on.
void run_here(const std::function<void(ops::Device)>& kernels, void* scratch) {
#ifdef WINDROW_CUDA
    if (starpu_worker_get_type(starpu_worker_get_id()) == STARPU_CUDA_WORKER) {
        cudaGetLastError(); // not ours, if there is one
        kernels({starpu_cuda_get_local_stream(), scratch});
        if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess) {
            throw kernel_failure(cudaGetErrorString(error));
        }
        return;
    }
#endif
    kernels({nullptr, scratch});
}

} // namespace

runtime::Handle temporary(std::int64_t count, std::size_t element_bytes) {
    const std::size_t needed = count * element_bytes;
    const std::size_t unit = std::max<std::size_t>(std::bit_floor(needed) / 8, 256);
    return runtime::temporary_vector(static_cast<std::int64_t>(needed / unit + 1), unit);
}

Slice temporary_column(Type type, std::int64_t rows, bool with_validity) {
    return {temporary(rows, ops::size_of(type)),
            with_validity ? temporary(rows, 1) : nullptr,
            {0, rows},
            type};
}

ops::Piece local(const Slice& column) {
    return {local<void>(column.values), local<std::uint8_t>(column.valid), column.span,
            column.type};
}

Target local_target(const Slice& column) {
    return {local<void>(column.values), local<std::uint8_t>(column.valid), column.span};
}

KernelTask& KernelTask::uses(starpu_data_access_mode mode,
                             std::initializer_list<runtime::Handle> handles) {
    for (const runtime::Handle& handle : handles) {
        buffers_.insert(buffers_.end(), handle ? 1 : 0, {handle, mode});
    }
    return *this;
}

KernelTask& KernelTask::uses(starpu_data_access_mode mode, const std::vector<Slice>& columns) {
    for (const Slice& column : columns) {
        uses(mode, {column.values, column.valid});
    }
    return *this;
}

KernelTask& KernelTask::scratch(std::size_t bytes) {
    scratch_ = temporary(static_cast<std::int64_t>(bytes), 1);
    return uses(STARPU_W, {scratch_});
}

void KernelTask::submit(Submission& submission, std::function<void(ops::Device)> kernels) const {
    // The task owns its handles.
    submission.run_with(buffers_, kind_, rows_, [*this, kernels = std::move(kernels)] {
        run_here(kernels, local<void>(scratch_));
    });
}

Slice gathered(const Slice& from, const runtime::Handle& sources, std::int64_t count,
               runtime::JobKind kind, Submission& submission) {
    Slice to = temporary_column(from.type, count, from.valid != nullptr);
    gather_into(from, sources, count, to, kind, submission);
    return to;
}

void gather_into(const Slice& from, const runtime::Handle& sources, std::int64_t count,
                 const Slice& to, runtime::JobKind kind, Submission& submission) {
    KernelTask(kind, to.span.size())
        .uses(STARPU_R, {from.values, from.valid, sources})
        .uses(STARPU_W, {to})
        .submit(submission, [=](ops::Device device) {
            ops::table::gather(local(from), local(sources), count, local_target(to), device);
        });
}

void copy_into(const Slice& chunk, const Slice& whole, Submission& submission) {
    KernelTask(runtime::JobKind::order, chunk.span.size())
        .uses(STARPU_R, {chunk})
        .uses(chunk.span.lo == 0 ? STARPU_W : STARPU_RW, {whole})
        .submit(submission, [=](ops::Device device) {
            const std::int64_t first = chunk.span.lo;
            const Target to{local<char>(whole.values) + first * ops::size_of(whole.type),
                            whole.valid ? local<std::uint8_t>(whole.valid) + first : nullptr,
                            chunk.span};
            ops::table::gather(local(chunk), nullptr, whole.span.hi, to, device);
        });
}

Slice joined(const std::vector<Slice>& chunks, Submission& submission) {
    if (chunks.size() == 1) {
        return chunks.front();
    }
    Slice whole = temporary_column(chunks.front().type, chunks.back().span.hi,
                                   chunks.front().valid != nullptr);
    std::ranges::for_each(chunks, [&](const Slice& chunk) { copy_into(chunk, whole, submission); });
    return whole;
}

} // namespace windrow::engine
