#include "src/exec/stages/carries.hpp"

#include "src/runtime/trace.hpp"

#include <cstring>

#include "codelets/codelet.hpp"
#include "codelets/ops/segments.hpp"

namespace windrow::engine {
namespace {

// `mode` says whether the summary is read or written.
void copy_states(const codelets::Arguments& arguments, Span rows, const runtime::Handle& summary,
                 starpu_data_access_mode mode, std::byte* carry) {
    if (const runtime::Waiting waiting(summary, mode);
        starpu_data_acquire(summary.get(), mode) != 0) {
        throw Failure(Cause::system, "StarPU could not bring some totals to the host");
    }
    auto* slots =
        static_cast<std::byte*>(starpu_data_handle_to_pointer(summary.get(), STARPU_MAIN_RAM));
    if (mode == STARPU_W) {
        std::memset(slots, 0, codelets::summary_bytes(arguments, rows));
    }
    for (const codelets::Pass& pass : passes_of(arguments)) {
        const std::size_t size = pass.op.state_bytes;
        ops::for_each_node(rows, [&](ops::NodeId node) {
            std::byte* const slot = slots + ops::slot_of(rows, node) * size;
            std::byte* const place =
                carry + ops::carry_place(rows, node) * codelets::node_bytes(arguments);
            mode == STARPU_W ? std::memcpy(slot, place, size) : std::memcpy(place, slot, size);
        });
        slots += size * ops::summary_slots(rows);
        carry += size;
    }
    starpu_data_release(summary.get());
}

} // namespace

runtime::Handle summary_of_carry(const codelets::Arguments& arguments, Span rows,
                                 const runtime::Bytes& carry) {
    runtime::Handle summary = summary_vector(arguments, rows);
    copy_states(arguments, rows, summary, STARPU_W, carry.get());
    return summary;
}

runtime::Bytes carry_of_summary(const codelets::Arguments& arguments, Span rows,
                                const runtime::Handle& summary) {
    runtime::Bytes carry =
        runtime::allocate(ops::carry_size(rows) * codelets::node_bytes(arguments));
    copy_states(arguments, rows, summary, STARPU_R, carry.get());
    return carry;
}

} // namespace windrow::engine
