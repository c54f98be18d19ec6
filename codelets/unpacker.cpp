#include "codelets/unpacker.hpp"

#include <algorithm>

#include "codelets/codelet.hpp"
#include "codelets/ops/summary.hpp"

namespace windrow::codelets {

char* Unpacker::address(int buffer) const {
    if (buffers_ == nullptr || buffer == no_buffer) {
        return nullptr;
    }
    // NOLINTNEXTLINE(performance-no-int-to-ptr): StarPU keeps pointers as integers
    return reinterpret_cast<char*>(STARPU_VECTOR_GET_PTR(buffers_[buffer]));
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
    return {pointer<char>(piece.values), pointer<std::uint8_t>(piece.valid), piece.span,
            piece.type};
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

std::size_t Unpacker::range_bytes() const {
    const bool searches = arguments_.search.times != no_buffer;
    return searches ? aligned(sizeof(ops::ListedRange) * arguments_.outputs.size()) : 0;
}

void Unpacker::search_ranges(char* memory,
                             const std::function<void(const ops::TimeSearch&)>& search) {
    if (range_bytes() > 0) {
        search_ = {pointer<std::int64_t>(arguments_.search.times), arguments_.outputs.size(),
                   arguments_.search.reach, reinterpret_cast<ops::ListedRange*>(memory),
                   &pointer<Faults>(arguments_.faults)->disorder};
        search(search_);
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
    job.is_listed = range_bytes() > 0;
    job.listed = search_.ranges;
    job.disorder = search_.disorder;
    return job;
}

ops::SegmentJob Unpacker::segment_job(const Pass& pass) const {
    const SegmentBuffers& table = arguments_.table;
    return {work(pass),
            table.shape,
            rows(0).pieces[0],
            partner(pass).pieces[0],
            pointer<std::int64_t>(table.numbers),
            pointer<std::int64_t>(table.current),
            pointer<ops::Segment>(table.segments),
            pointer<ops::Span>(table.ranges),
            pointer<char>(table.carry, states_before(pass)),
            pointer<char>(table.folded, states_before(pass)),
            static_cast<std::int64_t>(node_bytes(arguments_))};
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

} // namespace windrow::codelets
