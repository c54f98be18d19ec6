// The aggregate stage of a table: tasks that take listed windows through the range tree.
#pragma once

#include <mutex>

#include "src/exec/stages/bounds.hpp"
#include "src/exec/stages/text_codes.hpp"
#include "src/exec/variants.hpp"

namespace windrow::engine {

// Tasks that are submitted together, and what they need until they are done.
class SegmentTasks {
public:
    // For each measure in turn, one per aggregate. They are allocated unless they are given.
    std::vector<Array> results;

    // The first output whose sum does not fit.
    struct Overflow {
        std::string measure;
        std::int64_t output;
    };
    // For when the tasks are done. Throws if an expression had a fault.
    std::optional<Overflow> finish();

private:
    friend class Aggregator;
    struct Watched {
        runtime::Bytes faults;
        const Measure* measure;
        Array numbers; // of the task's rows
    };

    std::vector<runtime::Handle> handles_;
    std::vector<Watched> watched_;
};

class Aggregator {
public:
    // It keeps the reference.
    Aggregator(const Plan& plan, bool flag_floats);

    // The memory of one node of every carry.
    std::size_t node_bytes() const;

    // Takes the measures for the types that the columns have now.
    void adapt(const OrderedRows& rows);
    // Begins a round, whose folds will write this many nodes. The last round's tasks must be done.
    // Unless it `keeps` anything, the carries stay as they are.
    void begin(const OrderedRows& rows, std::int64_t nodes, bool keeps = true);
    // Has the next round read the carries that `other` has written.
    void share_carries(const Aggregator& other) { measures_ = other.measures_; }
    // Arrays for that many results of the round.
    std::vector<Array> allocate_results(std::int64_t count) const;

    // Several threads may call these two at once. Each submits a task for every measure.
    void evaluate(const OrderedRows& rows, const Frames& frames, SegmentTasks& tasks,
                  Submission& submission);
    // Writes the carries of the holes that `series` keep, from `first_node` on, and says there
    // where they are.
    void fold(const OrderedRows& rows, Span series, std::int64_t first_node, SegmentTasks& tasks,
              Submission& submission);

    // What the round's folds write, for each measure.
    std::vector<runtime::Bytes> carries() const;
    // The same, of every type that the columns may take, as 64-bit words.
    void list_carries(const TextCodes::Visit& visit) const;
    // Makes `totals` the carry of the only hole. Waits for them.
    void adopt(const Totals& totals);

private:
    struct Variant {
        const Measure* own;
        runtime::Bytes carry = {};  // that this round reads
        runtime::Bytes folded = {}; // and writes
        std::int64_t folded_words = 0;

        const Measure& measure() const { return *own; }
    };
    class Segments;

    static Task start_task(const Variant& variant, const OrderedRows& rows, Segments& segments,
                           SegmentTasks& tasks);
    void submit(Task& task, SegmentTasks& tasks, Submission& submission);

    std::vector<Variants<Variant>> measures_;
    bool flag_floats_;
    bool ranks_;
    std::mutex scratch_mutex_;
    Scratch scratch_;
};

} // namespace windrow::engine
