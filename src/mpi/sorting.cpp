// The Collector for the buckets and totals of keys.
#include "src/exec/spill/sorter.hpp"
#include "src/mpi/collector.hpp"

namespace windrow::mpi {
namespace {

using Order = std::array<std::int64_t, 2>;

Order order_of(const Batch& results, std::int64_t row) {
    return {results.columns[0].as<std::int64_t>()[row], results.columns[1].as<std::int64_t>()[row]};
}

// Of every so many results, for at most a few hundred.
struct Sample {
    std::vector<Order> orders;
    std::int64_t step = 1;
    std::int64_t seen = 0;

    void see(const Batch& results) {
        constexpr std::size_t most = 512;
        for (const std::int64_t first = std::exchange(seen, seen + results.rows);
             std::ssize(orders) * step < seen;) {
            orders.push_back(order_of(results, std::ssize(orders) * step - first));
            if (orders.size() == most) {
                std::erase_if(orders,
                              [odd = true](const Order& /*any*/) mutable { return odd = !odd; });
                step *= 2;
            }
        }
    }
    auto members() { return std::tie(orders, step, seen); }
};

class SortingCollector final : public Collector {
public:
    SortingCollector(Crew& crew, std::size_t arrays, engine::Stream::Sink write)
        : crew_(crew), arrays_(static_cast<std::ptrdiff_t>(arrays)), write_(std::move(write)) {}

    void add(int lane, std::span<const std::int64_t> /*starts*/,
             const engine::Results& results) override {
        if (!results.outputs.empty()) {
            const Batch batch = engine::batch_with_order(results);
            sample_.see(batch);
            parcels_.push_back(crew_.depot.keep(parcel_of(lane, 0, batch)));
        }
    }

    void finish() override {
        engine::Sorter sorter({0, 1}, crew_.memory / 4);
        std::vector<Parcels> queues = cut_at(limits(), sorter);
        deliver(crew_, std::move(queues),
                [&](const Parcel& parcel) { sorter.add(crew_.depot.open(parcel)); });
        sorter.drain(ops::block_rows * 4, [this](const Batch& sorted) {
            const auto arrays = sorted.columns.end() - arrays_;
            write_({{0, sorted.rows},
                    {arrays, sorted.columns.end()},
                    {sorted.columns.begin() + 2, arrays}});
        });
    }

private:
    // Where the stretch of each rank but the first begins. Later ones may have none.
    std::vector<Order> limits() const {
        std::vector<std::pair<Order, std::int64_t>> weighed;
        std::int64_t all = 0;
        for (const Sample& sample : crew_.world.gather_any(sample_)) {
            for (const Order& order : sample.orders) {
                all += weighed.emplace_back(order, sample.step).second;
            }
        }
        std::ranges::sort(weighed);
        std::vector<Order> found;
        std::int64_t before = 0;
        for (const auto& [order, weight] : weighed) {
            if (before * crew_.world.size() >= all * (std::ssize(found) + 1)) {
                found.push_back(order);
            }
            before += weight;
        }
        return found;
    }

    std::vector<Parcels> cut_at(const std::vector<Order>& limits, engine::Sorter& own) {
        std::vector<Parcels> queues(crew_.world.size());
        for (; !parcels_.empty(); parcels_.pop_front()) {
            const Batch batch = engine::unpack(crew_.depot.take(parcels_.front()));
            for (Span rows; rows.hi < batch.rows;) {
                const auto limit = std::ranges::upper_bound(limits, order_of(batch, rows.hi));
                for (rows.lo = rows.hi;
                     rows.hi < batch.rows &&
                     (limit == limits.end() || order_of(batch, rows.hi) < *limit);) {
                    ++rows.hi;
                }
                const auto to = limit - limits.begin();
                to == crew_.world.rank()
                    ? own.add(rows_in(batch, rows))
                    : queues[to].push_back(crew_.depot.keep(parcel_of(0, 0, rows_in(batch, rows))));
            }
        }
        return queues;
    }

    Crew& crew_;
    std::ptrdiff_t arrays_;
    engine::Stream::Sink write_;
    Sample sample_;
    Parcels parcels_;
};

} // namespace

std::unique_ptr<Collector> sorting_collector(Crew& crew, std::size_t arrays,
                                             engine::Stream::Sink write) {
    return std::make_unique<SortingCollector>(crew, arrays, std::move(write));
}

} // namespace windrow::mpi
