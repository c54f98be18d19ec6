// Chooses the GPU's method for a job, and cuts its rows into slabs.
#include "codelets/ranks/on_cuda.hpp"

#include "codelets/ranks/radix_select.cuh"
#include "codelets/ranks/wavelet_tiles.cuh"

namespace windrow::ops::ranks {
namespace {

// Selection reads a row again for each window that holds it, and no window costs less than this.
constexpr std::int64_t least_selected_rows = 1024;
constexpr std::int64_t most_selections = 4;
// A longer slab needs fewer launches and sorts fewer rows twice, but fits the cache less well.
constexpr std::int64_t least_slab_rows = (1 << 23) - 1;
constexpr std::int64_t windows_per_slab = 4;

// What can be known of a job without reading device memory.
struct Extent {
    std::int64_t rows;
    std::int64_t outputs;
    std::int64_t longest; // no window has more rows

    explicit Extent(const SegmentShape& shape)
        : rows(shape.rows), outputs(shape.outputs), longest(shape.longest) {}
    explicit Extent(const Job& job)
        : rows(job.ranges.hull(job.outputs).size()), outputs(job.outputs.size()),
          longest(lesser(job.ranges.width, rows)) {}

    bool selects() const {
        return outputs <= most_selections * rows / greater(longest, least_selected_rows) ||
               outputs <= most_selections || longest >= most_ranked;
    }

    std::int64_t slab_rows() const {
        const std::int64_t wanted = greater(least_slab_rows, windows_per_slab * longest);
        return lesser(rows, lesser(wanted, most_ranked));
    }

    std::size_t scratch() const {
        return selects() ? select_scratch(outputs * max_outputs, longest)
                         : WaveletLayout(slab_rows()).end;
    }
};

template <Asked asked>
void rank_slab(const Task& task, Span slab, Span outputs, Span starts, Device device) {
    const Wavelet matrix = build_wavelet(
        task.source, slab, asked == Asked::distinct ? Indexed::repeats : Indexed::places, device);
    gpu::launch(query_wavelet<asked>, divide_up(outputs.size(), threads), threads, 0, device, task,
                matrix, outputs, starts);
}

template <Domain domain> void evaluate(const Job& job, Device device) {
    Task task{{job.rows, {domain, job.parameters.bias}}, {}, {job.ranges, job.outputs.lo}};
    static_cast<Work&>(task.job) = job;
    const Extent extent(job);
    if (extent.selects()) {
        radix_select(task, extent.outputs, extent.longest, device);
        return;
    }
    if (const std::int64_t each = outputs_in_tile(job.ranges); each > 0) {
        return gpu::launch(rank_tiles, divide_up(extent.outputs, each), tile_threads,
                           sizeof(TileMemory), device, task, extent.outputs, each);
    }
    const std::int64_t stride = extent.slab_rows() == extent.rows
                                    ? extent.outputs
                                    : (extent.slab_rows() - extent.longest) / job.ranges.step + 1;
    for (std::int64_t i = 0; i < extent.outputs; i += stride) {
        const Span outputs{i, lesser(extent.outputs, i + stride)};
        const Span slab =
            job.ranges.hull({job.outputs.lo + outputs.lo, job.outputs.lo + outputs.hi});
        rank_slab<Asked::order>(task, slab, outputs, {0, endless}, device);
    }
}

// The host cannot see which outputs a slab serves, so each looks at all of them.
template <Asked asked, Domain domain> void segments(const SegmentJob& job, Device device) {
    const Task task{{rows_of(job), {domain, job.parameters.bias}}, job, {}};
    const Extent extent(job.shape);
    if (asked == Asked::order && extent.selects()) {
        radix_select(task, extent.outputs, extent.longest, device);
        return;
    }
    for (Span starts; starts.hi != endless; starts.lo = starts.hi) {
        const Span slab{starts.lo, lesser(extent.rows, starts.lo + extent.slab_rows())};
        starts.hi = slab.hi == extent.rows ? endless : slab.hi - extent.longest + 1;
        rank_slab<asked>(task, slab, {0, extent.outputs}, starts, device);
    }
}

template <Asked asked> auto segments_in(Domain domain) {
    return domain == Domain::real ? segments<asked, Domain::real>
                                  : segments<asked, Domain::integer>;
}

} // namespace

DeviceKernels cuda_kernels(Domain domain) {
    const bool real = domain == Domain::real;
    DeviceKernels kernels;
    kernels.evaluate = real ? evaluate<Domain::real> : evaluate<Domain::integer>;
    kernels.segments = segments_in<Asked::order>(domain);
    kernels.evaluate_scratch = [](const Job& job) {
        const Extent extent(job);
        return !extent.selects() && outputs_in_tile(job.ranges) > 0 ? 0 : extent.scratch();
    };
    kernels.segments_scratch = [](const SegmentShape& shape) { return Extent(shape).scratch(); };
    return kernels;
}

DeviceKernels cuda_kernels(Variety kind, Domain domain) {
    DeviceKernels kernels;
    kernels.segments = kind == Variety::mad ? segments_in<Asked::mad>(domain)
                                            : segments_in<Asked::distinct>(domain);
    kernels.segments_scratch = [](const SegmentShape& shape) {
        return WaveletLayout(Extent(shape).slab_rows()).end;
    };
    return kernels;
}

} // namespace windrow::ops::ranks
