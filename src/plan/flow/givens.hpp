// The columns that a flow is given: those of its tables, what their rows are ordered by, and the
// labels of its results.
#pragma once

#include "src/plan/flow/names.hpp"

namespace windrow::engine {

class Givens {
public:
    // It keeps the references. `at` may be null.
    Givens(const Query& query, const Surroundings& surroundings, const OtherTable* at, Flow& flow,
           Values& values, Names& names)
        : query_(query), surroundings_(surroundings), at_(at), flow_(flow), values_(values),
          names_(names) {}

    void add_inputs(const Columns& columns);
    // For when the query's expressions, which may be keys, are among the inputs.
    void add_labels();

    Slot row_numbers();
    // Throws if `slot`, which is `what`, depends on a window.
    Slot without_window(Slot slot, const Place& place, std::string_view what);

private:
    Slot add_time(const std::string& name, const Surroundings& of, Phase phase,
                  std::size_t position);
    void name_time(const std::string& name, Slot time, Names::Table& among);
    Slot key(std::size_t k);
    void add_key(std::size_t k);
    void add_bucket_bounds();
    void add_other_table();
    void match_key(std::size_t k, Slot other);

    const Query& query_;
    const Surroundings& surroundings_;
    const OtherTable* at_;
    Flow& flow_;
    Values& values_;
    Names& names_;
    std::map<std::size_t, Slot> given_keys_;
};

} // namespace windrow::engine
