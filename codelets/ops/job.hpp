// What a kernel is given, as raw pointers, and the table of kernels behind one operator.
#pragma once

#include <type_traits>

#include "ranges.hpp"

namespace windrow::ops {

// Consecutive rows in memory. `valid` is null, or has one byte per row: zero for missing.
struct Piece {
    const void* values = nullptr;
    const std::uint8_t* valid = nullptr;
    Span rows;
    Type type = Type::f64;
};

constexpr int max_pieces = 8;

// The part of a series that a task can see. Any other row reads as missing.
struct Rows {
    Piece pieces[max_pieces];
    int count = 0;

    // The piece that has all of `span`, or null.
    WINDROW_INLINE const Piece* holding(Span span) const {
        for (int i = 0; i < count; ++i) {
            if (pieces[i].rows.holds(span)) {
                return &pieces[i];
            }
        }
        return nullptr;
    }
};

// A value as the 64 bits that an operator of `domain` works on.
template <Domain domain, class T> WINDROW_INLINE std::uint64_t widen(T value) {
    if constexpr (domain == Domain::real || std::is_floating_point_v<T>) {
        return bit_cast<std::uint64_t>(static_cast<double>(value));
    } else {
        return static_cast<std::uint64_t>(value);
    }
}

// True when widening leaves the bits of `type` as they are.
WINDROW_INLINE constexpr bool is_native(Type type, Domain domain) {
    return domain == Domain::real ? type == Type::f64 : size_of(type) == 8;
}

// The run-time settings of an operator. Every operator struct derives from this.
struct Parameters {
    std::uint64_t bias = 0;                 // `sign_bit` for unsigned input: xor gives signed order
    double ddof = 1;                        // variances divide by n - ddof
    double rate = 0;                        // half-lives in a row or a tick; or ticks in a second
    double alpha = 0;                       // the weight of the latest value in a recursive mean
    double weights[run_length + 1] = {};    // that follow from those, for values that lie close
    std::int32_t mode = 0;                  // see Offer
    alignas(8) unsigned char user[64] = {}; // a user's operator object
};

template <class Op> WINDROW_INLINE Op configured(const Parameters& parameters) {
    Op op{};
    static_cast<Parameters&>(op) = parameters;
    return op;
}

enum class Yields : std::int32_t { real, index, input };

WINDROW_INLINE constexpr bool yields_real(Yields yields, Domain domain) {
    return yields == Yields::real || (yields == Yields::input && domain == Domain::real);
}

// What follows an aggregate's name and a colon. For `seconds` that is nothing: it gets the time.
enum class Takes : std::int32_t { nothing, column, half_life, span, column_and_half_life, seconds };

constexpr int max_numbers = 4;

// What a query says to a user's operator.
struct Call {
    double numbers[max_numbers] = {}; // as written, with a duration in seconds
    double ticks_per_second = 0;      // of the time; 0 without one
};

// What a user's operator takes besides its values.
struct Signature {
    bool paired = false;
    bool timed = false;
    int numbers = 0;
    // Null, or sets the operator up for a call. Returns null, or why it refuses.
    const char* (*configure)(Parameters&, const Call&) = nullptr;
};

// One aggregate that an operator can finish into. Offers of equal `mode` share a state.
struct Offer {
    const char* name = nullptr;
    Yields yields = Yields::real;
    std::int32_t mode = 0;
    Takes takes = Takes::nothing;
};

// The offer that every operator has: how many values the window holds.
constexpr int count_offer = -1;

// Order statistics: an offer up to this is a quantile, in billionths.
constexpr std::int32_t whole_quantile = 1'000'000'000;
constexpr std::int32_t rank_offer = whole_quantile + 1;

// Where one aggregate's results go. Element 0 belongs to the job's first output.
struct Output {
    std::uint64_t* values = nullptr;
    std::uint8_t* valid = nullptr; // optional
    std::int32_t offer = 0;
};

constexpr int max_outputs = 32;
constexpr std::uint64_t no_overflow = ~std::uint64_t{0};

// The tree nodes that stand for a span of whole blocks; summary.hpp has the layout.
struct Summary {
    void* nodes = nullptr;
    Span rows;
};

// What any kind of job computes, and where that goes.
struct Work {
    Parameters parameters;
    double min_count = 1;
    Output out[max_outputs];
    int out_count = 0;
    std::uint64_t* first_overflow = nullptr; // lowered to the first output that overflows
};

// A range of rows that was searched for, in a series that fits one vector handle.
struct alignas(8) ListedRange {
    std::uint32_t lo;
    std::uint32_t hi;
};

// One operator over some outputs of one series.
//
//     ranges.hull(outputs):  |-- windows start here --|====== gap ======|-- and end here --|
//
// Every window holds the whole gap, so its summary can stand in for its rows.
struct Job : Work {
    Rows rows;
    Rows partner; // the same rows of a second column, for an operator that is paired
    Summary gap;
    RowRanges ranges;
    Span outputs;
    // For `summarise` on CUDA: the nodes of the block level are already at the start of the
    // scratch.
    bool blocks_totalled = false;
    // For `evaluate` on CUDA: each output's range is `listed`, within the hull of `ranges`. Neither
    // end may step back.
    bool is_listed = false;
    const ListedRange* listed = nullptr;
};

// The part of one series that a SegmentJob holds; segments.hpp has a picture.
struct Segment {
    Span rows;               // positions in the series
    Span hole;               // whole runs among those; {0, 0} for none
    std::int64_t first = 0;  // where its rows begin among the job's
    std::int64_t carry = 0;  // where the nodes of its hole begin
    std::int64_t output = 0; // its first output, or when folding its first node
    std::int64_t holes_before = 0;
    std::int64_t window = 0; // which of the series' windows its first output is, by a rule
};

struct SegmentShape {
    std::int64_t rows = 0;
    std::int64_t segments = 0;
    std::int64_t holes = 0;
    std::int64_t outputs = 0;
    std::int64_t longest = 0; // range
};

// One operator over listed ranges of several series. With `folded`, each segment has one range
// instead, its next hole, and the job writes the carry of that.
struct SegmentJob : Work {
    SegmentShape shape;
    Piece rows;
    Piece partner;
    Piece times;                           // for an operator that follows them
    const std::int64_t* numbers = nullptr; // each row's place in the input, if the operator asks
    // The position of each rolling window's current row, if a rank is asked for. Else null.
    const std::int64_t* current = nullptr;
    const Segment* segments = nullptr;
    const Span* ranges = nullptr; // positions in the series
    const char* carry = nullptr;
    char* folded = nullptr;
    std::int64_t carry_stride = 0; // bytes from one node to the next
    RowRanges rule;                // stands in for `ranges` and `current`, if there are no ranges

    WINDROW_INLINE RowRanges rule_in(const Segment& segment) const {
        return {rule.first, rule.step, rule.width, segment.rows.hi, rule.rolling};
    }
    WINDROW_INLINE Span range(const Segment& segment, std::int64_t output) const {
        return ranges != nullptr ? ranges[output]
                                 : rule_in(segment).at(segment.window + output - segment.output);
    }
};

// `word` may be null.
WINDROW_INLINE void lower(std::uint64_t* word, std::uint64_t value) {
#ifdef __CUDA_ARCH__
    if (word != nullptr) {
        atomicMin(reinterpret_cast<unsigned long long*>(word), value);
    }
#else
    if (word != nullptr && value < *word) {
        *word = value;
    }
#endif
}

WINDROW_INLINE void note_overflow(const Work& job, std::int64_t output) {
    lower(job.first_overflow, static_cast<std::uint64_t>(output));
}

// The part of `job` that computes only `outputs`.
inline Job narrowed(Job job, Span outputs) {
    const std::int64_t skipped = outputs.lo - job.outputs.lo;
    for (int o = 0; o < job.out_count; ++o) {
        Output& out = job.out[o];
        out.values += out.values != nullptr ? skipped : 0;
        out.valid += out.valid != nullptr ? skipped : 0;
    }
    job.outputs = outputs;
    return job;
}

// The leading outputs of `job` whose windows advance by one row and are not cut at the series' end.
// They take the run-at-a-time path; the others are evaluated one range at a time.
inline Span sliding_outputs(const Job& job) {
    const RowRanges& ranges = job.ranges;
    const std::int64_t end = ranges.step == 1 && !job.is_listed ? ranges.ending_by(ranges.rows) : 0;
    return {job.outputs.lo, greater(job.outputs.lo, lesser(job.outputs.hi, end))};
}

constexpr int max_merged = 16;

// Joins the summaries of adjacent spans, given in order.
struct Merge {
    Parameters parameters;
    Summary parts[max_merged];
    int count = 0;
    Summary whole;
};

// A CUDA kernel's stream and scratch memory. CPU kernels ignore it.
struct Device {
    void* stream = nullptr;
    void* scratch = nullptr;
};

// An operator may have only `segments`.
struct Kernels {
    void (*evaluate)(const Job&, Device) = nullptr;
    // Reads only the job's parameters and rows.
    void (*summarise)(const Job&, Summary, Device) = nullptr;
    void (*merge)(const Merge&, Device) = nullptr;
    void (*segments)(const SegmentJob&, Device) = nullptr;
};

// The CUDA kernels of an operator, and the bytes of scratch that they need.
struct DeviceKernels : Kernels {
    std::size_t (*evaluate_scratch)(const Job&) = nullptr;
    std::size_t (*summarise_scratch)(Span rows) = nullptr;
    std::size_t (*segments_scratch)(const SegmentShape&) = nullptr;
};

// An operator with its type erased. All kernels of one operator give the same bits.
struct Operator {
    const char* name = "";
    std::size_t state_bytes = 0;
    bool can_overflow = false;
    Kernels cpu;
    DeviceKernels cuda; // null without CUDA
    bool names_rows = false;
    // It has no states, so its jobs have all their rows: no gap and no holes. Nor does it
    // summarise, merge or fold.
    bool needs_rows = false;
};

} // namespace windrow::ops
