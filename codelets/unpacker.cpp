#include "codelets/unpacker.hpp"

#include <algorithm>
#include <vector>

#include "codelets/codelet.hpp"
#include "codelets/ops/summary.hpp"

namespace windrow::codelets {
namespace {

// Puts `times` copies of the `count` elements that `element(i)` gives at `memory`, and moves that
// on.
template <class Element>
auto repeated(char*& memory, std::int64_t count, std::int64_t times, const Unpacker::Copy& copy,
              const Element& element) {
    std::vector<decltype(element(0))> first(count);
    for (std::int64_t i = 0; i < count; ++i) {
        first[i] = element(i);
    }
    auto* const all = reinterpret_cast<decltype(first.data())>(memory);
    const std::size_t bytes = count * sizeof *all;
    copy(all, first.data(), bytes);
    for (std::int64_t done = 1; done < times; done *= 2) {
        copy(all + done * count, all, std::min(done, times - done) * bytes);
    }
    memory += aligned(times * bytes);
    return all;
}

} // namespace

// Null unless the buffer is one.
const starpu_matrix_interface* Unpacker::matrix(int buffer) const {
    const bool is_matrix = !arguments_.series.empty() &&
                           *static_cast<const starpu_data_interface_id*>(buffers_[buffer]) ==
                               STARPU_MATRIX_INTERFACE_ID;
    return is_matrix ? static_cast<const starpu_matrix_interface*>(buffers_[buffer]) : nullptr;
}

char* Unpacker::address(int buffer, std::int64_t line) const {
    if (buffers_ == nullptr || buffer == no_buffer) {
        return nullptr;
    }
    const starpu_matrix_interface* const lines = matrix(buffer);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): StarPU keeps pointers as integers
    return reinterpret_cast<char*>(lines != nullptr
                                       ? lines->ptr + line * lines->ld * lines->elemsize
                                       : STARPU_VECTOR_GET_PTR(buffers_[buffer]));
}

bool Unpacker::is_dense() const {
    const auto is_full = [&](int buffer) {
        return buffer == no_buffer ||
               (matrix(buffer) != nullptr && matrix(buffer)->ld == matrix(buffer)->nx);
    };
    const auto are_full = [&](const VectorBuffers& column) {
        return is_full(column.values) && is_full(column.valid);
    };
    return std::all_of(arguments_.results, arguments_.results + arguments_.result_count,
                       are_full) &&
           std::all_of(
               arguments_.inputs, arguments_.inputs + arguments_.input_count,
               [&](const Input& input) { return input.count == 1 && are_full(input.pieces[0]); });
}

// The bytes of a state of every pass before this one.
std::int64_t Unpacker::states_before(const Pass& pass) const {
    std::size_t states = 0;
    for (const Pass* earlier = arguments_.passes; earlier != &pass; ++earlier) {
        states += earlier->op.state_bytes;
    }
    return static_cast<std::int64_t>(states);
}

ops::Summary Unpacker::summary(const SummaryBuffer& buffer, const Pass& pass) const {
    const std::int64_t offset = states_before(pass) * ops::summary_slots(buffer.rows);
    return {pointer<char>(buffer.nodes, offset), buffer.rows};
}

ops::Piece Unpacker::piece(const VectorBuffers& piece) const {
    const std::int64_t line = arguments_.series.lo + series_;
    return {address(piece.values, line),
            reinterpret_cast<std::uint8_t*>(address(piece.valid, line)), piece.span, piece.type};
}

std::size_t Unpacker::bytes_before(int operand, int span) const {
    std::size_t bytes = 0;
    for (int i = 0; i < operand * max_spans + span; ++i) {
        if (const Operand& earlier = arguments_.operands[i / max_spans]; earlier.is_computed()) {
            const std::size_t row =
                sizeof(std::uint64_t) + (earlier.domain == ops::Domain::integer ? 1 : 0);
            bytes += aligned(row * arguments_.spans[i % max_spans].size());
        }
    }
    return bytes;
}

std::size_t Unpacker::operand_bytes() const { return bytes_before(arguments_.operand_count, 0); }

ops::Computed Unpacker::computed(int operand, int span) const {
    if (operands_ == nullptr) {
        return {};
    }
    auto* const values = reinterpret_cast<std::uint64_t*>(operands_ + bytes_before(operand, span));
    auto* const valid = reinterpret_cast<std::uint8_t*>(values + arguments_.spans[span].size());
    return {values, arguments_.operands[operand].domain == ops::Domain::integer ? valid : nullptr};
}

ops::Formula Unpacker::formula(const Operand& operand, ops::Span rows) const {
    ops::Formula formula{arguments_.program,
                         operand.code,
                         operand.domain,
                         {},
                         arguments_.input_count,
                         rows,
                         pointer<std::uint64_t>(arguments_.faults, 1)};
    for (int i = 0; i < formula.input_count; ++i) {
        const Input& input = arguments_.inputs[i];
        formula.inputs[i] =
            piece(*std::find_if(input.pieces, input.pieces + input.count - 1,
                                [&](const auto& piece) { return piece.span.holds(rows.lo); }));
        formula.rows.hi = std::min(formula.rows.hi, formula.inputs[i].rows.hi);
    }
    return formula;
}

void Unpacker::compute_operands(
    char* memory, const std::function<void(const ops::Formula&, ops::Computed)>& compute) {
    operands_ = memory;
    for (int i = 0; i < arguments_.operand_count * max_spans; ++i) {
        const Operand& operand = arguments_.operands[i / max_spans];
        const ops::Span all = arguments_.spans[i % max_spans];
        for (ops::Span rest = all; operand.is_computed() && !rest.empty();) {
            const ops::Formula part = formula(operand, rest);
            const ops::Computed to = computed(i / max_spans, i % max_spans);
            const std::int64_t done = rest.lo - all.lo;
            compute(part, {to.values + done, to.valid != nullptr ? to.valid + done : nullptr});
            rest.lo = part.rows.hi;
        }
    }
}

bool Unpacker::lists_windows() const {
    return arguments_.stage == Stage::segments && !arguments_.series.empty();
}

std::size_t Unpacker::window_bytes() const {
    if (!lists_windows()) {
        return 0;
    }
    const ops::SegmentShape& shape = arguments_.table.shape;
    return aligned(shape.segments * sizeof(ops::Segment)) +
           (names_rows(arguments_) ? aligned(shape.rows * sizeof(std::int64_t)) : 0);
}

void Unpacker::list_windows(char* memory, const Copy& copy) {
    if (!lists_windows()) {
        return;
    }
    const ops::RowRanges& ranges = arguments_.ranges;
    const std::int64_t series = arguments_.table.shape.segments;
    const std::int64_t outputs = arguments_.table.shape.outputs / series;
    windows_.segments = repeated(memory, series, 1, copy, [&](std::int64_t s) {
        return ops::Segment{{0, ranges.rows}, {}, s * ranges.rows, 0, s * outputs};
    });
    if (names_rows(arguments_)) {
        windows_.numbers =
            repeated(memory, ranges.rows, series, copy, [](std::int64_t row) { return row; });
    }
}

ops::Rows Unpacker::rows(int operand) const {
    ops::Rows rows;
    const Operand& source = arguments_.operands[operand];
    if (!source.is_computed()) {
        const Input& input = arguments_.inputs[source.input];
        for (; rows.count < input.count; ++rows.count) {
            rows.pieces[rows.count] = piece(input.pieces[rows.count]);
        }
    }
    for (int span = 0; source.is_computed() && span < max_spans; ++span) {
        if (!arguments_.spans[span].empty()) {
            const auto [values, valid] = computed(operand, span);
            rows.pieces[rows.count++] = {values, valid, arguments_.spans[span],
                                         ops::type_of(source.domain)};
        }
    }
    return rows;
}

ops::ResultRows Unpacker::result(int index) const {
    const VectorBuffers& result = arguments_.results[index];
    const std::int64_t skipped = arguments_.outputs.lo - result.span.lo;
    return {pointer<std::uint64_t>(result.values, skipped),
            pointer<std::uint8_t>(result.valid, skipped), arguments_.outputs.size(), result.type};
}

ops::Work Unpacker::work(const Pass& pass) const {
    ops::Work work;
    work.parameters = pass.parameters;
    if (arguments_.stage == Stage::summarise || arguments_.stage == Stage::fold) {
        return work;
    }
    work.min_count = arguments_.min_count;
    work.first_overflow = pointer<std::uint64_t>(arguments_.faults);
    for (int i = 0; i < arguments_.result_count; ++i) {
        if (const Finish& finish = arguments_.finishes[i];
            &arguments_.passes[finish.pass] == &pass) {
            const ops::ResultRows rows = result(i);
            work.out[work.out_count++] = {rows.values, rows.valid, finish.offer};
        }
    }
    return work;
}

ops::Job Unpacker::job(const Pass& pass) const {
    ops::Job job{work(pass),        rows(0),
                 partner(pass),     summary(arguments_.parts[0], pass),
                 arguments_.ranges, arguments_.outputs};
    job.is_listed = arguments_.listed != no_buffer;
    job.listed = pointer<ops::ListedRange>(arguments_.listed);
    return job;
}

ops::SegmentJob Unpacker::segment_job(const Pass& pass) const {
    const SegmentBuffers& table = arguments_.table;
    const Windows windows = lists_windows() ? windows_
                                            : Windows{pointer<ops::Segment>(table.segments),
                                                      pointer<std::int64_t>(table.numbers)};
    return {work(pass),
            table.shape,
            rows(0).pieces[0],
            partner(pass).pieces[0],
            pass.time > 0 ? rows(pass.time).pieces[0] : ops::Piece{},
            windows.numbers,
            pointer<std::int64_t>(table.current),
            windows.segments,
            pointer<ops::Span>(table.ranges),
            pointer<char>(table.carry, states_before(pass)),
            pointer<char>(table.folded, states_before(pass)),
            static_cast<std::int64_t>(node_bytes(arguments_)),
            arguments_.ranges};
}

ops::Merge Unpacker::merge(const Pass& pass) const {
    ops::Merge merge;
    merge.parameters = pass.parameters;
    merge.count = arguments_.part_count;
    for (int i = 0; i < merge.count; ++i) {
        merge.parts[i] = summary(arguments_.parts[i], pass);
    }
    merge.whole = summary(arguments_.whole, pass);
    return merge;
}

Arguments as_segments(const Arguments& panel, std::int64_t count) {
    Arguments all = panel;
    all.stage = Stage::segments;
    all.spans[0] = {0, count * panel.ranges.rows};
    all.outputs = {0, count * panel.outputs.size()};
    all.table.shape = {all.spans[0].hi, count, 0, all.outputs.hi,
                       std::min(panel.ranges.width, panel.ranges.rows)};
    for (int i = 0; i < all.input_count; ++i) {
        all.inputs[i].pieces[0].span = all.spans[0];
    }
    return all;
}

} // namespace windrow::codelets
