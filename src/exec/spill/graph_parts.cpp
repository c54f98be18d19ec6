// How a TableGraph is taken apart when its table spills.
#include "src/exec/table_graph.hpp"

namespace windrow::engine {

void TableGraph::list_keys(const std::function<void(const Batch&)>& take) const {
    for (std::uint32_t s = 0; s < shards_.size(); ++s) {
        std::vector<SeriesId> ids(shards_[s].series_count());
        for (std::uint32_t index = 0; index < ids.size(); ++index) {
            ids[index] = {s, index};
        }
        take({std::ssize(ids), keys_of(shards_, ids)});
    }
}

void TableGraph::evict_results(const Stream::Sink& take) {
    for (Batch some = placer_.evict(); some.rows > 0; some = placer_.evict()) {
        for (std::int64_t first = 0; first < some.rows; first += partition_rows_) {
            const Span rows{first, std::min(first + partition_rows_, some.rows)};
            take(labelled(rows_in(some, rows), 0));
        }
    }
}

void TableGraph::evict_rows(std::int64_t watermark,
                            const std::function<void(Batch, const Array&)>& take) {
    const std::size_t values = plan_->columns.size();
    const std::size_t time = plan_->ordered_values();
    const auto with_keys = [&](Batch batch, std::span<const SeriesId> series) {
        std::vector<Array>& columns = batch.columns;
        // Where no numbers are held, nothing reads them, and zeros stand in.
        const Array numbers =
            columns.size() > time + 1
                ? columns.back()
                : Array{Type::i64, bytes_of(std::vector<std::int64_t>(batch.rows)), nullptr};
        columns[values] = columns[time];
        columns.resize(values + 1);
        for (std::size_t c = 0; c < values; ++c) {
            columns[c] = converted(columns[c], batch.rows, latest_types_[c].type);
        }
        const std::vector<Array> keys = keys_of(shards_, series);
        columns.insert(columns.end() - 1, keys.begin(), keys.end());
        take(std::move(batch), numbers);
    };
    for (Shard& shard : shards_) {
        shard.evict(time, watermark, partition_rows_, with_keys);
    }
}

std::unique_ptr<TableGraph> TableGraph::part(std::size_t index, const std::vector<Array>& like) {
    StreamOptions options;
    options.partition_rows = partition_rows_;
    options.placement = placement_;
    options.flag_floats = flag_floats_;
    std::unique_ptr<TableGraph> part(new TableGraph(plan_, options, true));
    part->latest_types_ = latest_types_;
    part->dormant_ = dormant_;
    for (std::size_t c = 0; c < plan_->columns.size() && !like.empty(); ++c) {
        part->latest_types_[c].type = like[c].type;
    }
    if (index < shards_.size()) {
        std::swap(part->shards_[index], shards_[index]);
        for (std::size_t i = 0; i < aggregators_.size(); ++i) {
            part->aggregators_[i].share_carries(aggregators_[i]);
        }
    }
    return part;
}

} // namespace windrow::engine
