// Columns that are computed from a query's results and, for a rolling window, each row's inputs.
#pragma once

#include "src/engine/passthrough.hpp"

namespace windrow::engine {

// All results of a query: the aggregates of each measure in turn, and then those columns. Throws a
// usage Failure for a bad query.
std::vector<ResultKind> results_of(const Query& query, const Columns& columns);

// Adds those columns to the results of another stream, in the thread that gets them.
class ThenStream final : public Stream {
public:
    ThenStream(const Query& query, const Columns& columns, StreamOptions options, Sink sink);

    void push(const Batch& batch, bool lasting, bool last) override;
    void skip(const Totals& totals) override;
    void flush() override { inner_->flush(); }
    void finish() override { inner_->finish(); }
    std::int64_t partition_rows() const override { return inner_->partition_rows(); }

private:
    void deliver(Results results);
    void extend(Batch& batch, const Results& results, std::int64_t first) const;

    std::vector<std::vector<Definition>> definitions_; // each after those that it may use
    bool rolling_;
    bool flag_floats_;
    std::string counted_from_; // says where the numbers of results begin, if not at the first
    Sink sink_;
    std::vector<std::size_t> passed_; // the input columns that are used
    std::vector<std::string> names_;  // of those, and of all results
    Passthrough passthrough_;
    std::unique_ptr<Stream> inner_;
};

} // namespace windrow::engine
