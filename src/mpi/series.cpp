#include "src/mpi/series.hpp"

#include "src/mpi/time_division.hpp"

namespace windrow::mpi {

bool can_share(const engine::Plan& plan) {
    const auto has_totals = [](const std::vector<engine::Measure>& variants) {
        return std::ranges::all_of(passes_of(variants.front().arguments()), [](const auto& pass) {
            return pass.op.cpu.summarise != nullptr && pass.op.cpu.merge != nullptr;
        });
    };
    return !plan.query.expire && !plan.query.at &&
           (plan.needs_rows ? !plan.query.window.expanding()
                            : std::ranges::all_of(plan.measures, has_totals));
}

SharedSeries::SharedSeries(const World& world, engine::SharedPlan plan, const Owners& owners,
                           const PartReader& reader, const engine::Placement& placement)
    : world_(world), plan_(std::move(plan)), owners_(owners), reader_(reader),
      totaller_(plan_, placement) {}

bool SharedSeries::divide(std::int64_t memory) {
    const engine::Query& query = plan_->query;
    std::vector<Assignment> all;
    if (query.timing) {
        const TimeSurvey survey(world_, query, owners_, reader_);
        if (!survey.is_sorted()) {
            return false;
        }
        all = query.window.over_time() ? assign_times(*plan_, owners_, survey) : all;
    }
    while (std::ssize(all) < owners_.ranks) {
        all.push_back(assign_rows(*plan_, owners_, static_cast<int>(all.size())));
    }
    const Division& division = division_.emplace(*plan_, owners_, std::move(all));
    std::int64_t halos = exchange_.emplace(division, world_.rank(), reader_, totaller_).bytes();
    world_.most({&halos, 1});
    return halos <= memory / 2;
}

void SharedSeries::run(engine::StreamOptions setup, const PartReader::Visitor& see_own,
                       const engine::Stream::Sink& sink) {
    world_.guard([&] {
        exchange_.value().run();
        if (!work().idle) {
            stream(std::move(setup), see_own, sink);
        }
        totaller_.finish();
    });
    stream_.reset();
    exchange_.reset();
    world_.meet(); // the next messages may have these tags
}

void SharedSeries::stream(engine::StreamOptions setup, const PartReader::Visitor& see_own,
                          const engine::Stream::Sink& sink) {
    Exchange& exchange = exchange_.value();
    setup.portion = work().portion;
    setup.rows = work().rows.size();
    if (!plan_->query.runs_in_rounds() && !plan_->needs_rows) {
        setup.partition_rows = owners_.partition_rows; // totals are of whole ones
    }
    setup.held_elsewhere = [&exchange, others = setup.held_elsewhere] {
        return others() + exchange.bytes();
    };
    setup.on_late = [](engine::LateRow row) {
        throw Failure(Cause::data, "row {} (from 0) changed during the run", row.number);
    };
    stream_ = engine::make_stream(plan_, setup, sink);
    exchange.feed(*stream_, [&](Span rows) {
        reader_.read(rows, [&](std::int64_t first, const Batch& batch) {
            see_own(first, batch);
            stream_->push(batch, true, false);
        });
    });
    stream_->finish();
}

} // namespace windrow::mpi
