#include "src/exec/whole_table.hpp"

#include "src/exec/sections/section_chain.hpp"
#include "src/exec/stages/compute.hpp"
#include "src/exec/stages/order.hpp"
#include "src/exec/table_graph.hpp"

namespace windrow::engine {
namespace {

// For each worker. With fewer, it would wait for the others too often.
constexpr std::int64_t partitions_in_round = 4;

// A round spends as long on a key as on several of its rows.
constexpr std::int64_t rows_per_key = 32;

// Every partition pays for each of its keys, and every round for each series, so large ones are
// cheaper. But with many keys they only outgrow the cache, a join gains nothing, and memory that
// may run short has better uses.
StreamOptions with_partitions_for(const Plan& plan, const Budget& budget,
                                  const std::vector<Batch>& input, StreamOptions options) {
    const std::int64_t rows = count_rows(input);
    const std::int64_t share =
        rows / partitions_in_round / static_cast<std::int64_t>(runtime::pipeline_depth());
    const std::int64_t large = budget.partition_rows(options, share);
    if (large > budget.partition_rows(options) && !plan.at_rows &&
        budget.fits({.rows = rows, .results = rows}) &&
        has_few_keys(plan, *std::ranges::max_element(input, {}, &Batch::rows))) {
        options.partition_rows = large;
    }
    return options;
}

// The rows of one table, which rounds take in turn.
struct Backlog {
    Backlog(const std::vector<Batch>& batches, std::int64_t partition_rows)
        : partitions(partitions_of(batches, partition_rows, 0)) {
        times.resize(partitions.size());
    }

    void survey_times(bool at, Submission& step) {
        for (std::size_t p = 0; p < partitions.size(); ++p) {
            const Partition& partition = partitions[p];
            step.run(
                runtime::JobKind::order, partition.batch.rows / 8,
                [this, &partition, p, at] {
                    times[p] = time_range(partition.batch.columns.back(), partition.batch.rows,
                                          partition.first_number, at);
                },
                p);
        }
    }

    // Each partition's `least` becomes that of all from it on, and `sorted` that it goes on in
    // order.
    void find_watermarks() {
        std::int64_t newest = min_time;
        for (TimeRange& range : times) {
            range.sorted &= range.least >= newest;
            newest = std::max(newest, range.most);
            disordered |= !range.sorted;
        }
        times.emplace_back();
        for (std::size_t p = partitions.size(); p-- > 0;) {
            times[p].least = std::min(times[p].least, times[p + 1].least);
        }
    }

    bool ended() const { return next == partitions.size(); }
    std::int64_t watermark() const { return times[next].least; }

    // Returns the rows of the partition that it has moved.
    std::int64_t give_next(Arrivals& to) {
        to.disordered |= !times[next].sorted;
        return to.partitions.emplace_back(std::move(partitions[next++])).batch.rows;
    }

    // As many partitions as `round` has.
    std::span<Partition> after(const Arrivals& round) {
        return std::span(partitions)
            .subspan(next, std::min(partitions.size() - next, round.partitions.size()));
    }

    std::vector<Partition> partitions;
    std::vector<TimeRange> times;
    bool disordered = false;
    std::size_t next = 0;
};

class WholeTable {
public:
    WholeTable(const SharedPlan& plan, const Tables& tables, const StreamOptions& options,
               Stream::Sink sink, std::int64_t* delivered)
        : plan_(*plan), budget_(plan_, options.memory),
          graph_(plan, with_partitions_for(plan_, budget_, tables.input, options)),
          then_(plan_, options), sink_(std::move(sink)), delivered_(delivered),
          own_(tables.input, graph_.partition_rows()), at_(tables.at, graph_.partition_rows()) {
        std::int64_t number = 0;
        for (const Batch& batch : tables.input) {
            then_.keep(std::exchange(number, number + batch.rows), batch, true);
        }
    }

    void start(Submission& submission) {
        const auto survey = [this](Submission& step) {
            if (plan_.query.timing) {
                own_.survey_times(false, step);
                at_.survey_times(true, step);
            }
        };
        submission.nest(survey, [this, &submission](bool succeeded) {
            if (succeeded) {
                own_.find_watermarks();
                at_.find_watermarks();
                if (!own_.disordered) {
                    graph_.expect_order();
                }
                run_round(submission);
            }
        });
    }

private:
    // Buckets of one series in order read its rows where they are, so those can all come at once.
    std::int64_t next_round_rows() const {
        const bool in_place = plan_.query.keys == 0 && plan_.query.window.over_time() &&
                              !plan_.rolls() && !plan_.names_rows && plan_.steps.empty() &&
                              !own_.disordered && own_.next == 0 && are_contiguous(own_.partitions);
        if (in_place) {
            return ops::endless;
        }
        const Holdings held = graph_.holdings();
        budget_.check(held, own_.disordered || at_.disordered);
        // Keys that do not come back are not visited again, and need not be repaid.
        const bool return_later =
            own_.next > 0 && held.keys < own_.partitions[own_.next - 1].first_number / 16 * 15;
        return budget_.round_rows(held, partitions_in_round * graph_.usual_round_rows(),
                                  held.results + held.nodes +
                                      (return_later ? held.rows + rows_per_key * held.keys
                                                    : held.carried + held.watched));
    }

    // Adds the further rows that have the round's last time.
    void take_ties(RoundInput& input) {
        Holdings held = graph_.holdings();
        for (const std::int64_t time = own_.times[own_.next - 1].most;
             own_.times[own_.next].least == time;) {
            Partition& rest = own_.partitions[own_.next];
            const Places times(rest.batch.columns.back().as<std::int64_t>(), rest.batch.rows);
            const std::int64_t ties = std::ranges::upper_bound(times, time) - times.begin();
            input.partitions.push_back({rest.first_number, rows_in(rest.batch, {0, ties})});
            held.rows += ties;
            if (ties == rest.batch.rows) {
                ++own_.next;
            } else {
                rest = {rest.first_number + ties, rows_in(rest.batch, {ties, rest.batch.rows})};
                own_.times[own_.next].least = times[ties];
            }
        }
        budget_.check(held, false);
    }

    bool ended() const { return own_.ended() && at_.ended(); }

    void run_round(Submission& submission) {
        RoundInput input;
        for (std::int64_t room = graph_.has_more() ? 0 : next_round_rows(); room > 0 && !ended();) {
            room -= at_.watermark() < own_.watermark() ? at_.give_next(input.at)
                                                       : own_.give_next(input);
        }
        if (graph_.runs_in_step() && plan_.query.timing && !input.partitions.empty()) {
            take_ties(input);
        }
        const std::span ahead = own_.after(input);
        const std::span at_ahead = at_.after(input.at);
        input.watermark = own_.watermark();
        input.at.watermark = at_.watermark();
        input.last = ended();
        input.most_series = partitions_in_round * graph_.usual_round_rows();
        const auto deliver = [this](std::size_t /*piece*/, Results results) {
            then_.extend(results);
            sink_(std::move(results));
        };
        const auto fill = [&](Submission& round) {
            graph_.submit(std::move(input), deliver, round);
            graph_.group_ahead(ahead, at_ahead, round);
        };
        submission.nest(fill, [this, &submission](bool succeeded) {
            *delivered_ = graph_.delivered();
            if (succeeded && (graph_.has_more() || !ended())) {
                run_round(submission);
            }
        });
    }

    const Plan& plan_; // which the graph keeps
    Budget budget_;
    TableGraph graph_;
    ThenColumns then_;
    Stream::Sink sink_;
    std::int64_t* delivered_;
    Backlog own_;
    Backlog at_;
};

} // namespace

void submit_whole_table(const SharedPlan& plan, const Tables& tables, const StreamOptions& options,
                        Stream::Sink sink, std::int64_t* delivered, Submission& submission) {
    if (!plan->sections.empty()) {
        const auto run_table = [plan, options](std::size_t section, const Tables& rows,
                                               Stream::Sink take, std::int64_t* count,
                                               Submission& step) {
            submit_whole_table(plan->sections[section].table, rows, options, std::move(take), count,
                               step);
        };
        const auto chain = std::make_shared<SectionChain>(plan, options.flag_floats, run_table);
        return submission.nest(
            [&](Submission& own) {
                chain->submit(tables, std::move(sink), &(*delivered = 0), own);
            },
            [chain](bool /*succeeded*/) {});
    }
    auto table = std::make_shared<std::optional<WholeTable>>();
    submission.nest(
        [&](Submission& own) {
            table->emplace(plan, tables, options, std::move(sink), delivered).start(own);
        },
        // Its handles must be gone by the time that anyone hears of the end.
        [table](bool /*succeeded*/) { table->reset(); });
}

} // namespace windrow::engine
