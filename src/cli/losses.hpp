// Accounts for the rows that a run leaves out: the bad ones and the late ones.
#pragma once

#include <deque>

#include "src/cli/options.hpp"
#include "src/exec/stream.hpp"

namespace windrow::cli {

class Losses {
public:
    // Messages go to `tell`. Only a pipe's rows may be late.
    Losses(const AggregateOptions& options, const engine::Query& query, bool from_pipe,
           const io::Notice& tell)
        : options_(options), query_(query), from_pipe_(from_pipe), tell_(tell), bad_(tell) {}

    // Before the stream gets its rows, of which the first has that number.
    void see(const io::Delivery& delivery, std::int64_t first);
    // Throws, unless late rows are to be dropped.
    void see(engine::LateRow row);
    // At the end.
    void report() const;

private:
    std::string place_of(std::int64_t row) const;

    const AggregateOptions& options_;
    const engine::Query& query_;
    bool from_pipe_;
    io::Notice tell_;
    io::BadTally bad_;
    std::deque<std::pair<std::int64_t, decltype(io::Delivery::place)>> places_; // the latest first
    std::int64_t late_ = 0;
    std::int64_t strays_ = 0;
};

} // namespace windrow::cli
