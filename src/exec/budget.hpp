// What a table's rows, keys and results cost in memory, and how large its rounds may therefore be.
#pragma once

#include "src/exec/stream.hpp"

namespace windrow::engine {

// What a graph holds between two rounds.
struct Holdings {
    std::int64_t keys = 0;
    std::int64_t key_bytes = 0;    // of their tables and series
    std::int64_t filter_bytes = 0; // of the keys that are dormant
    std::int64_t watched = 0;      // series that a round may take without their having new rows
    std::int64_t rows = 0;
    std::int64_t results = 0; // that wait for an earlier one
    std::int64_t nodes = 0;   // of carries
    std::int64_t node_bytes = 0;
    std::int64_t carried = 0;   // the rows and series that the last round took from those before it
    std::int64_t elsewhere = 0; // bytes, which whoever runs the graph holds for it
};

class Budget {
public:
    Budget(const Plan& plan, std::int64_t memory);

    // Cores get more rows than usual, up to a limit, if the caller has that many `to_spare`.
    std::int64_t partition_rows(const StreamOptions& options, std::int64_t to_spare = 0) const;

    std::int64_t memory() const { return memory_; }
    // Whether its keys leave less room for rounds than they should.
    bool is_crowded(const Holdings& held) const { return for_keys(held) > memory_ / 4; }
    // Whether there is room for many rounds of that size at once.
    bool is_ample(const Holdings& held, std::int64_t rows) const {
        return spare(held) / new_row_ / 16 > rows;
    }
    bool fits(const Holdings& held) const { return spare(held) >= 0; }
    // Throws unless it fits, and says what takes the most.
    void check(const Holdings& held, bool disordered) const;
    // The bytes that it takes while no round runs.
    std::int64_t at_rest(const Holdings& held) const;

    // `wanted`, if that is affordable whatever is held.
    std::int64_t least_round_rows(std::int64_t wanted) const;
    // That, or more. A round with `amortising` new rows adds only a constant to the cost of each
    // for what it carries.
    std::int64_t round_rows(const Holdings& held, std::int64_t wanted,
                            std::int64_t amortising) const;

private:
    std::int64_t for_keys(const Holdings& held) const;
    std::int64_t for_rows(const Holdings& held) const;
    std::int64_t spare(const Holdings& held) const;

    std::int64_t memory_;
    bool needs_rows_;
    bool ends_at_once_; // whether the last round takes every series
    // In bytes, with the copies on the way from one round to the next.
    std::int64_t held_row_;
    std::int64_t result_;
    std::int64_t active_series_;
    std::int64_t new_row_;
};

} // namespace windrow::engine
