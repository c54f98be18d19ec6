// Every rank's work, for windows over time.
#pragma once

#include "src/mpi/time_survey.hpp"

namespace windrow::mpi {

// A rolling window belongs to the owner of its row, and a bucket or session to the rank in whose
// times it ends.
std::vector<Assignment> assign_times(const engine::Plan& plan, const Owners& owners,
                                     const TimeSurvey& survey);

} // namespace windrow::mpi
