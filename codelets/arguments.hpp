// The packed argument of every aggregation task: plain bytes that say what each buffer holds.
#pragma once

#include <span>

#include "codelets/formula/program.hpp"

namespace windrow::codelets {

// `withdraw` makes results missing if their FailureSink is spoilt. The last two are the kinds of
// ops::SegmentJob.
enum class Stage { summarise, merge, evaluate, withdraw, segments, fold };

// Buffers are named by their position in the task.
constexpr int no_buffer = -1;
constexpr int max_passes = 16;
constexpr int max_operands = 8;
constexpr int max_spans = 2;

// One traversal of the rows by one operator. It may finish into several results.
struct Pass {
    ops::Operator op;
    ops::Parameters parameters;
    int partner = 0;  // an operand; 0 for none
    int time = 0;     // likewise
    int fusable = -1; // its ops::OperatorId, if it can total an expression that is not stored
};

// Where a result comes from.
struct Finish {
    int pass = 0;
    int offer = 0;
};

// A column that operators read: one of the task's inputs, or an expression over them.
struct Operand {
    int input = 0;
    ops::Span code;
    ops::Domain domain = ops::Domain::real;

    bool is_computed() const { return !code.empty(); }
};

// Values, and optionally their validity bytes. Element 0 is row or output `span.lo`.
struct VectorBuffers {
    int values = no_buffer;
    int valid = no_buffer;
    ops::Span span;
    ops::Type type = ops::Type::f64;
};

struct Input {
    VectorBuffers pieces[ops::max_pieces];
    int count = 0;
};

// What a task reports: the first output that overflowed, and an expression's first fault.
struct Faults {
    std::uint64_t overflow = ops::no_overflow;
    std::uint64_t fault = ops::no_fault;
};

// One summary for each pass, back to back.
struct SummaryBuffer {
    int nodes = no_buffer;
    ops::Span rows;
};

// What a task over segments has besides one piece of each input. A node of a carry has a state for
// each pass.
struct SegmentBuffers {
    ops::SegmentShape shape;
    int numbers = no_buffer;
    int current = no_buffer;
    int segments = no_buffer;
    int ranges = no_buffer;
    int carry = no_buffer;
    int folded = no_buffer;
};

// Told when a kernel cannot run. Workers call it, so it must be thread-safe.
class FailureSink {
public:
    virtual void fail(const char* reason) noexcept = 0;
    // Whether results may have been computed from rows or summaries that are wrong.
    virtual bool spoilt() const noexcept { return false; }
    // Whether nobody wants the results any more.
    virtual bool cancelled() const noexcept { return false; }

protected:
    ~FailureSink() = default;
};

struct Arguments {
    Stage stage = Stage::evaluate;
    Pass passes[max_passes];
    int pass_count = 0;
    ops::Program program;
    Operand operands[max_operands]; // the first is what is aggregated
    int operand_count = 0;
    Input inputs[ops::max_inputs];
    int input_count = 0;
    ops::Span spans[max_spans];           // the rows of the inputs that it needs
    SummaryBuffer parts[ops::max_merged]; // what `merge` joins, or the gap of `evaluate`
    int part_count = 0;
    SummaryBuffer whole; // what `summarise` and `merge` write
    SegmentBuffers table;

    ops::RowRanges ranges;
    int listed = no_buffer; // for a task that only a GPU can run; see ops::Job
    ops::Span outputs;
    // Of a panel, whose matrices have a series in each line: the lines of the inputs that it reads.
    // Its results begin with the first of those. An input that is a vector serves every series.
    ops::Span series;
    bool unconditional = false; // has `withdraw` ask nobody
    double min_count = 1;
    Finish finishes[ops::max_outputs];
    VectorBuffers results[ops::max_outputs];
    int result_count = 0;
    int faults = no_buffer;

    int scratch = no_buffer;
    FailureSink* failures = nullptr;
    // A task that computes a whole query has this many Arguments, back to back: one for each plan.
    int plan_count = 0;
};

static_assert(std::is_trivially_copyable_v<Arguments>);

inline std::span<const Pass> passes_of(const Arguments& arguments) {
    return {arguments.passes, static_cast<std::size_t>(arguments.pass_count)};
}

inline std::span<const Arguments> plans_of(const Arguments& first) {
    return {&first, static_cast<std::size_t>(ops::greater(first.plan_count, 1))};
}

} // namespace windrow::codelets
