// Takes rows in host memory through a plan's sections, in tasks that no thread waits for.
#pragma once

#include <map>

#include "src/exec/sections/other_columns.hpp"
#include "src/exec/stages/derive.hpp"
#include "src/exec/stream.hpp"

namespace windrow::engine {

class SectionChain {
public:
    // Runs the table of a section, as submit_whole_table does. It may go on from its last rows.
    using RunTable = std::function<void(std::size_t section, const Tables&, Stream::Sink,
                                        std::int64_t* delivered, Submission&)>;

    SectionChain(SharedPlan plan, bool flag_floats, RunTable run_table);

    // Likewise. Rows and results are numbered on from the last call, whose tasks must be done, and
    // `*delivered` is as that has left it.
    void submit(const Tables& tables, Stream::Sink sink, std::int64_t* delivered,
                Submission& submission);

private:
    std::function<void(bool)> then_run(std::size_t section, Submission& submission);
    void run_table(std::size_t section, Submission& submission);
    void deliver(Submission& submission);

    SharedPlan plan_;
    RunTable run_table_;
    Deriver deriver_;
    OtherColumns others_;
    std::int64_t rows_ = 0;
    Stream::Sink sink_;
    std::int64_t* delivered_ = nullptr;
    std::int64_t passed_on_ = 0; // by a table whose results have further to go
    std::mutex mutex_;
    std::map<std::int64_t, Batch> pieces_; // by the number of the first row
    std::map<std::int64_t, Batch> at_pieces_;
};

} // namespace windrow::engine
