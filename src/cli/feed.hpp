// One table of a run on its way to the stream: the input, or that of --at.
#pragma once

#include "src/cli/losses.hpp"
#include "src/cli/progress.hpp"

namespace windrow::cli {

// Whether all of a run's tables are regular files.
bool reads_only_files(const AggregateOptions& options);

class Feed {
public:
    // It keeps the reference. The next two are as for open_input, and messages go to `tell`.
    Feed(const AggregateOptions& options, bool at, bool awaited, bool* guessed, io::Notice tell);

    // Call it before the others. Returns the lateness that its rows need, in the query's ticks.
    // That takes a first pass over a file, unless it `guesses` that there is none.
    std::int64_t begin(const engine::Query& query, std::int64_t batch_rows, bool guesses,
                       Progress& progress);

    io::Delivery next();
    bool ended() const { return ended_; }
    // The rows that `next` has given.
    std::int64_t rows() const { return rows_; }

    io::Input input;
    std::optional<Losses> losses;

private:
    std::int64_t survey_times(Progress& progress);
    io::Delivery read();

    const AggregateOptions& options_;
    bool at_;
    io::Notice tell_;
    std::int64_t batch_rows_ = 0;
    std::deque<io::Delivery> kept_;
    std::int64_t rows_ = 0;
    bool ended_ = false;
};

} // namespace windrow::cli
