// Reads chosen rows of one series.
#pragma once

#include "src/io/input.hpp"
#include "src/runtime/arrange.hpp"

namespace windrow::mpi {

class PartReader {
public:
    // One of the columns that a stream takes: the values, and then any time.
    struct Column {
        Type type;
        bool nullable; // its arrays have validity bytes
    };
    // `first` is the position of a batch's first row.
    using Visitor = std::function<void(std::int64_t first, const Batch&)>;
    using Read = std::function<void(Span rows, bool times_only, const Visitor&)>;

    PartReader(std::vector<Column> columns, std::int64_t partition_rows, Read read)
        : columns_(std::move(columns)), partition_rows_(partition_rows), read_(std::move(read)) {}
    // Of one that can seek, and has no keys. It keeps the reference.
    static PartReader of(io::Input& input, std::int64_t partition_rows);

    const std::vector<Column>& columns() const { return columns_; }

    // With every column, in batches of any size.
    void read(Span rows, const Visitor& visit) const { read(rows, false, visit); }
    // Those of the stream's columns, cut where partitions end.
    void read_partitions(Span rows,
                         const std::function<void(Span, const std::vector<Array>&)>& visit) const;
    void read_times(Span rows, const std::function<void(std::int64_t first, Places)>& visit) const;

private:
    void read(Span rows, bool times_only, const Visitor& visit) const;

    std::vector<Column> columns_;
    std::int64_t partition_rows_;
    Read read_;
};

} // namespace windrow::mpi
