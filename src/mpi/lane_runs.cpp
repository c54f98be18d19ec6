#include "src/mpi/lane_runs.hpp"

#include <numeric>

#include "src/exec/budget.hpp"
#include "src/mpi/key_plan.hpp"
#include "src/mpi/lane_rows.hpp"
#include "src/mpi/series.hpp"

namespace windrow::mpi {
namespace {

// What one rank has of one lane.
struct Holding {
    std::int64_t rows = 0;
    std::int64_t at_rows = 0;
    Times times;
    std::int64_t first_number = INT64_MAX;
};

class LaneRuns {
public:
    LaneRuns(Crew& crew, const LaneWork& work, Collector& collector)
        : crew_(crew), world_(crew.world), work_(work), collector_(collector),
          key_plan_(*work.plan, work.setup.flag_floats),
          partition_rows_(
              engine::Budget(*work.plan, work.setup.memory).partition_rows(work.setup)) {
        world_.most({&partition_rows_, 1});
    }

    std::int64_t run() {
        holdings_ = world_.gather_any(own_holdings());
        std::vector<int> whole;
        for (int lane = world_.size(); lane < work_.lanes.count(); ++lane) {
            if (!is_worth_sharing(lane) || !share(lane)) {
                whole.push_back(lane);
            }
        }
        hand_over(whole);
        for (int lane = 0; lane < work_.lanes.count(); ++lane) {
            if (!work_.input.lanes[lane].empty() || !work_.at.lanes[lane].empty() ||
                lane == lone_lane_) {
                run_whole(lane);
            }
        }
        return partition_rows_;
    }

private:
    Batch numbered(Batch rows, const Label& label) const {
        return work_.setup.numbered ? with_numbers(std::move(rows), label, work_.input.starts)
                                    : rows;
    }

    std::vector<Holding> own_holdings() const {
        std::vector<Holding> all(work_.lanes.count());
        for (int lane = 0; lane < work_.lanes.count(); ++lane) {
            const Parcels& parcels = work_.input.lanes[lane];
            all[lane] = {rows_of(parcels), rows_of(work_.at.lanes[lane]), times_of(parcels)};
            if (work_.setup.numbered && !parcels.empty()) {
                const Batch first = numbered(crew_.depot.open(parcels[0]), parcels[0].label);
                all[lane].first_number = *first.columns.back().as<std::int64_t>();
            }
        }
        return all;
    }

    Holding all_of(int lane) const {
        Holding all;
        for (const std::vector<Holding>& of_rank : holdings_) {
            all.rows += of_rank[lane].rows;
            all.at_rows += of_rank[lane].at_rows;
            all.times.append(of_rank[lane].times);
            all.first_number = std::min(all.first_number, of_rank[lane].first_number);
        }
        return all;
    }

    // Up to a block of each rank's rows travels all the same.
    bool is_worth_sharing(int lane) const {
        const Holding all = all_of(lane);
        return key_plan_.series() && all.times.disorder == 0 &&
               all.rows >= 2 * ops::block_rows * world_.size();
    }

    // Totals are of whole blocks, so the rank that has a block's first row gets a copy of the rest.
    // Returns those, each with its position.
    Parcels complete_blocks(int lane, const std::vector<std::int64_t>& starts,
                            const Owners& owners) {
        const int rank = world_.rank();
        const Span lent{starts[rank], std::min(starts[rank + 1], owners.starts[rank])};
        const auto owner =
            std::ranges::upper_bound(owners.starts, lent.lo) - owners.starts.begin() - 1;
        std::vector<Parcels> queues(world_.size());
        read(positioned(lane, starts[rank], {}), lent, [&](std::int64_t first, const Batch& rows) {
            queues[owner].push_back(parcel_of(borrowed, first, rows));
        });
        return deliver(crew_, std::move(queues));
    }

    // Parcels by the position of their first row.
    using Positioned = std::map<std::int64_t, Parcel>;
    static constexpr int borrowed =
        -1; // in place of a lane, for rows that are ready for the series

    Positioned positioned(int lane, std::int64_t position, const Parcels& more) const {
        Positioned all;
        for (const Parcel& parcel : work_.input.lanes[lane]) {
            all.emplace(std::exchange(position, position + parcel.label.rows), parcel);
        }
        std::ranges::for_each(more, [&](const Parcel& own) { all.emplace(own.label.first, own); });
        return all;
    }

    void read(const Positioned& all, Span rows, const PartReader::Visitor& visit) {
        if (rows.empty()) {
            return;
        }
        const auto first = std::prev(all.upper_bound(rows.lo));
        Parcels parcels;
        std::transform(first, all.lower_bound(rows.hi), std::back_inserter(parcels),
                       [](const auto& entry) { return entry.second; });
        LaneRows batches(std::move(parcels), [this](const Parcel& parcel) {
            const Batch own = crew_.depot.open(parcel);
            return parcel.label.lane == borrowed
                       ? own
                       : key_plan_.rows_for_series(numbered(own, parcel.label),
                                                   work_.setup.numbered);
        });
        for (std::int64_t position = first->first; !batches.ended();) {
            const Batch batch = batches.next();
            const Span own = rows.overlap({position, position + batch.rows});
            visit(own.lo, rows_in(batch, {own.lo - position, own.hi - position}));
            position += batch.rows;
        }
    }

    bool share(int lane) {
        std::vector<std::int64_t> starts{0};
        for (const std::vector<Holding>& of_rank : holdings_) {
            starts.push_back(starts.back() + of_rank[lane].rows);
        }
        std::vector<std::int64_t> aligned = starts;
        for (std::int64_t& start : aligned) {
            start =
                std::min(ops::divide_up(start, ops::block_rows) * ops::block_rows, starts.back());
        }
        const Owners owners{aligned, partition_rows_};
        const Positioned parcels =
            positioned(lane, starts[world_.rank()], complete_blocks(lane, starts, owners));
        const PartReader reader(
            key_plan_.columns(), partition_rows_,
            [&](Span rows, bool /*times_only*/, const PartReader::Visitor& visit) {
                read(parcels, rows, visit);
            });
        SharedSeries series(world_, key_plan_.series(), owners, reader, work_.setup.placement);
        if (!series.divide(work_.setup.memory)) {
            return false;
        }
        engine::StreamOptions setup = work_.setup;
        setup.numbered = false;
        const Batch key = work_.lanes.key_of(lane);
        const std::int64_t first_number = all_of(lane).first_number;
        series.run(
            setup, [](std::int64_t /*first*/, const Batch& /*own*/) {},
            [&](engine::Results results) {
                collector_.add(lane, starts,
                               key_plan_.results_of_plan(std::move(results), key, first_number));
            });
        work_.input.lanes[lane].clear();
        return true;
    }

    // The largest first, each to the rank that has the fewest rows so far.
    void hand_over(std::vector<int> lanes) {
        const auto size_of = [this](int lane) { return all_of(lane).rows + all_of(lane).at_rows; };
        std::vector<std::int64_t> loads(world_.size());
        for (int rank = 0; rank < world_.size(); ++rank) {
            loads[rank] = size_of(rank);
        }
        std::ranges::stable_sort(lanes, std::greater(), size_of);
        std::map<int, std::int64_t> runners;
        for (const int lane : lanes) {
            loads[runners[lane] = std::ranges::min_element(loads) - loads.begin()] += size_of(lane);
            lone_lane_ = work_.plan->query.keys == 0 && runners[lane] == world_.rank() ? lane : -1;
        }
        for (Hand* const hand : {&work_.input, &work_.at}) {
            std::vector<Parcels> queues(world_.size());
            for (const auto& [lane, runner] : runners) {
                std::ranges::move(std::exchange(hand->lanes[lane], {}),
                                  std::back_inserter(queues[runner]));
            }
            for (Parcel& parcel : deliver(crew_, std::move(queues))) {
                hand->lanes[parcel.label.lane].push_back(std::move(parcel));
            }
        }
    }

    void run_whole(int lane) {
        Parcels input = std::move(work_.input.lanes[lane]);
        Parcels at = std::move(work_.at.lanes[lane]);
        const bool joins = work_.plan->query.at;
        std::vector<std::int64_t> starts(world_.size() + 1);
        for (const Parcel& parcel : joins ? at : input) {
            starts[parcel.label.from + 1] += parcel.label.rows;
        }
        std::partial_sum(starts.begin(), starts.end(), starts.begin());

        engine::StreamOptions setup = work_.setup;
        setup.rows = rows_of(input);
        setup.lateness = times_of(input).disorder;
        setup.at_lateness = times_of(at).disorder;
        const auto stream =
            engine::make_stream(work_.plan, setup, [&](const engine::Results& done) {
                collector_.add(lane, starts, done);
            });
        const auto open = [this](const Parcel& parcel) {
            return engine::unpack(crew_.depot.take(parcel));
        };
        LaneRows own(std::move(input),
                     [&](const Parcel& parcel) { return numbered(open(parcel), parcel.label); });
        LaneRows other(std::move(at), open);
        for (;;) {
            for (const LaneRows* const table : {&own, &other}) {
                if (joins && table->ended()) {
                    stream->end_table(table == &other);
                }
            }
            if (!other.ended() && (own.ended() || stream->at_watermark() < stream->watermark())) {
                stream->push_at(other.next());
            } else if (!own.ended()) {
                const Batch batch = own.next();
                stream->push(batch, true, own.ended());
            } else {
                return stream->finish();
            }
        }
    }

    Crew& crew_;
    const World& world_;
    const LaneWork& work_;
    Collector& collector_;
    KeyPlan key_plan_;
    std::int64_t partition_rows_;
    std::vector<std::vector<Holding>> holdings_; // by rank, and then by lane
    int lone_lane_ = -1; // of a query without keys, which has a result even without rows
};

} // namespace

std::int64_t run_lanes(Crew& crew, const LaneWork& work, Collector& collector) {
    return LaneRuns(crew, work, collector).run();
}

} // namespace windrow::mpi
