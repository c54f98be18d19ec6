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

class WholeTable {
public:
    WholeTable(const SharedPlan& plan, const std::vector<Batch>& batches,
               const StreamOptions& options, Stream::Sink sink, std::int64_t* delivered)
        : plan_(*plan), budget_(plan_, options.memory), graph_(plan, options),
          then_(plan_, options), sink_(std::move(sink)), delivered_(delivered) {
        std::int64_t number = 0;
        for (const Batch& batch : batches) {
            then_.keep(number, batch, true);
            for (std::int64_t done = 0; done < batch.rows; done += graph_.partition_rows()) {
                const Span rows{done, std::min(done + graph_.partition_rows(), batch.rows)};
                partitions_.push_back({number + done, rows_in(batch, rows)});
            }
            number += batch.rows;
        }
    }

    void start(Submission& submission) {
        submission.nest(std::bind_front(&WholeTable::survey_times, this),
                        [this, &submission](bool succeeded) {
                            if (succeeded) {
                                find_watermarks();
                                run_round(submission);
                            }
                        });
    }

private:
    void survey_times(Submission& step) {
        times_.resize(partitions_.size());
        for (std::size_t p = 0; plan_.query.timing && p < partitions_.size(); ++p) {
            const Partition& partition = partitions_[p];
            step.run(
                runtime::JobKind::order, partition.batch.rows / 8,
                [this, &partition, p] {
                    times_[p] = time_range(partition.batch.columns.back(), partition.batch.rows,
                                           partition.first_number);
                },
                p);
        }
    }

    // Each partition's `least` becomes that of all from it on, and `sorted` that it goes on in
    // order.
    void find_watermarks() {
        std::int64_t newest = min_time;
        for (TimeRange& range : times_) {
            range.sorted &= range.least >= newest;
            newest = std::max(newest, range.most);
            disordered_ |= !range.sorted;
        }
        if (!disordered_) {
            graph_.expect_order();
        }
        times_.emplace_back();
        for (std::size_t p = partitions_.size(); p-- > 0;) {
            times_[p].least = std::min(times_[p].least, times_[p + 1].least);
        }
    }

    // Buckets of one series in order read its rows where they are, so those can all come at once.
    std::int64_t next_round_rows() const {
        const bool in_place = plan_.query.keys == 0 && plan_.query.window.over_time() &&
                              !plan_.rolls() && !plan_.names_rows && plan_.steps.empty() &&
                              !disordered_ && next_ == 0 && are_contiguous(partitions_);
        if (in_place) {
            return ops::endless;
        }
        const Holdings held = graph_.holdings();
        budget_.check(held, disordered_);
        // Keys that do not come back are not visited again, and need not be repaid.
        const bool return_later =
            next_ > 0 && held.keys < partitions_[next_ - 1].first_number / 16 * 15;
        return budget_.round_rows(held, partitions_in_round * graph_.usual_round_rows(),
                                  held.results + held.nodes +
                                      (return_later ? held.rows + rows_per_key * held.keys
                                                    : held.carried + held.watched));
    }

    // Adds the further rows that have the round's last time.
    void take_ties(RoundInput& input) {
        Holdings held = graph_.holdings();
        for (const std::int64_t time = times_[next_ - 1].most; times_[next_].least == time;) {
            Partition& rest = partitions_[next_];
            const Places times(rest.batch.columns.back().as<std::int64_t>(), rest.batch.rows);
            const std::int64_t ties = std::ranges::upper_bound(times, time) - times.begin();
            input.partitions.push_back({rest.first_number, rows_in(rest.batch, {0, ties})});
            held.rows += ties;
            if (ties == rest.batch.rows) {
                ++next_;
            } else {
                rest = {rest.first_number + ties, rows_in(rest.batch, {ties, rest.batch.rows})};
                times_[next_].least = times[ties];
            }
        }
        budget_.check(held, false);
    }

    void run_round(Submission& submission) {
        RoundInput input;
        for (std::int64_t room = graph_.has_more() ? 0 : next_round_rows();
             room > 0 && next_ < partitions_.size(); ++next_) {
            room -= partitions_[next_].batch.rows;
            input.disordered |= !times_[next_].sorted;
            input.partitions.push_back(std::move(partitions_[next_]));
        }
        if (graph_.runs_in_step() && plan_.query.timing && !input.partitions.empty()) {
            take_ties(input);
        }
        const std::span later = std::span(partitions_).subspan(next_);
        const std::span ahead = later.first(std::min(later.size(), input.partitions.size()));
        input.watermark = times_[next_].least;
        input.last = next_ == partitions_.size();
        input.most_series = partitions_in_round * graph_.usual_round_rows();
        const auto deliver = [this](std::size_t /*piece*/, Results results) {
            then_.extend(results);
            sink_(std::move(results));
        };
        const auto fill = [&](Submission& round) {
            graph_.submit(std::move(input), deliver, round);
            graph_.group_ahead(ahead, round);
        };
        submission.nest(fill, [this, &submission](bool succeeded) {
            *delivered_ = graph_.delivered();
            if (succeeded && (graph_.has_more() || next_ < partitions_.size())) {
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
    std::vector<Partition> partitions_;
    std::vector<TimeRange> times_;
    bool disordered_ = false;
    std::size_t next_ = 0;
};

} // namespace

void submit_whole_table(const SharedPlan& plan, const std::vector<Batch>& batches,
                        const StreamOptions& options, Stream::Sink sink, std::int64_t* delivered,
                        Submission& submission) {
    if (!plan->sections.empty()) {
        const auto run_table = [plan, options](std::size_t section, const std::vector<Batch>& rows,
                                               Stream::Sink take, std::int64_t* count,
                                               Submission& step) {
            submit_whole_table(plan->sections[section].table, rows, options, std::move(take), count,
                               step);
        };
        const auto chain = std::make_shared<SectionChain>(plan, options.flag_floats, run_table);
        return submission.nest(
            [&](Submission& own) {
                chain->submit(batches, std::move(sink), &(*delivered = 0), own);
            },
            [chain](bool /*succeeded*/) {});
    }
    auto table = std::make_shared<std::optional<WholeTable>>();
    submission.nest(
        [&](Submission& own) {
            table->emplace(plan, batches, options, std::move(sink), delivered).start(own);
        },
        // Its handles must be gone by the time that anyone hears of the end.
        [table](bool /*succeeded*/) { table->reset(); });
}

} // namespace windrow::engine
