// The Collector for rolling windows.
#include <map>
#include <numeric>

#include "src/exec/batch_builder.hpp"
#include "src/mpi/collector.hpp"
#include "src/runtime/jobs.hpp"

namespace windrow::mpi {
namespace {

// Results of some rows that one rank has dealt to one lane.
struct Returned {
    Batch results;
    std::int64_t first = 0; // position among those rows
    Array positions = {};   // of each, unless they are consecutive

    std::int64_t position(std::int64_t row) const {
        return first + (positions.values ? positions.as<std::int64_t>()[row] : row);
    }
    std::int64_t rows_before(std::int64_t end) const {
        const Places all(positions.as<std::int64_t>(), positions.values ? results.rows : 0);
        return positions.values ? std::ranges::lower_bound(all, end - first) - all.begin()
                                : std::clamp<std::int64_t>(end - first, 0, results.rows);
    }
    Returned part(Span rows) const {
        return {rows_in(results, rows), positions.values ? first : first + rows.lo,
                positions.values ? positions.from(rows.lo) : Array{}};
    }
};

class ReturningCollector final : public Collector {
public:
    ReturningCollector(Crew& crew, std::deque<Receipt> receipts, engine::Stream::Sink write)
        : crew_(crew), receipts_(std::move(receipts)), write_(std::move(write)),
          queues_(crew.world.size()) {}

    void add(int lane, std::span<const std::int64_t> starts,
             const engine::Results& results) override {
        const std::int64_t count = results.outputs.size();
        const Places numbers(count > 0 ? results.labels[0].as<std::int64_t>() : nullptr, count);
        for (Span rows; rows.hi < count;) {
            const auto home =
                std::ranges::upper_bound(starts, numbers[rows.hi]) - starts.begin() - 1;
            rows = {rows.hi, std::ranges::lower_bound(numbers, starts[home + 1]) - numbers.begin()};
            Batch own = rows_in({count, results.arrays}, rows);
            const bool consecutive = numbers[rows.hi - 1] - numbers[rows.lo] + 1 == rows.size();
            own.columns.insert(own.columns.end(), consecutive ? 0 : 1,
                               results.labels[0].from(rows.lo));
            const std::int64_t first = (consecutive ? numbers[rows.lo] : 0) - starts[home];
            keep_packed(packing_.full() ? packing_.size() - 1 : packing_.size());
            packing_.submit(own.rows, [=, tagged = 2 * lane + (consecutive ? 0 : 1)] {
                return std::pair(home, parcel_of(tagged, first, own));
            });
        }
    }

    void finish() override {
        keep_packed(0);
        for (Parcel& parcel : deliver(crew_, std::move(queues_))) {
            lanes_[parcel.label.lane / 2].parcels.push_back(std::move(parcel));
        }
        runtime::OrderedJobs<engine::Results> jobs(runtime::JobKind::place);
        for (; !receipts_.empty() || !jobs.empty(); write_(jobs.take())) {
            for (; !receipts_.empty() && !jobs.full(); receipts_.pop_front()) {
                const Receipt& receipt = receipts_.front();
                jobs.submit(receipt.lanes.label.rows,
                            [this, receipt, returned = take_for(receipt)] {
                                return in_order(receipt, returned);
                            });
            }
        }
    }

private:
    struct Lane {
        Parcels parcels; // a label's lane is doubled, and odd if the last column has positions
        Returned open;
        std::int64_t passed = 0; // rows of earlier receipts
    };

    void keep_packed(std::size_t left) {
        while (packing_.size() > left) {
            auto [home, parcel] = packing_.take();
            queues_[home].push_back(crew_.depot.keep(std::move(parcel)));
        }
    }

    // Their positions count through the receipt's rows, lane by lane.
    std::vector<Returned> take_for(const Receipt& receipt) {
        std::vector<Returned> all;
        std::int64_t start = 0;
        for (int index = 0; index < std::ssize(receipt.rows); start += receipt.rows[index++]) {
            Lane& lane = lanes_[index];
            const std::int64_t shift = start - lane.passed;
            lane.passed += receipt.rows[index];
            while (lane.open.results.rows > 0 || open_next(lane)) {
                const std::int64_t rows = lane.open.rows_before(lane.passed);
                if (rows == 0) {
                    break;
                }
                all.emplace_back(lane.open.part({0, rows})).first += shift;
                lane.open = lane.open.part({rows, lane.open.results.rows});
            }
        }
        return all;
    }

    bool open_next(Lane& lane) const {
        if (lane.parcels.empty()) {
            return false;
        }
        const Parcel parcel = std::move(lane.parcels.front());
        lane.parcels.pop_front();
        lane.open = {engine::unpack(crew_.depot.take(parcel)), parcel.label.first};
        if (std::vector<Array>& columns = lane.open.results.columns; parcel.label.lane % 2 == 1) {
            lane.open.positions = columns.back();
            columns.pop_back();
        }
        return true;
    }

    engine::Results in_order(const Receipt& receipt, const std::vector<Returned>& returned) const {
        const Batch lanes = engine::unpack(crew_.depot.take(receipt.lanes));
        std::vector<std::int64_t> next(receipt.rows.size() + 1);
        std::partial_sum(receipt.rows.begin(), receipt.rows.end(), next.begin() + 1);
        const Buffer<std::int64_t> sources(lanes.rows); // by position; -1 without a result
        std::ranges::fill(sources, -1);
        engine::BatchBuilder all(lanes.rows);
        for (const Returned& some : returned) {
            for (std::int64_t row = 0; row < some.results.rows; ++row) {
                sources[some.position(row)] = all.rows() + row;
            }
            all.append(some.results);
        }
        const Buffer<std::int64_t> places(lanes.rows);
        const Buffer<std::int64_t> numbers(lanes.rows);
        std::int64_t count = 0;
        for (std::int64_t row = 0; row < lanes.rows; ++row) {
            places[count] = sources[next[lanes.columns[0].as<std::uint32_t>()[row]]++];
            numbers[count] = receipt.first + row;
            count += places[count] >= 0 ? 1 : 0;
        }
        return {{0, count},
                gathered(all.batch(), Places(places.begin(), count)).columns,
                {{Type::i64, numbers.bytes(), nullptr}},
                receipt.first + lanes.rows};
    }

    Crew& crew_;
    std::deque<Receipt> receipts_;
    engine::Stream::Sink write_;
    std::vector<Parcels> queues_;
    std::map<int, Lane> lanes_;
    runtime::OrderedJobs<std::pair<std::int64_t, Parcel>> packing_{runtime::JobKind::place};
};

} // namespace

std::unique_ptr<Collector> returning_collector(Crew& crew, std::deque<Receipt> receipts,
                                               engine::Stream::Sink write) {
    return std::make_unique<ReturningCollector>(crew, std::move(receipts), std::move(write));
}

} // namespace windrow::mpi
