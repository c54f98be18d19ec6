// The columns of another table that a plan uses beside its windows' results, kept until those come.
#pragma once

#include "src/exec/passthrough.hpp"

namespace windrow::engine {

class OtherColumns {
public:
    // It keeps the reference.
    explicit OtherColumns(const Plan& plan) : passed_(plan.at_passed) {}

    // `first` is the number of its first row.
    void keep(std::int64_t first, const Batch& batch) {
        Batch used{passed_.empty() ? 0 : batch.rows, {}};
        for (const std::size_t column : passed_) {
            used.columns.push_back(batch.columns[column]);
        }
        held.add(first, std::move(used));
    }

    // Passes on some results of the first table as the next section takes them, in pieces, each
    // with the number of its first result.
    void join(const Results& results, const std::function<void(Batch, std::int64_t)>& take) const {
        std::int64_t first = results.outputs.lo;
        if (passed_.empty()) {
            return take(batch_of(results), first);
        }
        held.join({results.outputs, batch_of(results).columns, results.labels}, [&](Batch batch) {
            std::rotate(batch.columns.begin(), batch.columns.begin() + std::ssize(passed_),
                        batch.columns.end());
            const std::int64_t own = std::exchange(first, first + batch.rows);
            take(std::move(batch), own);
        });
    }

    Passthrough held;

private:
    const std::vector<std::size_t>& passed_;
};

} // namespace windrow::engine
