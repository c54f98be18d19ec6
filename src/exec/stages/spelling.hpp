// Keys as text that is the same for the same value, however two tables store them.
#pragma once

#include "src/runtime/array.hpp"

namespace windrow::engine {

// `beside` says what either table has: "number", "time", or in both "text". Times are ticks.
Array spelt(const Array& keys, std::int64_t rows, std::string_view beside,
            std::int64_t ticks_per_second);

} // namespace windrow::engine
