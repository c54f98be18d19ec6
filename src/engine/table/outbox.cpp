#include "src/engine/table/outbox.hpp"

#include <algorithm>
#include <numeric>

namespace windrow::engine {

Order Outbox::order_at(const Batch& batch, std::int64_t row) const {
    return {batch.columns[0].as<std::int64_t>()[row],
            tied_ ? batch.columns[1].as<std::int64_t>()[row] : 0};
}

void Outbox::sort(const Batch& batch, std::vector<std::int64_t>& rows) const {
    const auto earlier = [&](std::int64_t a, std::int64_t b) {
        return order_at(batch, a) < order_at(batch, b);
    };
    const std::int64_t* const rank = batch.columns[0].as<std::int64_t>();
    const auto [least, most] =
        std::minmax_element(rows.begin(), rows.end(),
                            [&](std::int64_t a, std::int64_t b) { return rank[a] < rank[b]; });
    const std::int64_t base = rank[*least];
    if (WideTicks{rank[*most]} - base > 2 * std::ssize(rows)) {
        std::sort(rows.begin(), rows.end(), earlier);
        return;
    }
    // Row numbers and bucket numbers lie close together, so they can be counted.
    std::vector<std::int64_t> ends(rank[*most] - base + 2);
    for (const std::int64_t row : rows) {
        ++ends[rank[row] - base + 1];
    }
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    for (const std::int64_t row : std::vector(rows)) {
        rows[ends[rank[row] - base]++] = row;
    }
    for (std::size_t i = 0; tied_ && i + 1 < ends.size(); ++i) {
        const std::span tie(rows.begin() + (i > 0 ? ends[i - 1] : 0), rows.begin() + ends[i]);
        if (!std::is_sorted(tie.begin(), tie.end(), earlier)) {
            std::sort(tie.begin(), tie.end(), earlier);
        }
    }
}

Batch Outbox::exchange(Batch results, Order pending) {
    Order first = first_waiting_;
    bool in_order = true;
    for (std::int64_t row = 0; row < results.rows; ++row) {
        const Order order = order_at(results, row);
        in_order = in_order && order < pending && (row == 0 || order_at(results, row - 1) < order);
        first = std::min(first, order);
    }
    if (in_order && first_waiting_ >= pending) {
        return results;
    }

    waiting_.resize(results.columns.size());
    if (waiting() > 0 || first >= pending) {
        for (std::size_t c = 0; c < waiting_.size(); ++c) {
            waiting_[c].append(results.columns[c], results.rows);
            results.columns[c] = waiting_[c].array();
        }
        results.rows = waiting();
    }
    first_waiting_ = first;
    if (first >= pending) {
        return {0, results.columns};
    }

    std::vector<std::int64_t> ready;
    std::vector<std::int64_t> rest;
    ready.reserve(results.rows);
    first_waiting_ = {dusk, dusk};
    for (std::int64_t row = 0; row < results.rows; ++row) {
        const Order order = order_at(results, row);
        (order < pending ? ready : rest).push_back(row);
        first_waiting_ = order < pending ? first_waiting_ : std::min(first_waiting_, order);
    }
    sort(results, ready);
    fork_(waiting_.size(), results.rows, [&](std::size_t c) {
        waiting_[c].clear();
        waiting_[c].append(gathered(results.columns[c], rest), std::ssize(rest));
        results.columns[c] = gathered(results.columns[c], ready);
    });
    results.rows = std::ssize(ready);
    return results;
}

} // namespace windrow::engine
