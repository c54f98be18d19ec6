#include "src/lab/bench/ceilings.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "src/lab/bench/host.hpp"

namespace windrow::lab::bench {
namespace {

Timing measure_on_gpu(const Ceiling& ceiling, const std::byte* host, Rig& rig,
                      const Repeats& repeats) {
    using Kind = Ceiling::Kind;
    Gpu& gpu = *rig.gpu();
    const std::int64_t bytes = ceiling.bytes;
    const auto memory = gpu.allocate(bytes + std::max(ceiling.traffic() - bytes, std::int64_t{8}));
    std::byte* const values = memory.get();
    std::byte* const other = values + bytes;
    const auto send = [&] { gpu.copy(values, host, bytes); };
    if (ceiling.kind == Kind::link_in) {
        return repeats.time(send);
    }
    send();
    if (ceiling.kind == Kind::cub) {
        const std::int64_t rows = bytes / ops::size_of(ceiling.type);
        return repeats.time(
            [&] { gpu.call_cub(ceiling.function, ceiling.type, values, rows, other); });
    }
    if (ceiling.kind == Kind::gpu_copy) {
        const Timing by_call = repeats.time([&] { gpu.copy(other, values, bytes); });
        const Timing by_kernel = repeats.time([&] { gpu.copy_by_kernel(other, values, bytes); });
        return by_call.median < by_kernel.median ? by_call : by_kernel;
    }
    std::byte* const spare = rig.spare(bytes);
    if (ceiling.kind == Kind::link_out) {
        return repeats.time([&] { gpu.copy(spare, values, bytes); });
    }
    return repeats.time([&] { gpu.copy_two_at_once(spare, values, other, host, bytes); });
}

} // namespace

std::string Ceiling::name() const {
    if (kind == Kind::cub) {
        return fmt::format("CUB {} {}", name_among({"sum", "min", "max"}, function), name_of(type));
    }
    return name_among(
        {"host read", "host copy", "link in", "link out", "link both ways", "GPU copy"}, kind);
}

std::int64_t Ceiling::traffic() const {
    const bool twice =
        kind == Kind::host_copy || kind == Kind::link_both_ways || kind == Kind::gpu_copy;
    return twice ? 2 * bytes : bytes;
}

Timing Ceiling::measure(Rig& rig, const Repeats& repeats) const {
    // Every ceiling reads the same random doubles, as whatever type: their speed does not depend
    // on the values.
    const std::int64_t words = bytes / sizeof(double);
    const Array values = rig.inputs_of({{Type::f64, words}}).front();
    if (kind == Kind::host_read) {
        return repeats.time([&] { sum_words(values.as<std::uint64_t>(), words); });
    }
    if (kind == Kind::host_copy) {
        std::byte* const spare = rig.spare(bytes);
        return repeats.time([&] { copy_in_parallel(spare, values.values.get(), bytes); });
    }
    return measure_on_gpu(*this, values.values.get(), rig, repeats);
}

std::vector<Ceiling> ceilings_of(const Case& test) {
    using Kind = Ceiling::Kind;
    const Work& work = test.work;
    const std::int64_t bytes = ops::divide_up(work.data.value_bytes(), 16) * 16;
    const bool reduces = work.shape == Shape::whole;
    const Ceiling host{bytes, reduces ? Kind::host_read : Kind::host_copy};
    const Ceiling link{bytes, reduces ? Kind::link_in : Kind::link_both_ways};
    switch (test.place) {
    case Place::cores:
        return {host};
    case Place::gpu:
        return {link};
    case Place::both:
        return {host, link};
    case Place::resident:
        break;
    }
    if (!reduces) {
        return {{bytes, Kind::gpu_copy}};
    }
    return {{bytes, Kind::cub, work.data.type,
             work.aggregate == Aggregate::min   ? CubFunction::min
             : work.aggregate == Aggregate::max ? CubFunction::max
                                                : CubFunction::sum}};
}

} // namespace windrow::lab::bench
