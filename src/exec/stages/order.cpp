#include "src/exec/stages/order.hpp"

#include <numeric>

#include "src/core/failure.hpp"

namespace windrow::engine {
namespace {

bool follows(const runtime::Bytes& memory, std::size_t size, const runtime::Bytes& next) {
    const bool same_owner = !memory.owner_before(next) && !next.owner_before(memory);
    return memory ? same_owner && memory.get() + size == next.get() : !next;
}

// Where the first row of each code goes. Late rows go to `spare`.
Buffer<std::int64_t> first_places(const Groups& groups, Places shard_starts, std::int64_t spare) {
    Buffer<std::int64_t> first(groups.places.size() + 1);
    for (std::size_t shard = 0; shard + 1 < groups.shard_starts.size(); ++shard) {
        for (std::int64_t g = groups.shard_starts[shard]; g < groups.shard_starts[shard + 1]; ++g) {
            first[groups.own_codes[g]] = shard_starts[shard] + groups.places[g];
        }
    }
    first[groups.places.size()] = spare;
    return first;
}

} // namespace

TimeRange time_range(const Array& times, std::int64_t rows, std::int64_t first_number, bool at) {
    const Places ticks(times.as<std::int64_t>(), rows);
    if (ticks.empty()) {
        return {};
    }
    const bool sorted = std::ranges::is_sorted(ticks);
    const auto [least, most] =
        std::ranges::minmax(sorted ? Places(std::array{ticks.front(), ticks.back()}) : ticks);
    for (std::int64_t row = 0; (least == min_time || most == max_time || times.valid) && row < rows;
         ++row) {
        if (ticks[row] == min_time || ticks[row] == max_time ||
            (times.valid && times.validity()[row] == 0)) {
            throw Failure(Cause::data, "row {} (from 0){} has no time", first_number + row,
                          at ? " of the other table" : "");
        }
    }
    return {least, most, sorted};
}

std::vector<Array> ordered_columns(const Plan& plan, const Partition& partition) {
    const std::vector<Array>& all = partition.batch.columns;
    std::vector<Array> columns(all.begin(), all.begin() + std::ssize(plan.columns));
    columns.resize(plan.ordered_values());
    if (plan.query.timing) {
        columns.push_back({Type::i64, all[plan.time_column()].values, nullptr});
    }
    return columns;
}

bool are_contiguous(std::span<const Partition> partitions) {
    const auto breaks = [](const Partition& a, const Partition& b) {
        return !std::ranges::equal(
            a.batch.columns, b.batch.columns, [&](const Array& x, const Array& y) {
                return x.type == y.type &&
                       follows(x.values, a.batch.rows * ops::size_of(x.type), y.values) &&
                       follows(x.valid, a.batch.rows, y.valid);
            });
    };
    return std::ranges::adjacent_find(partitions, breaks) == partitions.end();
}

void move_into_order(const Plan& plan, const Partition& partition, Places shard_starts,
                     std::int64_t spare, const OrderedRows& to) {
    const std::int64_t rows = partition.batch.rows;
    const Groups& groups = partition.groups;
    const bool together = groups.codes.size() == 0;
    const Buffer<std::int64_t> first = first_places(groups, shard_starts, spare);
    std::vector<Array> arrays = ordered_columns(plan, partition);
    if (to.numbers.values && partition.numbers.values) {
        arrays.push_back(partition.numbers);
    } else if (to.numbers.values) {
        const Array numbers =
            together ? to.numbers.from(groups.places[0]) : Array::allocate(Type::i64, rows);
        std::iota(numbers.as<std::int64_t>(), numbers.as<std::int64_t>() + rows,
                  partition.first_number);
        arrays.push_back(numbers);
    }
    const std::vector<Array> targets = to.all_arrays();
    for (std::size_t c = 0; c < arrays.size(); ++c) {
        if (c >= plan.columns.size() && c < plan.ordered_values()) {
            continue; // a step writes it
        }
        if (!together) {
            deal(converted(arrays[c], rows, targets[c].type), groups.codes, first, targets[c]);
        } else if (const Array target = targets[c].from(groups.places[0]);
                   target.values != arrays[c].values) {
            copy_rows(arrays[c], rows, target);
        }
    }
}

std::vector<Array> in_input_order(std::vector<Array> ordered, const Groups& groups,
                                  Places shard_starts) {
    const Buffer<std::int64_t> first = first_places(groups, shard_starts, 0);
    return groups.codes.size() > 0 && !ordered.empty()
               ? undealt(std::move(ordered), groups.codes, first)
               : rows_in({0, std::move(ordered)}, {first[0], first[0]}).columns;
}

void sort_by_time(const OrderedRows& rows, Span series) {
    const std::vector<Array> arrays = rows.all_arrays();
    std::vector<std::int64_t> order;
    for (const ActiveSeries& own : std::span(&rows.series[series.lo], series.size())) {
        const Places times(rows.times() + own.first, own.held());
        const auto unsorted = std::ranges::is_sorted_until(times);
        if (unsorted == times.end()) {
            continue;
        }
        // Most rows are usually in their places already.
        const auto moved =
            std::upper_bound(times.begin(), unsorted, *std::min_element(unsorted, times.end()));
        const std::int64_t first = own.first + (moved - times.begin());
        order.resize(times.end() - moved);
        std::iota(order.begin(), order.end(), first);
        sort_stably(order, rows.times());
        for (const Array& array : arrays) {
            if (array.values) {
                copy_rows(gathered(array, order), 0, std::ssize(order), array, first);
            }
        }
    }
}

} // namespace windrow::engine
