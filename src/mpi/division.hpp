// Who owns which rows, who computes which outputs, and what each rank needs from the others. Every
// rank works out the same answers.
//
//     owners:        |   rank 0   |   rank 1   |   rank 2   |   rank 3   |
//     rank 3 gets:         |---- halo ----|==== totals =====|--- own ----|
//
// Its windows start in the halo, and all of them hold the rows behind the totals.
#pragma once

#include "src/exec/portion.hpp"
#include "src/plan/plan.hpp"

namespace windrow::mpi {

// Each rank owns consecutive partitions, maybe none; for a stream that runs in rounds, blocks. The
// last one owns the last row.
struct Owners {
    std::vector<std::int64_t> starts; // and then the end
    std::int64_t partition_rows;
    std::int64_t rows = starts.back();
    int ranks = static_cast<int>(starts.size()) - 1;

    static Owners evenly(std::int64_t rows, std::int64_t partition_rows, int ranks);
    Span of(int rank) const { return {starts[rank], starts[rank + 1]}; }
};

// The work of one rank.
struct Assignment {
    bool idle = true;
    Span rows; // that its stream is given, or the totals of
    engine::Portion portion;
    Span totalled; // the one stretch of those that is, for a stream that runs in rounds

    // Chooses that from two stretches, inside which no window starts or ends.
    void total_longer(const engine::Plan& plan, Span own, Span before, Span after);
};

// For windows that are measured in rows. An output belongs to the owner of its own row, or of the
// row where its bucket's step begins; that of the whole column to the last rank.
Assignment assign_rows(const engine::Plan& plan, const Owners& owners, int rank);

// Rows of one owner that one rank needs.
struct Stretch {
    Span rows;
    bool totalled = false;
    bool continues = false; // no window starts or ends where it begins
};

class Division {
public:
    Division(const engine::Plan& plan, const Owners& owners, std::vector<Assignment> assignments);

    const Owners& owners() const { return owners_; }
    const Assignment& of(int rank) const { return assignments_[rank]; }
    // In order. Those that go to another rank as rows lie within one partition.
    std::vector<Stretch> stretches(int owner, int reader) const;

private:
    std::vector<Stretch> totals_within(Span rows, int reader) const;

    ops::RowRanges ranges_;
    bool in_rounds_;
    bool needs_rows_;
    Owners owners_;
    std::vector<Assignment> assignments_;
};

} // namespace windrow::mpi
