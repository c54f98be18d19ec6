#include "codelets/codelet.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <exception>
#include <span>

#include "codelets/ops/summary.hpp"
#include "config.h"

namespace windrow::codelets {
namespace {

std::span<const Pass> passes_of(const Arguments& arguments) {
    return {arguments.passes, static_cast<std::size_t>(arguments.pass_count)};
}

// Turns buffer numbers into the pointers of one task. Without buffers, all pointers are null.
class Unpacker {
public:
    Unpacker(const Arguments& arguments, void** buffers)
        : arguments_(arguments), buffers_(buffers) {}

    template <class T> T* pointer(int buffer, std::int64_t offset = 0) const {
        if (buffers_ == nullptr || buffer == no_buffer) {
            return nullptr;
        }
        // NOLINTNEXTLINE(performance-no-int-to-ptr): StarPU keeps pointers as integers
        return reinterpret_cast<T*>(STARPU_VECTOR_GET_PTR(buffers_[buffer])) + offset;
    }

    // The bytes of a state of every pass before this one.
    std::int64_t states_before(const Pass& pass) const {
        std::size_t states = 0;
        for (const Pass* earlier = arguments_.passes; earlier != &pass; ++earlier) {
            states += earlier->op.state_bytes;
        }
        return static_cast<std::int64_t>(states);
    }

    ops::Summary summary(const SummaryBuffer& buffer, const Pass& pass) const {
        const std::int64_t offset = states_before(pass) * ops::summary_slots(buffer.rows);
        return {pointer<char>(buffer.nodes, offset), buffer.rows};
    }

    ops::Piece piece(const VectorBuffers& piece) const {
        return {pointer<char>(piece.values), pointer<std::uint8_t>(piece.valid), piece.span,
                piece.type};
    }

    ops::Work work(const Pass& pass) const {
        ops::Work work;
        work.parameters = pass.parameters;
        if (arguments_.stage == Stage::summarise || arguments_.stage == Stage::fold) {
            return work;
        }
        work.min_count = arguments_.min_count;
        work.first_overflow = pointer<std::uint64_t>(arguments_.overflow);
        work.out_count = pass.finish_count;
        for (int i = 0; i < pass.finish_count; ++i) {
            const Pass::Finish& finish = pass.finishes[i];
            const VectorBuffers& result = arguments_.results[finish.result];
            const std::int64_t skipped = arguments_.outputs.lo - result.span.lo;
            work.out[i] = {pointer<std::uint64_t>(result.values, skipped),
                           pointer<std::uint8_t>(result.valid, skipped), finish.offer};
        }
        return work;
    }

    ops::Job job(const Pass& pass) const {
        ops::Job job{
            work(pass),        {}, {}, summary(arguments_.parts[0], pass), arguments_.ranges,
            arguments_.outputs};
        job.rows.count = arguments_.piece_count;
        for (int i = 0; i < arguments_.piece_count; ++i) {
            job.rows.pieces[i] = piece(arguments_.pieces[i]);
        }
        return job;
    }

    ops::SegmentJob segment_job(const Pass& pass) const {
        const SegmentBuffers& table = arguments_.table;
        return {work(pass),
                table.shape,
                piece(arguments_.pieces[0]),
                {},
                pointer<std::int64_t>(table.numbers),
                nullptr,
                pointer<ops::Segment>(table.segments),
                pointer<ops::Span>(table.ranges),
                pointer<char>(table.carry, states_before(pass)),
                pointer<char>(table.folded, states_before(pass)),
                static_cast<std::int64_t>(node_bytes(arguments_))};
    }

    ops::Merge merge(const Pass& pass) const {
        ops::Merge merge;
        merge.parameters = pass.parameters;
        merge.count = arguments_.part_count;
        for (int i = 0; i < merge.count; ++i) {
            merge.parts[i] = summary(arguments_.parts[i], pass);
        }
        merge.whole = summary(arguments_.whole, pass);
        return merge;
    }

    void run(const Pass& pass, const ops::Kernels& kernels, ops::Device device) const {
        switch (arguments_.stage) {
        case Stage::summarise:
            return kernels.summarise(job(pass), summary(arguments_.whole, pass), device);
        case Stage::merge:
            return kernels.merge(merge(pass), device);
        case Stage::evaluate:
            return kernels.evaluate(job(pass), device);
        case Stage::segments:
        case Stage::fold:
            return kernels.segments(segment_job(pass), device);
        }
    }

private:
    const Arguments& arguments_;
    void** buffers_;
};

void report(const Arguments& arguments, const char* reason) {
    if (arguments.failures != nullptr) {
        arguments.failures->fail(reason);
    }
}

void run_on_cpu(void** buffers, void* packed) {
    const Arguments& arguments = *static_cast<const Arguments*>(packed);
    const Unpacker unpacker(arguments, buffers);
    if (auto* const overflow = unpacker.pointer<std::uint64_t>(arguments.overflow)) {
        *overflow = ops::no_overflow;
    }
    try {
        for (const Pass& pass : passes_of(arguments)) {
            unpacker.run(pass, pass.op.cpu, {});
        }
    } catch (const std::exception& error) {
        report(arguments, error.what());
    }
}

#ifdef WINDROW_CUDA
constexpr bool with_cuda = true;

void run_on_cuda(void** buffers, void* packed) {
    const Arguments& arguments = *static_cast<const Arguments*>(packed);
    const Unpacker unpacker(arguments, buffers);
    cudaStream_t stream = starpu_cuda_get_local_stream();
    cudaGetLastError(); // not ours, if there is one
    if (auto* const overflow = unpacker.pointer<std::uint64_t>(arguments.overflow)) {
        cudaMemsetAsync(overflow, 0xff, sizeof *overflow, stream);
    }
    for (const Pass& pass : passes_of(arguments)) {
        unpacker.run(pass, pass.op.cuda, {stream, unpacker.pointer<char>(arguments.scratch)});
    }
    if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess) {
        report(arguments, cudaGetErrorString(error));
    }
}
#else
constexpr bool with_cuda = false;
constexpr starpu_cuda_func_t run_on_cuda = nullptr;
#endif

// Hashes whatever changes a task's cost.
std::uint32_t footprint_of(starpu_task* task) {
    const Arguments& arguments = *static_cast<const Arguments*>(task->cl_arg);
    std::uint32_t hash = 0;
    const auto mix = [&](auto value) {
        hash = starpu_hash_crc32c_be(static_cast<std::uint32_t>(value), hash);
    };
    for (const Pass& pass : passes_of(arguments)) {
        hash = starpu_hash_crc32c_string(pass.op.name, hash);
        mix(pass.op.state_bytes);
        mix(pass.finish_count);
    }
    mix(arguments.stage);
    mix(arguments.pieces[0].type);
    mix(arguments.pieces[0].valid != no_buffer);
    if (arguments.stage == Stage::evaluate) {
        const ops::Span hull = arguments.ranges.hull(arguments.outputs);
        mix(size_class(arguments.outputs.size()));
        mix(size_class(hull.size() - arguments.parts[0].rows.size()));
        mix(arguments.ranges.step == 1);
        mix(size_class(std::min(arguments.ranges.width, ops::block_rows)) / 4);
    } else if (arguments.stage >= Stage::segments) {
        mix(size_class(arguments.table.shape.rows));
        mix(size_class(arguments.table.shape.outputs) / 2);
    } else {
        mix(arguments.stage == Stage::merge ? arguments.part_count
                                            : size_class(arguments.whole.rows.size()));
    }
    return hash;
}

} // namespace

ModelledCodelet::ModelledCodelet(const char* name, Footprint footprint, starpu_cpu_func_t on_cpu,
                                 starpu_cuda_func_t on_cuda) {
    model.type = STARPU_HISTORY_BASED;
    model.symbol = name;
    model.footprint = footprint;
    starpu_codelet_init(&codelet);
    codelet.name = name;
    codelet.model = &model;
    codelet.nbuffers = STARPU_VARIABLE_NBUFFERS;
    codelet.cpu_funcs[0] = on_cpu;
    codelet.cuda_funcs[0] = on_cuda;
    codelet.cuda_flags[0] = STARPU_CUDA_ASYNC;
}

starpu_codelet& codelet_for(const Arguments& arguments) {
    static std::array<ModelledCodelet, 5> stages{
        ModelledCodelet("windrow_summarise", footprint_of, run_on_cpu, run_on_cuda),
        ModelledCodelet("windrow_merge", footprint_of, run_on_cpu, run_on_cuda),
        ModelledCodelet("windrow_evaluate", footprint_of, run_on_cpu, run_on_cuda),
        ModelledCodelet("windrow_segments", footprint_of, run_on_cpu, run_on_cuda),
        ModelledCodelet("windrow_fold", footprint_of, run_on_cpu, run_on_cuda)};
    static ModelledCodelet cpu_only("windrow_cpu_only", footprint_of, run_on_cpu);
    const bool anywhere = !with_cuda || has_cuda_kernels(arguments);
    return (anywhere ? stages.at(static_cast<std::size_t>(arguments.stage)) : cpu_only).codelet;
}

std::size_t node_bytes(const Arguments& arguments) {
    std::size_t states = 0;
    for (const Pass& pass : passes_of(arguments)) {
        states += pass.op.state_bytes;
    }
    return states;
}

std::size_t summary_bytes(const Arguments& arguments, ops::Span rows) {
    return node_bytes(arguments) * ops::summary_slots(rows);
}

std::size_t scratch_bytes(const Arguments& arguments) {
    const Unpacker unpacker(arguments, nullptr);
    std::size_t most = 0;
    if (!has_cuda_kernels(arguments)) {
        return most;
    }
    for (const Pass& pass : passes_of(arguments)) {
        if (arguments.stage == Stage::evaluate) {
            most = std::max(most, pass.op.cuda.evaluate_scratch(unpacker.job(pass)));
        } else if (arguments.stage == Stage::summarise) {
            most = std::max(most, pass.op.cuda.summarise_scratch(arguments.whole.rows));
        } else if (arguments.stage != Stage::merge) {
            most = std::max(most, pass.op.cuda.segments_scratch(arguments.table.shape));
        }
    }
    return most;
}

bool names_rows(const Arguments& arguments) {
    return std::ranges::any_of(passes_of(arguments),
                               [](const Pass& pass) { return pass.op.names_rows; });
}

bool has_cuda_kernels(const Arguments& arguments) {
    const auto passes = passes_of(arguments);
    return std::all_of(passes.begin(), passes.end(),
                       [](const Pass& pass) { return pass.op.cuda.evaluate != nullptr; });
}

std::uint32_t size_class(std::int64_t size) {
    return static_cast<std::uint32_t>(std::lround(4 * std::log2(static_cast<double>(size + 1))));
}

} // namespace windrow::codelets
