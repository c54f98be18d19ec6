#include "src/exec/spill/spilled_table.hpp"

#include <bit>
#include <numeric>

namespace windrow::engine {
namespace {

constexpr int sorter_share = 8; // of the budget
constexpr int part_bits = 22;   // two digits for sort_stably
constexpr std::int64_t bits_per_known_key = 32;
constexpr std::int64_t least_known_bits = 1 << 18;

// The time of a row that belongs to no window, and only says that its key has appeared.
constexpr std::int64_t no_time = min_time;

std::vector<std::size_t> row_keys(const Plan& plan, bool disordered) {
    const std::size_t part = plan.time_column() + (plan.query.timing ? 2 : 1);
    return disordered || plan.at_rows ? std::vector{part, plan.time_column()} : std::vector{part};
}

Array counted_from(std::int64_t first, std::int64_t rows) {
    Array numbers = Array::allocate(Type::i64, rows);
    std::iota(numbers.as<std::int64_t>(), numbers.as<std::int64_t>() + rows, first);
    return numbers;
}

Array complements(const Array& numbers, std::int64_t rows) {
    Array all = Array::allocate(Type::i64, rows);
    std::ranges::transform(Places(numbers.as<std::int64_t>(), rows), all.as<std::int64_t>(),
                           std::bit_not());
    return all;
}

} // namespace

SpilledTable::SpilledTable(const Plan& plan, TableGraph& graph, const StreamOptions& options,
                           std::int64_t watermark)
    : plan_(plan), graph_(graph), budget_(plan, options.memory),
      disordered_(plan.query.timing && options.lateness > 0), first_watermark_(watermark),
      rows_(row_keys(plan, disordered_), options.memory / sorter_share),
      results_(plan.rolls() ? std::vector<std::size_t>{0} : std::vector<std::size_t>{0, 1},
               options.memory / sorter_share),
      delivered_(graph.delivered()) {
    note_known_keys();
    graph_.evict_results(
        [this](const Results& results) { results_.add(batch_with_order(results)); });
    if (disordered_) {
        graph_.evict_rows(watermark, std::bind_front(&SpilledTable::add_rows, this));
    }
    graph_.evict_waiting(std::bind_front(&SpilledTable::add_at_rows, this));
    if (plan_.query.keys == 0) {
        budget_.check(graph_.holdings(), false);
    }
}

void SpilledTable::note_known_keys() {
    known_.resize(std::bit_ceil<std::uint64_t>(
        std::max(bits_per_known_key * graph_.holdings().keys, least_known_bits)));
    graph_.list_keys([this](const Batch& keys) {
        for (const std::uint64_t hash : hashes_of(keys.columns, keys.rows)) {
            known_[bit_of(hash)] = true;
        }
    });
}

void SpilledTable::add(const RoundInput& input) {
    std::ranges::for_each(input.partitions, [this](const Partition& of) { add(of, false); });
    std::ranges::for_each(input.at.partitions, [this](const Partition& of) { add(of, true); });
}

void SpilledTable::add(const Partition& partition, bool at) {
    Batch batch = partition.batch;
    const Array numbers = partition.numbers.values
                              ? partition.numbers
                              : counted_from(partition.first_number, batch.rows);
    // Keys come out in the order of their first rows, which sorting by time would lose.
    if (disordered_ && plan_.query.keys > 0 && !plan_.rolls()) {
        const Buffer<std::int64_t> first_rows = group(plan_, partition, 1).first_rows;
        const Batch firsts = gathered(batch, first_rows);
        std::fill_n(firsts.columns.back().as<std::int64_t>(), firsts.rows, no_time);
        add_rows(firsts, gathered(numbers, first_rows));
    }
    if (!partition.late.empty()) {
        const Array times = Array::allocate(Type::i64, batch.rows);
        copy_rows(std::exchange(batch.columns.back(), times), batch.rows, times);
        for (const std::int64_t row : partition.late) {
            times.as<std::int64_t>()[row] = no_time;
        }
    }
    at ? add_at_rows(std::move(batch), numbers) : add_rows(std::move(batch), numbers);
}

// Zeros stand in for the values that they lack.
void SpilledTable::add_at_rows(Batch batch, const Array& numbers) {
    const runtime::Bytes zeros = bytes_of(std::vector<std::int64_t>(batch.rows));
    const std::span<const Array> like = rows_.like().empty() ? graph_.types() : rows_.like();
    batch.columns.insert(batch.columns.begin(), plan_.columns.size(), {});
    for (std::size_t c = 0; c < plan_.columns.size(); ++c) {
        batch.columns[c] = {like[c].type, zeros, nullptr};
    }
    const Array marked = complements(numbers, batch.rows);
    add_rows(std::move(batch), marked);
}

void SpilledTable::add_rows(Batch batch, const Array& numbers) {
    const std::span keys = std::span(batch.columns).subspan(plan_.key_column(0), plan_.query.keys);
    for (Array& key : keys) { // as the graph gives them
        key = key.strings ? key : converted(key, batch.rows, ops::widened(key.type));
    }
    const Buffer<std::uint64_t> parts = hashes_of(keys, batch.rows);
    for (std::uint64_t& hash : parts) {
        hash = known_[bit_of(hash)] ? shard_of(hash, graph_.shards())
                                    : graph_.shards() + (hash >> (65 - part_bits));
    }
    batch.columns.insert(batch.columns.end(), {numbers, {Type::i64, parts.bytes(), nullptr}});
    rows_.add(batch);
}

void SpilledTable::finish(const Stream::Sink& sink) {
    const std::int64_t rows = budget_.least_round_rows(graph_.usual_round_rows());
    rows_.drain(rows, std::bind_front(&SpilledTable::run_parts, this));
    begin_part(max_time);
    running_.reset();
    runtime::return_idle_memory();
    results_.drain(graph_.partition_rows(), [&](const Batch& sorted) { deliver(sorted, sink); });
}

// Only a part that may go on in another batch, or has a shard, needs a graph to itself.
void SpilledTable::run_parts(const Batch& sorted) {
    const Places parts(sorted.columns.back().as<std::int64_t>(), sorted.rows);
    for (Span rows; rows.hi < sorted.rows;) {
        const std::int64_t part = parts[rows.hi];
        const bool alone =
            part == part_ || part == parts.back() || std::cmp_less(part, graph_.shards());
        rows = {rows.hi,
                std::ranges::lower_bound(parts, alone ? part + 1 : parts.back()) - parts.begin()};
        if (part != part_) {
            begin_part(part);
        }
        run_round(round_of(sorted, rows));
    }
}

// Ends those before it, among which are shards that get no more rows.
void SpilledTable::begin_part(std::int64_t part) {
    while (part_ < part) {
        if (running_) {
            run_round({{}, true});
        }
        part_ = std::cmp_less(part_ + 1, graph_.shards()) ? part_ + 1 : part;
        running_ = graph_.part(part_, rows_.like());
    }
    newest_ = min_time;
}

// `batch` is as it was sorted.
void SpilledTable::add_sorted(Batch batch, bool at, Arrivals& to) {
    if (batch.rows == 0) {
        return;
    }
    Partition& partition = to.partitions.emplace_back();
    std::vector<Array>& columns = batch.columns;
    partition.numbers = at ? complements(columns.end()[-2], batch.rows) : columns.end()[-2];
    columns.resize(columns.size() - 2);
    columns.erase(columns.begin(), columns.begin() + (at ? std::ssize(plan_.columns) : 0));
    for (std::int64_t row = 0; plan_.query.timing && row < batch.rows; ++row) {
        const std::int64_t time = columns.back().as<std::int64_t>()[row];
        newest_ = std::max(newest_, time);
        if (time == no_time) {
            partition.late.push_back(row);
        }
    }
    partition.batch = std::move(batch);
}

RoundInput SpilledTable::round_of(const Batch& sorted, Span rows) {
    RoundInput input{{}, rows.hi < sorted.rows};
    for (std::int64_t first = rows.lo; first < rows.hi; first += graph_.partition_rows()) {
        const Batch some =
            rows_in(sorted, {first, std::min(first + graph_.partition_rows(), rows.hi)});
        std::array<std::vector<std::int64_t>, 2>
            places; // of the table's own rows, and of the other's
        for (std::int64_t row = 0; plan_.at_rows && row < some.rows; ++row) {
            places[some.columns.end()[-2].as<std::int64_t>()[row] < 0 ? 1 : 0].push_back(row);
        }
        add_sorted(places[1].empty() ? some : gathered(some, places[0]), false, input);
        add_sorted(gathered(some, places[1]), true, input.at);
    }
    input.watermark = std::max(first_watermark_, newest_);
    input.at.watermark = newest_;
    return input;
}

void SpilledTable::run_round(RoundInput input) {
    const RoundInput further{{{}, input.watermark}, input.last};
    do {
        RoundUnderWay round(*running_, std::exchange(input, further));
        for (const auto& [piece, results] : round.wait()) {
            results_.add(batch_with_order(results));
        }
    } while (running_->has_more());
    if (further.last) {
        return running_.reset();
    }
    Holdings held = running_->holdings();
    held.elsewhere = budget_.at_rest(graph_.holdings());
    budget_.check(held, false);
}

void SpilledTable::deliver(const Batch& sorted, const Stream::Sink& sink) {
    const auto arrays =
        sorted.columns.end() - (std::ssize(plan_.results) - std::ssize(plan_.then.definitions));
    Results results{{delivered_, delivered_ + sorted.rows},
                    {arrays, sorted.columns.end()},
                    {sorted.columns.begin() + (plan_.rolls() ? 0 : 2), arrays}};
    if (plan_.rolls()) {
        results.rows_passed = results.labels[0].as<std::int64_t>()[sorted.rows - 1] + 1;
    } else {
        results.order = {sorted.columns[0], sorted.columns[1]};
    }
    delivered_ += sorted.rows;
    sink(std::move(results));
}

} // namespace windrow::engine
