#include "src/engine/table/outbox.hpp"

#include <algorithm>
#include <numeric>

namespace windrow::engine {
namespace {

using Rows = Tape<std::int64_t>;

// Where each row of a batch belongs. No two have the same order.
struct Orders {
    const std::int64_t* rank;
    const std::int64_t* tie; // may be null

    Orders(const Batch& batch, bool tied)
        : rank(batch.columns[0].as<std::int64_t>()),
          tie(tied ? batch.columns[1].as<std::int64_t>() : nullptr) {}

    Order operator[](std::int64_t row) const { return {rank[row], tie != nullptr ? tie[row] : 0}; }
    bool before(std::int64_t row, Order order) const {
        return rank[row] != order.first ? rank[row] < order.first
                                        : (*this)[row].second < order.second;
    }
    bool operator()(std::int64_t a, std::int64_t b) const { return before(a, (*this)[b]); }
};

// Their ranks lie from `least` to `most`.
Rows sorted_rows(const Rows& rows, Orders orders, std::int64_t least, std::int64_t most) {
    const WideTicks ranks = WideTicks{most} - least + 1;
    if (ranks > 2 * WideTicks{rows.size()}) {
        std::sort(rows.begin(), rows.end(), orders);
        return rows;
    }
    // Row numbers and bucket numbers lie close together, so they can be counted.
    Rows sorted;
    sorted.resize(rows.size());
    if (orders.tie == nullptr && ranks == rows.size()) { // each occurs once
        for (const std::int64_t row : rows) {
            sorted[orders.rank[row] - least] = row;
        }
        return sorted;
    }
    std::vector<std::int64_t> ends(most - least + 2);
    for (const std::int64_t row : rows) {
        ++ends[orders.rank[row] - least + 1];
    }
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    for (const std::int64_t row : rows) {
        sorted[ends[orders.rank[row] - least]++] = row;
    }
    for (std::size_t i = 0; orders.tie != nullptr && i + 1 < ends.size(); ++i) {
        const std::span tie(sorted.begin() + (i > 0 ? ends[i - 1] : 0), sorted.begin() + ends[i]);
        if (!std::is_sorted(tie.begin(), tie.end(), orders)) {
            std::sort(tie.begin(), tie.end(), orders);
        }
    }
    return sorted;
}

[[gnu::flatten]] bool all_in_order(Orders orders, std::int64_t rows, Order pending) {
    for (std::int64_t row = 1; row < rows; ++row) {
        if (!orders(row - 1, row)) {
            return false;
        }
    }
    return rows == 0 || orders.before(rows - 1, pending);
}

} // namespace

Batch Outbox::exchange(Batch results, Order pending) {
    Orders orders(results, tied_);
    if (first_waiting_ >= pending && all_in_order(orders, results.rows, pending)) {
        return results;
    }
    for (std::int64_t row = 0; row < results.rows && first_waiting_ >= pending; ++row) {
        first_waiting_ = std::min(first_waiting_, orders[row]);
    }

    waiting_.resize(results.columns.size());
    if (waiting() > 0 || first_waiting_ >= pending) {
        for (std::size_t c = 0; c < waiting_.size(); ++c) {
            waiting_[c].append(results.columns[c], results.rows);
            results.columns[c] = waiting_[c].array();
        }
        results.rows = waiting();
        orders = {results, tied_};
    }
    if (first_waiting_ >= pending) {
        return {0, results.columns};
    }

    Rows ready;
    ready.resize(results.rows);
    std::int64_t count = 0;
    std::int64_t least = dusk;
    std::int64_t most = dawn;
    std::vector<std::int64_t> rest;
    first_waiting_ = {dusk, dusk};
    for (std::int64_t row = 0; row < results.rows; ++row) {
        if (orders.before(row, pending)) {
            least = std::min(least, orders.rank[row]);
            most = std::max(most, orders.rank[row]);
            ready[count++] = row;
        } else {
            rest.push_back(std::int64_t{row});
            first_waiting_ = std::min(first_waiting_, orders[row]);
        }
    }
    ready.resize(count);
    ready = sorted_rows(ready, orders, least, most);

    Batch due{count, {}};
    for (std::size_t c = 0; c < waiting_.size(); ++c) {
        const Array& column = results.columns[c];
        waiting_[c].clear();
        waiting_[c].append(gathered(column, rest), std::ssize(rest));
        due.columns.push_back(Array::allocate(column.type, count, column.valid != nullptr));
    }
    for_each_piece(fork_, waiting_.size(), count, [&](std::size_t c, Span piece) {
        gather(results.columns[c], Places(&ready[piece.lo], piece.size()),
               due.columns[c].from(piece.lo));
    });
    return due;
}

} // namespace windrow::engine
