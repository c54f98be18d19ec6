// Puts results in order, and holds them back while an earlier one may still come.
#pragma once

#include "src/engine/table/lister.hpp"

namespace windrow::engine {

class Outbox {
public:
    // The first column of every batch is its ranks, and with `tied` the second is its ties.
    Outbox(bool tied, runtime::Fork fork) : tied_(tied), fork_(fork) {}

    // Takes `results`, and returns all that come before `pending`.
    Batch exchange(Batch results, Order pending);

    std::int64_t waiting() const { return waiting_.empty() ? 0 : waiting_[0].rows(); }

private:
    bool tied_;
    runtime::Fork fork_;
    std::vector<Pile> waiting_;
    Order first_waiting_{dusk, dusk};
};

} // namespace windrow::engine
