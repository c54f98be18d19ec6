// What is known about one of windrow's aggregation tasks before it has run.
#pragma once

#include <optional>

#include "codelets/effort.hpp"

namespace windrow::runtime {

struct Guess {
    std::uint32_t footprint;
    codelets::Effort effort;
};

// Nothing for any other task. windrow-sim has a definition of its own, which reads its recording.
std::optional<Guess> guess_for(starpu_task& task);

} // namespace windrow::runtime
