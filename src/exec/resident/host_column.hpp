// A table's columns in the caller's host memory, each in any number of chunks.
#pragma once

#include "src/exec/stream.hpp"

namespace windrow::engine {

// Consecutive arrays, with the rows that each has.
using HostColumn = std::vector<std::pair<Span, Array>>;

std::int64_t rows_of(const HostColumn& column);

// Only while the handles are acquired there.
std::vector<HostColumn> on_host(const std::vector<std::vector<Slice>>& columns);

// Cut wherever a chunk of any column ends.
std::vector<Batch> batches_of(const std::vector<HostColumn>& inputs);

// Writes the rows that `results` have room for. Any columns beyond the plan's results come first,
// and take the labels.
Stream::Sink sink_into(std::vector<HostColumn> results);

void make_missing_from(std::int64_t row, const HostColumn& column);

inline Failure no_room(std::int64_t rows, std::int64_t room) {
    return {Cause::room, "there are {} result rows, and room for only {}", rows, room};
}

} // namespace windrow::engine
