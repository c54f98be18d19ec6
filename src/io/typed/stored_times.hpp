// Times from the columns of a Table. Numbers and text go by the rules for a text file.
#pragma once

#include "src/io/text/column_parser.hpp"
#include "src/io/typed/table.hpp"

namespace windrow::io {

// Throws BadCell for a time that 64 bits cannot hold.
Array scaled_times(const Array& stored, std::int64_t rows, TimeScale scale, const TimeStyle& style);

// Shows a column's batches from the first on, for as long as the visitor returns true.
using LookAhead = std::function<void(const std::function<bool(const Batch&)>&)>;

// A time column that is stored as numbers or as text.
class ParsedTimes {
public:
    ParsedTimes(const ReadOptions& options, const LookAhead& look);

    const TimeStyle& style() const { return plan_.time; }
    // Thread-safe. No row of `stored` may be missing. Throws BadCell.
    ParsedColumn parse(const Array& stored, std::int64_t rows) const;

private:
    bool can_scale(const Array& stored, std::int64_t rows) const;

    TextOptions options_;
    ColumnPlan plan_;
};

} // namespace windrow::io
