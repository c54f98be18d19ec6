// Tells from the bounds of some rows' values that --where would drop them all.
#pragma once

#include "src/cli/options.hpp"

namespace windrow::cli {

// Empty if there is no filter, or if leaving rows unread could change a result.
io::RowTest row_test(const AggregateOptions& options);

} // namespace windrow::cli
