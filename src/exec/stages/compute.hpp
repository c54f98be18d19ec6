// The compute stage after the aggregates: the columns of `then`.
#pragma once

#include "src/exec/passthrough.hpp"

namespace windrow::engine {

class ThenColumns {
public:
    // It keeps the reference.
    ThenColumns(const Plan& plan, const StreamOptions& options);

    // Whether results must say which input rows they are of.
    bool needs_labels() const { return plan_.rolls() && !plan_.then.definitions.empty(); }

    // Holds what the results of these rows will need, until the rows before `passed` are released.
    // `first` and `lasting` are as for a stream.
    void keep(std::int64_t first, const Batch& batch, bool lasting);
    void release(std::int64_t passed) { inputs_.release(passed); }
    void spill() { inputs_.spill(); }
    std::int64_t bytes() const { return inputs_.bytes(); }

    // Adds the columns to the results of the aggregates. Several threads may do that at once.
    void extend(Results& results) const;

private:
    void compute(Batch& batch, const Results& results, std::int64_t first) const;

    const Plan& plan_;
    bool flag_floats_;
    std::string counted_from_; // says where the numbers of results begin, if not at the first
    Passthrough inputs_;
};

} // namespace windrow::engine
