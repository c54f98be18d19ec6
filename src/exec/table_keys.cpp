// How a TableGraph lets go of keys and texts, so that memory follows those that are in use.
#include "src/exec/stages/expiry.hpp"
#include "src/exec/table_round.hpp"

namespace windrow::engine {
namespace {

// Fewer keys than this are not worth a look, and more are, whatever the budget.
constexpr std::int64_t fewest_shed_keys = 1 << 10;
constexpr std::int64_t most_kept_keys = 1 << 21;

constexpr int filter_share = 16; // of the budget
constexpr std::int64_t most_filter_bytes = 64 << 20;

bool has_scratch() try { return File::scratch().descriptor() >= 0; } catch (const Failure&) {
    return false;
}

} // namespace

void TableGraph::expire(Submission& step) {
    spread(
        step, runtime::JobKind::bounds, 1, [&](std::size_t /*only*/) { return round_->places; },
        [this](std::size_t /*only*/) {
            split_expired(round_->rows, plan_->expiry, round_->horizon.watermark,
                          round_->input.last, round_->first_series);
            round_->chunks.clear();
            cut_series();
        });
}

void TableGraph::shed_idle_keys(const Budget& budget, bool open_ended) {
    const Holdings held = holdings();
    const bool expires = plan_->expiry != max_time;
    const bool due =
        held.keys > 2 * kept_keys_ &&
        (expires || (open_ended && (held.keys > most_kept_keys || budget.is_crowded(held))));
    if (!plan_->query.timing || plan_->query.window.shape == Shape::whole ||
        held.keys < fewest_shed_keys || !(due || !budget.fits(held))) {
        return;
    }
    if (!expires && !dormant_ && budget.fits(held) && !has_scratch()) {
        kept_keys_ = held.keys;
        return;
    }
    // Results that wait find their keys by these.
    std::vector<std::vector<std::uint32_t*>> named(shards_.size());
    for (const Batch& waiting : plan_->rolls() ? std::vector<Batch>() : placer_.waiting_batches()) {
        for (SeriesId& id : std::span(waiting.columns[2].as<SeriesId>(), waiting.rows)) {
            named[id.shard].push_back(&id.index);
        }
    }
    std::vector<DormantKey> idle;
    for (std::size_t s = 0; s < shards_.size(); ++s) {
        shards_[s].shed(named[s], expires ? nullptr : &idle);
    }
    if (!idle.empty()) {
        dormant_ = dormant_ ? dormant_
                            : std::make_shared<DormantKeys>(
                                  std::min(budget.memory() / filter_share, most_filter_bytes));
        dormant_->add(std::move(idle));
    }
    kept_keys_ = holdings().keys;
}

void TableGraph::list_held(const TextCodes::Visit& visit) const {
    for (const Shard& shard : shards_) {
        for (const ArrayBuilder& column : shard.stored()) {
            visit(column.array(), column.rows());
        }
    }
    for (const Batch& waiting : placer_.waiting_batches()) {
        for (const Array& column : waiting.columns) {
            visit(column, waiting.rows);
        }
    }
    for (const Aggregator& aggregator : aggregators_) {
        aggregator.list_carries(visit);
    }
}

} // namespace windrow::engine
