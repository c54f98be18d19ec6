// One series whose rows lie on several ranks, which work on it with halos and totals.
#pragma once

#include "src/mpi/exchange.hpp"
#include "src/mpi/world.hpp"

namespace windrow::mpi {

// Whether a plan without keys, sections or steps can run that way.
bool can_share(const engine::Plan& plan);

// All ranks make the same calls.
class SharedSeries {
public:
    // It keeps the references.
    SharedSeries(const World& world, engine::SharedPlan plan, const Owners& owners,
                 const PartReader& reader, const engine::Placement& placement);

    // False if its times are out of order, or the halos would take much of `memory`.
    bool divide(std::int64_t memory);
    // The number of this rank's first result, unless those are buckets over time.
    std::int64_t first_output() const { return work().portion.outputs.lo; }
    // `see_own` gets this rank's rows before the stream does. A failure ends all ranks.
    void run(engine::StreamOptions setup, const PartReader::Visitor& see_own,
             const engine::Stream::Sink& sink);

private:
    const Assignment& work() const { return division_.value().of(world_.rank()); }
    void stream(engine::StreamOptions setup, const PartReader::Visitor& see_own,
                const engine::Stream::Sink& sink);

    const World& world_;
    engine::SharedPlan plan_;
    const Owners& owners_;
    const PartReader& reader_;
    engine::Totaller totaller_;
    std::optional<Division> division_;
    std::optional<Exchange> exchange_;
    std::unique_ptr<engine::Stream> stream_;
};

} // namespace windrow::mpi
