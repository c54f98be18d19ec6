#include "src/mpi/lanes.hpp"

#include <numeric>

#include "src/exec/stages/derive.hpp"
#include "src/exec/stages/group.hpp"

namespace windrow::mpi {
namespace {

constexpr std::int64_t sampled_rows = 1 << 15;
// Sharing a key costs a few milliseconds, whatever its size.
constexpr double least_common_share = 1.0 / 128;
// Unlike that of the shards, or a rank's keys would crowd in a few of those.
constexpr std::uint64_t rank_seed = 0x9e3779b97f4a7c15;

Buffer<std::uint32_t> identified(engine::Keys& known, const Batch& keys) {
    Buffer<std::uint32_t> series(keys.rows);
    known.identify(keys.columns.data(), {series.begin(), series.end()});
    return series;
}

Batch keys_with_share(const engine::Keys& known, const std::vector<double>& shares, double least) {
    std::vector<std::uint32_t> chosen;
    std::vector<double> own;
    for (std::uint32_t series = 0; series < shares.size(); ++series) {
        if (shares[series] >= least) {
            chosen.push_back(series);
            own.push_back(shares[series]);
        }
    }
    Batch keys{std::ssize(chosen), known.values_of(chosen)};
    keys.columns.push_back({Type::f64, bytes_of(std::move(own)), nullptr});
    return keys;
}

Times times_at(const Array& times, Places rows) {
    Times all;
    for (const std::int64_t row : times.values ? rows : Places()) {
        if (const std::int64_t time = times.as<std::int64_t>()[row]; time >= all.most) {
            all.least = std::min(all.least, all.most = time);
        } else {
            all.append({time, time});
        }
    }
    return all;
}

} // namespace

// The rows that pass the filter.
struct Lanes::Placed {
    Batch keys;
    Array times;
    Buffer<std::int64_t> kept; // if not all
};

Lanes::Lanes(const engine::Plan& plan, int ranks, bool numbered)
    : plan_(plan), ranks_(ranks), numbered_(numbered), common_{plan.query.keys == 0 ? 1 : 0, {}} {}

Lanes::Placed Lanes::place(const Batch& rows, std::int64_t first, bool at) const {
    engine::Deriver::Derived own{{rows.rows, {}}};
    if (plan_.sections.empty()) {
        own.batch.columns.assign(rows.columns.begin() + std::ssize(plan_.columns),
                                 rows.columns.end());
    } else {
        own = engine::Deriver(plan_, false).place(at, rows, first);
    }
    Placed placed{own.batch, plan_.query.timing ? own.batch.columns.back() : Array{}, own.kept};
    placed.keys.columns.resize(plan_.query.keys);
    return placed;
}

std::string Lanes::sample(const Batch& rows) const {
    if (plan_.query.keys == 0 || rows.rows == 0) {
        return {};
    }
    const Batch keys = place(rows_in(rows, {0, std::min(rows.rows, sampled_rows)}), 0, false).keys;
    engine::Keys known(plan_.query.keys, true);
    const Buffer<std::uint32_t> series = identified(known, keys);
    std::vector<double> shares(known.count());
    std::ranges::for_each(series, [&](std::uint32_t own) { shares[own] += 1 / double(keys.rows); });
    if (keys.rows == 0) {
        return {};
    }
    const engine::PackedBatch packed =
        engine::pack(keys_with_share(known, shares, least_common_share / 2));
    return {reinterpret_cast<const char*>(packed.bytes.get()), std::size_t(packed.size)};
}

void Lanes::choose_common(const std::vector<std::string>& samples) {
    engine::Keys known(plan_.query.keys, true);
    std::vector<double> shares;
    double ranks = 0;
    for (const std::string& sample : samples) {
        if (sample.empty()) {
            continue;
        }
        const engine::PackedBatch packed{runtime::allocate(sample.size()), std::ssize(sample)};
        sample.copy(reinterpret_cast<char*>(packed.bytes.get()), sample.size());
        const Batch keys = engine::unpack(packed);
        const Buffer<std::uint32_t> series = identified(known, keys);
        shares.resize(known.count());
        for (std::int64_t row = 0; row < keys.rows; ++row) {
            shares[series[row]] += keys.columns.back().as<double>()[row];
        }
        ++ranks;
    }
    // Rolling windows have as many results as rows, so only a key that upsets the balance gains.
    const double least = std::max(least_common_share, plan_.rolls() ? 0.5 / ranks_ : 0);
    if (!shares.empty()) {
        common_ = keys_with_share(known, shares, least * ranks);
        common_.columns.pop_back();
    }
}

Batch Lanes::key_of(int lane) const { return rows_in(common_, {lane - ranks_, lane - ranks_ + 1}); }

Buffer<std::uint32_t> Lanes::lanes_of(const Placed& placed) const {
    const Batch& keys = placed.keys;
    Buffer<std::uint32_t> lanes(keys.rows);
    std::ranges::fill(lanes, 0);
    if (common_.rows > 0 && !keys.columns.empty()) {
        engine::Keys known(plan_.query.keys, true);
        identified(known, common_);
        lanes = identified(known, keys);
    }
    const bool all_common = keys.rows == 0 || std::ranges::max(lanes) < common_.rows;
    const Buffer<std::uint64_t> hashes =
        engine::hashes_of(keys.columns, all_common ? 0 : keys.rows, rank_seed);
    for (std::int64_t row = 0; row < keys.rows; ++row) {
        lanes[row] =
            lanes[row] < common_.rows ? ranks_ + lanes[row] : engine::shard_of(hashes[row], ranks_);
    }
    return lanes;
}

Lanes::Dealt Lanes::deal(const Batch& rows, std::int64_t first, bool at) const {
    const Placed placed = place(rows, first, at);
    const Buffer<std::uint32_t> lanes = lanes_of(placed);
    std::vector<std::int64_t> sizes(count());
    std::ranges::for_each(lanes, [&](std::uint32_t lane) { ++sizes[lane]; });
    std::vector<std::int64_t> ends(count());
    std::exclusive_scan(sizes.begin(), sizes.end(), ends.begin(), std::int64_t{0});
    const Buffer<std::int64_t> by_lane(lanes.size());
    for (std::int64_t row = 0; row < lanes.size(); ++row) {
        by_lane[ends[lanes[row]]++] = row;
    }

    Batch sent = rows;
    if (numbered_ && !at) {
        const Array& offsets = sent.columns.emplace_back(Array::allocate(Type::u32, rows.rows));
        std::iota(offsets.as<std::uint32_t>(), offsets.as<std::uint32_t>() + rows.rows, 0);
    }
    const bool filtered = lanes.size() < rows.rows;
    Dealt dealt;
    for (int lane = 0; lane < count(); ++lane) {
        const std::span own(by_lane.begin() + ends[lane] - sizes[lane], sizes[lane]);
        const Times times = times_at(placed.times, own);
        for (std::size_t i = 0; filtered && i < own.size(); ++i) {
            own[i] = placed.kept[own[i]];
        }
        if (!own.empty()) {
            dealt.parcels.emplace_back(parcel_of(lane, first, sent, own)).label.times = times;
        }
    }
    if (plan_.rolls() && at == plan_.query.at) {
        Array all{Type::u32, lanes.bytes(), nullptr};
        if (filtered) {
            const Array of_kept = std::exchange(all, Array::allocate(Type::u32, rows.rows));
            std::fill_n(all.as<std::uint32_t>(), rows.rows, count());
            scatter(of_kept, placed.kept, all);
        }
        dealt.receipt = {first, std::move(sizes), parcel_of(0, first, {rows.rows, {all}})};
    }
    return dealt;
}

} // namespace windrow::mpi
