// A query bound to columns, and its blocking calls.
#pragma once

#include <optional>

#include "python/core/arrow_table.hpp"
#include "python/core/tensor.hpp"

namespace windrow::python {

class Plan {
public:
    using Fields = std::vector<std::pair<std::string, int>>;

    // `query` has members of a windrow_query by name. `at` is another table, if there is one.
    Plan(const nb::dict& query, const Fields& inputs, const Options& options,
         const std::optional<Fields>& at);
    Plan(const nb::dict& query, const InputTable& table, const Options& options,
         const InputTable* at);

    const SharedPlan& get() const { return plan_; }
    const Options& options() const { return options_; }
    std::span<const windrow_field> inputs() const;
    std::span<const windrow_field> results() const;

    // Returns the rows that the query gives. If the results have fewer, they are worthless.
    std::int64_t compute(const nb::tuple& values, const nb::tuple& valid, const nb::tuple& results,
                         const nb::tuple& results_valid) const;
    ResultTable compute_arrow(const InputTable& table, const InputTable* at) const;

private:
    SharedPlan plan_;
    Options options_;
    std::size_t at_inputs_ = 0;
};

} // namespace windrow::python
