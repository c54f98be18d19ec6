#include "src/exec/budget.hpp"

#include "src/exec/partitioning.hpp"
#include "src/exec/stages/series.hpp"

namespace windrow::engine {
namespace {

constexpr int round_share = 4; // of the budget
constexpr std::int64_t fewest_round_rows = 64;

} // namespace

Budget::Budget(const Plan& plan, std::int64_t memory)
    : memory_(memory), needs_rows_(plan.needs_rows),
      ends_at_once_(plan.query.window.shape == Shape::bucket) {
    constexpr std::int64_t element = sizeof(double);
    constexpr std::int64_t ranking = 2 * element;
    constexpr std::int64_t active = sizeof(ActiveSeries);
    const std::int64_t labels = plan.query.timing ? 2 : plan.rolls() ? 1 : 0;
    held_row_ = 2 * element * (std::ssize(plan.columns) + std::ssize(plan.derived) + labels) +
                (plan.needs_rows ? ranking : 0);
    result_ = 3 * (element + 1) * (std::ssize(plan.results) + (plan.rolls() ? 1 : 5));
    active_series_ = active + (plan.rolls() ? 0 : result_);
    // Each new row may have a series to itself.
    new_row_ = 2 * held_row_ + result_ + 4 * std::int64_t{sizeof(Span)} +
               (plan.query.keys > 0 ? active : 0);
}

std::int64_t Budget::partition_rows(const StreamOptions& options, std::int64_t to_spare) const {
    const auto tasks = static_cast<std::int64_t>(runtime::pipeline_depth());
    const std::int64_t affordable = memory_ / round_share / new_row_;
    // A GPU launches dozens of kernels for order statistics, which fewer rows do not repay.
    const std::int64_t on_gpu = needs_rows_ ? 1 << 19 : 1 << 17;
    const std::int64_t usual = options.placement.cuts_for_gpu()
                                   ? std::min(on_gpu, most_gpu_rows())
                                   : std::clamp<std::int64_t>(to_spare, 1 << 16, 1 << 18);
    return whole_blocks(options.partition_rows > 0 ? options.partition_rows
                                                   : std::min(usual, affordable / tasks));
}

// The tables of all shards double in the same round, and must then leave room for spilling. Carries
// are written anew in each round.
std::int64_t Budget::for_keys(const Holdings& held) const {
    return 5 * held.key_bytes / 2 + held.filter_bytes + 2 * held.nodes * held.node_bytes +
           (ends_at_once_ ? held.keys : held.watched) * active_series_;
}

std::int64_t Budget::for_rows(const Holdings& held) const {
    return held.rows * held_row_ + held.elsewhere;
}

std::int64_t Budget::spare(const Holdings& held) const {
    return memory_ - for_keys(held) - for_rows(held) - held.results * result_;
}

std::int64_t Budget::at_rest(const Holdings& held) const {
    return held.key_bytes + held.nodes * held.node_bytes + held.rows * held_row_ / 2;
}

void Budget::check(const Holdings& held, bool disordered) const {
    if (fits(held)) {
        return;
    }
    const std::int64_t for_results = held.results * result_;
    throw out_of_memory(
        memory_,
        for_keys(held) > std::max(for_rows(held), for_results) ? fmt::format("{} keys", held.keys)
        : for_results > for_rows(held)
            ? fmt::format("{} results that wait for another key's earlier one", held.results)
            : fmt::format("{} rows {}", held.rows,
                          disordered ? "that wait for rows out of time order, or lie in windows"
                                     : "that lie in windows"));
}

std::int64_t Budget::least_round_rows(std::int64_t wanted) const {
    return std::max(std::min(wanted, memory_ / round_share / new_row_), fewest_round_rows);
}

std::int64_t Budget::round_rows(const Holdings& held, std::int64_t wanted,
                                std::int64_t amortising) const {
    // A stream gathers the next round's rows meanwhile, with whatever goes beside their results.
    const std::int64_t affordable = spare(held) / 2 / new_row_;
    return std::max(least_round_rows(wanted), std::min(amortising, affordable));
}

} // namespace windrow::engine
