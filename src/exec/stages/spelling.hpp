// Keys as text that is the same for the same value, however two tables store them.
#pragma once

#include "src/runtime/array.hpp"

namespace windrow::engine {

// Text that spells no number stays as it is, here and for times.
Array spelt_as_numbers(const Array& keys, std::int64_t rows);
// Unless they are text, they are ticks.
Array spelt_as_times(const Array& keys, std::int64_t rows, std::int64_t ticks_per_second);

} // namespace windrow::engine
