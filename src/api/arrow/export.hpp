// A plan's results as Arrow structs, which the caller releases, at any time and in any thread.
#pragma once

#include "src/api/plans.hpp"

namespace windrow::api {

ArrowSchema result_schema(const windrow_plan& plan);

// Memory for that many results, whose values an ExportedResults can keep. The plan gives no text.
Batch allocate_results(const windrow_plan& plan, std::int64_t rows);

// A struct array that is put together column by column.
class ExportedResults {
public:
    // `pieces` have an array for each of the plan's results. With `keeps`, they are one from
    // allocate_results.
    ExportedResults(const windrow_plan& plan, std::vector<Batch> pieces, bool keeps);
    ~ExportedResults();
    ExportedResults(const ExportedResults&) = delete;
    ExportedResults& operator=(const ExportedResults&) = delete;

    std::int64_t rows() const { return array_.length; }
    // Several threads may fill different columns.
    void fill(std::size_t column) const;
    // Once all are filled.
    ArrowArray take() { return std::exchange(array_, {}); }

private:
    const windrow_plan& plan_;
    std::vector<Batch> pieces_;
    bool keeps_;
    ArrowArray array_{};
};

} // namespace windrow::api
