// Reads chosen rows of the input.
#pragma once

#include "src/io/input.hpp"
#include "src/runtime/arrange.hpp"

namespace windrow::mpi {

class PartReader {
public:
    PartReader(io::Input& input, std::int64_t partition_rows);

    // One of the columns that a stream takes: the values, and then any time.
    struct Column {
        Type type;
        bool nullable; // its arrays have validity bytes
    };
    const std::vector<Column>& columns() const { return columns_; }

    // With every column, in batches of any size. `first` is the position of a batch's first row.
    using Visitor = std::function<void(std::int64_t first, const io::Delivery&)>;
    void read(Span rows, const Visitor& visit) const { read(rows, false, visit); }
    // Those of the stream's columns, cut where partitions end.
    void read_partitions(Span rows,
                         const std::function<void(Span, const std::vector<Array>&)>& visit) const;
    void read_times(
        Span rows,
        const std::function<void(std::int64_t first, Places, const io::Delivery&)>& visit) const;

private:
    void read(Span rows, bool times_only, const Visitor& visit) const;

    io::Input& input_;
    std::int64_t partition_rows_;
    std::vector<Column> columns_;
};

} // namespace windrow::mpi
