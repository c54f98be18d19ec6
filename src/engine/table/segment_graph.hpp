// Turns the listed windows of a table into tasks. Small series share one, and a large one gets
// many.
#pragma once

#include <list>

#include "src/engine/stream.hpp"
#include "src/engine/table/lister.hpp"
#include "src/engine/variants.hpp"

namespace windrow::engine {

// Tasks that are submitted together, and what they need until they are done.
struct SegmentStep {
    struct Watched {
        runtime::Bytes mishaps;
        std::string name; // of the measure
        std::int64_t first_output;
        Array numbers; // of the task's rows

        const codelets::Mishaps& found() const {
            return *reinterpret_cast<const codelets::Mishaps*>(mishaps.get());
        }
    };

    std::shared_ptr<Submission> submission;
    std::vector<runtime::Handle> handles;
    std::vector<Array> results; // for each measure in turn, one per aggregate
    std::vector<Watched> watched;

    // Waits for the tasks, and throws if one could not run or an expression had a fault.
    void finish();
};

class SegmentGraph {
public:
    SegmentGraph(const Query& query, const std::vector<StreamColumn>& columns, bool flag_floats);

    // Whether results or errors need the rows' numbers.
    bool names_rows() const;
    // The memory of one node of every carry.
    std::size_t node_bytes() const;

    void evaluate(const HeldRows& held, const Listing& listing, std::int64_t partition_rows,
                  SegmentStep& step);
    // Writes the carries of the holes in `kept`, and says there where they are. Returns their
    // nodes. The tasks of the last fold must be done.
    std::int64_t fold(const HeldRows& held, std::vector<Kept>& kept, std::int64_t partition_rows,
                      SegmentStep& step);
    // What the last fold writes, for each measure.
    std::vector<runtime::Bytes> carries() const;
    // Makes `totals` the carry of the only hole. Waits for them.
    void adopt(const Totals& totals);

private:
    struct Variant {
        Plan own;
        runtime::Bytes carry = {};

        const Plan& plan() const { return own; }
    };
    class Share;

    static Task start_task(const Variant& variant, const HeldRows& held, Share& share,
                           SegmentStep& step);
    void submit(Task& task, SegmentStep& step);

    std::vector<Variants<Variant>> measures_;
    bool flag_floats_;
    Scratch scratch_;
};

} // namespace windrow::engine
