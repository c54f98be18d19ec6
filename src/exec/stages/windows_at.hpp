// The bounds of windows at the times of another table's rows, which OrderedRows::at holds.
#pragma once

#include "src/exec/stages/bounds.hpp"

namespace windrow::engine {

// Lowers the `next` of those rows in some `series`, to where a window of `query` is incomplete.
void hold_back_incomplete(const Query& query, const Horizon& horizon, const OrderedRows& rows,
                          Span series);

// Lists a window for each row before that.
std::unique_ptr<Bounds> make_bounds_at(const Query& query, const Horizon& horizon);

} // namespace windrow::engine
