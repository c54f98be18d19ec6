#include "src/exec/task.hpp"

#include <bit>
#include <set>

#include "codelets/codelet.hpp"
#include "src/plan/expression/compiler.hpp"

namespace windrow::engine {

int Task::add(const runtime::Handle& handle, starpu_data_access_mode mode) {
    if (!handle) {
        return codelets::no_buffer;
    }
    buffers.reserve(STARPU_NMAXBUFS);
    buffers.emplace_back(handle, mode);
    return static_cast<int>(buffers.size()) - 1;
}

std::size_t Task::bytes() const {
    std::set<starpu_data_handle_t> seen;
    std::size_t total = 0;
    for (const auto& [handle, mode] : buffers) {
        total += seen.insert(handle.get()).second ? starpu_data_get_size(handle.get()) : 0;
    }
    return total;
}

void Task::read(std::size_t input, const std::vector<Slice>& pieces) {
    if (pieces.size() > ops::max_pieces) {
        throw std::logic_error("a task reads too many pieces");
    }
    codelets::Input& column = arguments.inputs[input];
    for (const Slice& piece : pieces) {
        column.pieces[column.count++] = {add(piece.values, STARPU_R), add(piece.valid, STARPU_R),
                                         piece.span, piece.type};
    }
}

void Task::write(const ops::RowRanges& ranges, Span outputs, const std::vector<Slice>& results) {
    arguments.ranges = ranges;
    arguments.outputs = outputs;
    for (std::size_t i = 0; i < results.size(); ++i) {
        const Slice& result = results[i];
        // A task that continues a handle must keep what earlier tasks wrote there.
        const auto mode = outputs.lo == result.span.lo ? STARPU_W : STARPU_RW;
        arguments.results[i] = {add(result.values, mode), add(result.valid, mode), result.span,
                                result.type};
    }
}

runtime::Handle summary_vector(const codelets::Arguments& arguments, Span rows) {
    return runtime::temporary_vector(
        static_cast<std::int64_t>(codelets::summary_bytes(arguments, rows)), 1);
}

void Scratch::attach(Task& task) {
    const std::size_t needed = codelets::scratch_bytes(task.arguments);
    if (needed > bytes_) {
        // A vector counts its elements in 32 bits. With few sizes, StarPU can reuse their memory.
        const std::size_t element = std::max<std::size_t>(std::bit_floor(needed) / 4, 256);
        const std::size_t count = (needed + element - 1) / element;
        bytes_ = count * element;
        handle_ = runtime::temporary_vector(static_cast<std::int64_t>(count), element);
    }
    task.arguments.scratch = task.add(needed > 0 ? handle_ : nullptr, STARPU_SCRATCH);
}

std::optional<Failure> failure_in(const codelets::Faults& faults, const ops::RowRanges& ranges,
                                  const std::string& name, std::int64_t series_outputs) {
    // Series that share a job count their rows and outputs on from each other's.
    const auto own = [&](std::uint64_t place, std::int64_t count) {
        return static_cast<std::int64_t>(series_outputs > 0 ? place % count : place);
    };
    const char* const whose = series_outputs > 0 ? " of a series" : "";
    if (faults.fault != ops::no_fault) {
        return fault_failure(
            faults.fault, name,
            fmt::format("row {}{}", own(faults.fault >> ops::flaw_bits, ranges.rows), whose));
    }
    if (faults.overflow != ops::no_overflow) {
        return overflow_failure(name, ranges.at(own(faults.overflow, series_outputs)), whose);
    }
    return std::nullopt;
}

Failure overflow_failure(const std::string& column, Span rows, const std::string& whose) {
    return {
        Cause::overflow,
        "integer overflow: the sum of '{}' over rows {} to {} (from 0){} does not fit in 64 bits",
        column,
        rows.lo,
        rows.hi - 1,
        whose};
}

Failure kernel_failure(const char* reason) {
    return {Cause::system, "a task could not run: {}", reason};
}

} // namespace windrow::engine
