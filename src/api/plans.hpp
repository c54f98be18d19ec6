#pragma once

#include <deque>

#include "src/api/arrow/schema.hpp"
#include "src/api/boundary.hpp"
#include "src/exec/handles/chunks.hpp"

// Copies share the names that their fields point to.
struct windrow_plan {
    using Sink = std::function<void(windrow::Span outputs, const std::vector<windrow::Array>&)>;

    windrow::engine::SharedPlan bound;
    std::vector<windrow_field> inputs;
    std::vector<windrow_field> results;
    std::vector<std::size_t>
        order; // of the inputs in a stream: values, keys, time; then likewise of another table
    std::size_t at_inputs = 0; // the last ones, which are that table's
    std::size_t labels = 0;    // the first results, which say what window a row is of
    std::shared_ptr<const windrow::api::ArrowTable> arrow; // with a column for each input, or null
    std::int64_t lateness = 0;
    bool drop_late = false;
    std::shared_ptr<std::deque<std::string>> names = std::make_shared<std::deque<std::string>>();

    // Whether its jobs are those of a table, whose tasks submit further ones.
    bool has_stages() const { return !bound->is_plain(); }
    // Whether the number of input rows alone tells that of the results.
    bool has_fixed_rows() const {
        return labels == 0 && (!bound->query.where || at_inputs > 0) && !bound->query.having;
    }

    bool is_at(std::size_t input) const { return input + at_inputs >= inputs.size(); }
    // The part of `order` that is of one table.
    std::span<const std::size_t> order_of(bool at) const {
        const std::size_t own = order.size() - bound->at_rowwise.given;
        return at ? std::span(order).subspan(own) : std::span(order).first(own);
    }

    // `sink` gets an array for each of `results`, and never no rows.
    windrow::engine::Stream::Sink to(Sink sink) const;
    // One table's part of a batch of `inputs`, as a stream takes it.
    windrow::Batch ordered(const windrow::Batch& batch, bool at = false) const;
};

namespace windrow::api {

// Throw unless there is a plan, and it takes that kind of input.
const windrow_plan& for_plain(const windrow_plan* plan);
const windrow_plan& for_arrow(const windrow_plan* plan);
// Throws unless the plan has another table just if the call has one. `instead` takes such a plan.
void require_tables(const windrow_plan& plan, bool at, std::string_view instead);

} // namespace windrow::api
