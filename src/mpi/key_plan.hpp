// A query as one key's series sees it: a plan that ranks can share, and the ways there and back.
#pragma once

#include "src/exec/stages/derive.hpp"
#include "src/exec/stream.hpp"
#include "src/mpi/part_reader.hpp"

namespace windrow::mpi {

class KeyPlan {
public:
    // It keeps the reference.
    KeyPlan(const engine::Plan& plan, bool flag_floats);

    // Null if only one rank can run a key's windows.
    const engine::SharedPlan& series() const { return series_; }
    std::vector<PartReader::Column> columns() const;

    // From rows of one key that pass the filter, which end in their numbers if they are `numbered`.
    // For any thread.
    Batch rows_for_series(const Batch& rows, bool numbered);
    // Its results as the whole plan gives them. `first_number` is that of the key's first row.
    engine::Results results_of_plan(engine::Results results, const Batch& key,
                                    std::int64_t first_number);

private:
    const engine::Plan& plan_;
    const engine::Plan& table_;
    engine::SharedPlan series_;
    std::optional<engine::Deriver> deriver_;
};

} // namespace windrow::mpi
