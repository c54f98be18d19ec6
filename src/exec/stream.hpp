// Runs a query over columns that arrive in batches, and hands out results in order.
#pragma once

#include "src/exec/portion.hpp"
#include "src/exec/submission.hpp"
#include "src/plan/plan.hpp"

namespace windrow::engine {

// The results of some consecutive outputs, which may be none.
struct Results {
    Span outputs;
    std::vector<Array> arrays; // as the plan lists them
    // Which windows they are of, if the query has keys or a time, or the options ask. Rolling: the
    // number of each one's input row. Otherwise the keys, and then a bucket's start and end.
    std::vector<Array> labels = {};
    std::int64_t rows_passed = 0; // rolling: no later result is for an input row before this
    // Unless they roll, those of a table come in the order of these two numbers. A plan with
    // sections gives them only to a numbered stream.
    std::vector<Array> order = {};
};

// All rows of a query, as a stream takes them.
struct Tables {
    std::vector<Batch> input;
    std::vector<Batch> at = {};
};

// The labels, and then the results.
Batch batch_of(const Results& results);
// The same, after their order.
Batch batch_with_order(const Results& results);

// A row that came too late to be used.
struct LateRow {
    std::int64_t number;
    std::int64_t ticks; // how far it lies before the latest time so far
    bool stray = false; // it lies far ahead instead; see strays.hpp
    bool at = false;    // it is of the other table
};

// What a query may use when nobody says: most of what the machine or its container has.
std::int64_t default_memory();

struct StreamOptions {
    std::int64_t partition_rows = 0;  // see choose_partition_rows
    std::optional<std::int64_t> rows; // that will come, if known
    bool open_ended = false;          // they may go on for ever
    Placement placement;
    Portion portion;
    // It gets only some of an input's rows, which pass any filter, and a last column has their
    // numbers. All are lasting. A rolling window's plan must be bound for that, and its labels
    // still count the rows that it is given.
    bool numbered = false;
    // Gives float results validity bytes, which tell a missing result from an undefined one.
    // Integer results other than counts always have them.
    bool flag_floats = false;
    bool labelled = false;
    // Where result `index` of `outputs` goes, without keys or a time. Default: fresh memory.
    std::function<Array(std::size_t index, Span outputs)> destination;

    std::int64_t memory = default_memory(); // bytes
    // The bytes of that which the caller holds for results that are still to come.
    std::function<std::int64_t()> held_elsewhere = [] { return 0; };
    // Called once, if a table outgrows the budget. Its rows then go to temporary files, and no more
    // results come until it is finished. What the caller holds for those should go there too.
    std::function<void()> on_spill = [] {};

    std::int64_t lateness = 0;    // ticks
    std::int64_t at_lateness = 0; // of the other table
    bool drops_strays = false;
    // Throws, or else the row is dropped. One of the last Strays::most_undecided rows of earlier
    // batches may be among them.
    std::function<void(LateRow)> on_late = [](LateRow /*row*/) {};
    // Hears after each round how many results wait for an earlier one.
    std::function<void(std::int64_t)> on_waiting = [](std::int64_t /*results*/) {};
};

// Not thread-safe. After any call has thrown, only destruction is allowed. Destruction waits for
// the tasks in flight, and drops their results.
class Stream {
public:
    // Called from push, flush and finish, in their thread.
    using Sink = std::function<void(Results)>;

    Stream() = default;
    virtual ~Stream() = default;
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;

    // A batch has the value columns, then the keys, then the time. Blocks while too many tasks are
    // in flight. If the batch's memory is `lasting`, meaning that it stays unchanged while it is
    // referred to, it need not be copied.
    virtual void push(const Batch& batch, bool lasting, bool last) = 0;
    // For a plan with another table. These two take its rows, which must be lasting, and hear that
    // either table has no more. Memory is least if each batch is of the table that is behind.
    virtual void push_at(const Batch& /*batch*/) {}
    virtual void end_table(bool /*at*/) {}
    virtual std::int64_t at_watermark() const { return INT64_MAX; }
    // Takes `totals` in place of the next rows. They must be whole partitions, unless the query
    // runs in rounds: then this may be called only once, and a row must follow that the same
    // windows hold.
    virtual void skip(const Totals& totals) = 0;
    // Delivers every result whose window is complete, unless the stream has spilled.
    virtual void flush() = 0;
    // Promises that no row will come with an earlier time, and flushes.
    virtual void advance_to(std::int64_t /*watermark*/) { flush(); }
    // A row with an earlier time would be late.
    virtual std::int64_t watermark() const { return INT64_MAX; }
    // Ends the series and delivers the remaining results.
    virtual void finish() = 0;

    virtual std::int64_t partition_rows() const = 0;
    // The position of the next row.
    std::int64_t rows() const { return rows_; }
    // The same, among those that its filter keeps.
    virtual std::int64_t kept_rows() const { return rows_; }

protected:
    std::int64_t rows_ = 0;
};

std::unique_ptr<Stream> make_stream(const SharedPlan& plan, StreamOptions options,
                                    Stream::Sink sink);

// Runs a query that has no `then` and does not run in rounds, straight into `results`, which must
// have room. Returns the rows of a partition.
std::int64_t compute_in_place(const SharedPlan& plan, const Batch& inputs, const Batch& results,
                              StreamOptions options);

// Says that `what` does not fit in `memory` bytes.
Failure out_of_memory(std::int64_t memory, const std::string& what);

// A lateness, in which days have 24 hours and months 31 days. Throws if it is negative.
std::int64_t ticks_of(const Duration& lateness, const Timing& timing);

// How far back times step, at most, from the latest so far: the lateness that lets them all in.
class Disorder {
public:
    void see(const Array& times, std::int64_t rows);
    std::int64_t ticks() const { return ticks_; }

private:
    std::int64_t newest_ = INT64_MIN;
    std::int64_t ticks_ = 0;
};

} // namespace windrow::engine
