// The packed argument of every aggregation task: plain bytes that say what each buffer holds.
#pragma once

#include "codelets/ops/job.hpp"

namespace windrow::codelets {

// The last two are the kinds of ops::SegmentJob.
enum class Stage { summarise, merge, evaluate, segments, fold };

// Buffers are named by their position in the task.
constexpr int no_buffer = -1;
constexpr int max_passes = 16;
constexpr int max_results = 32;

// One traversal of the rows by one operator. It may finish into several results.
struct Pass {
    struct Finish {
        int result = 0;
        int offer = 0;
    };

    ops::Operator op;
    ops::Parameters parameters;
    Finish finishes[ops::max_outputs];
    int finish_count = 0;
};

// Values, and optionally their validity bytes. Element 0 is row or output `span.lo`.
struct VectorBuffers {
    int values = no_buffer;
    int valid = no_buffer;
    ops::Span span;
    ops::Type type = ops::Type::f64;
};

// One summary for each pass, back to back.
struct SummaryBuffer {
    int nodes = no_buffer;
    ops::Span rows;
};

// What a task over segments has besides its one piece. A node of a carry has a state for each pass.
struct SegmentBuffers {
    ops::SegmentShape shape;
    int numbers = no_buffer;
    int segments = no_buffer;
    int ranges = no_buffer;
    int carry = no_buffer;
    int folded = no_buffer;
};

// Told when a kernel cannot run. Workers call it, so it must be thread-safe.
class FailureSink {
public:
    virtual void fail(const char* reason) noexcept = 0;

protected:
    ~FailureSink() = default;
};

struct Arguments {
    Stage stage = Stage::evaluate;
    Pass passes[max_passes];
    int pass_count = 0;
    VectorBuffers pieces[ops::max_pieces];
    int piece_count = 0;
    SummaryBuffer parts[ops::max_merged]; // what `merge` joins, or the gap of `evaluate`
    int part_count = 0;
    SummaryBuffer whole; // what `summarise` and `merge` write
    SegmentBuffers table;

    ops::RowRanges ranges;
    ops::Span outputs;
    double min_count = 1;
    VectorBuffers results[max_results];
    int overflow = no_buffer; // one word: the first output that overflowed, or ops::no_overflow

    int scratch = no_buffer;
    FailureSink* failures = nullptr;
};

static_assert(std::is_trivially_copyable_v<Arguments>);

} // namespace windrow::codelets
