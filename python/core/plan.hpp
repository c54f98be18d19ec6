// A query bound to columns, and its blocking calls.
#pragma once

#include "python/core/arrow_table.hpp"
#include "python/core/tensor.hpp"

namespace windrow::python {

class Plan {
public:
    // `query` has members of a windrow_query by name.
    Plan(const nb::dict& query, const std::vector<std::pair<std::string, int>>& inputs,
         const Options& options);
    Plan(const nb::dict& query, const InputTable& table, const Options& options);

    const SharedPlan& get() const { return plan_; }
    const Options& options() const { return options_; }
    std::span<const windrow_field> inputs() const;
    std::span<const windrow_field> results() const;

    // Returns the rows that the query gives. If the results have fewer, they are worthless.
    std::int64_t compute(const nb::tuple& values, const nb::tuple& valid, const nb::tuple& results,
                         const nb::tuple& results_valid) const;
    ResultTable compute_arrow(const InputTable& table) const;

private:
    SharedPlan plan_;
    Options options_;
};

} // namespace windrow::python
