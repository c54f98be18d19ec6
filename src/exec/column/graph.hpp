// Turns a measure over one series into tasks.
//
// An `evaluate` task reads the rows where its windows start and end. The whole partitions between
// those, which all its windows hold, reach it as one summary: `summarise` tasks make one for each
// partition, and `merge` tasks join them sixteen at a time, so neighbours share the work.
#pragma once

#include <map>

#include "src/exec/partitioning.hpp"
#include "src/plan/measure.hpp"

namespace windrow::engine {

class RowSource {
public:
    // Adds handles that have `rows`, and maybe more. A task asks once or twice, and can take
    // ops::max_pieces in all.
    virtual void slice(Span rows, std::vector<Slice>& slices) = 0;

protected:
    ~RowSource() = default;
};

class Graph {
public:
    struct Summary {
        runtime::Handle nodes;
        Span rows;
    };

    // There is a source for each of the measure's inputs.
    // It keeps the reference.
    Graph(const Measure& measure, Partitioning partitioning, std::vector<RowSource*> sources = {});

    const Measure& measure() const { return measure_; }
    Partitioning partitioning() const { return partitioning_; }
    void read_from(std::vector<RowSource*> sources) { sources_ = std::move(sources); }

    // Submits the tasks that write `outputs` into `results`, one slice for each aggregate. Calls
    // must come in the order of their outputs. One task evaluates all outputs of some `series` of
    // a panel, which must be shorter than a partition.
    void evaluate(const ops::RowRanges& ranges, Span outputs, const std::vector<Slice>& results,
                  Submission& submission, Span series = {});

    // Summarises what the task for `next` will need of the first `rows` rows, so that the source
    // can let them go, and forgets the summaries that no later task needs.
    void prepare(const ops::RowRanges& ranges, Span next, std::int64_t rows,
                 Submission& submission);

    // Of whole blocks, which one task reads; and of adjacent parts.
    Summary summarise(Span rows, Submission& submission);
    Summary merge(std::vector<Summary> parts, Submission& submission);
    // Takes a summary of whole partitions that was made elsewhere. No window may start or end
    // inside those, and the sources need not have them.
    void adopt(const Summary& summary) { adopted_[summary.rows.lo] = summary; }

private:
    // What is being submitted.
    struct Context {
        const ops::RowRanges& ranges;
        std::int64_t first_output;
        Submission& submission;
    };

    std::vector<Summary> cover(Span rows, const Context& context);
    Summary group(std::size_t level, std::int64_t index, const Context& context);
    Summary produce(Task& task, Span rows, Submission& submission);
    Task start_task(codelets::Stage stage, std::initializer_list<Span> rows);
    void submit(Task& task, bool can_fail, Submission& submission);

    const Measure& measure_;
    Partitioning partitioning_;
    std::vector<RowSource*> sources_;
    // Level L holds summaries of 16^L partitions, by position.
    std::array<std::map<std::int64_t, Summary>, ops::level_count> groups_;
    std::map<std::int64_t, Summary> adopted_; // by first row
    Scratch scratch_;
};

} // namespace windrow::engine
