// One Parquet file from row groups that are encoded side by side.
//
// Each is written as the only group of a file of its own. Its pages wait in memory until its turn
// has come and its offset is known. Then all of that file is passed on but its ends.
#pragma once

#include <parquet/arrow/writer.h>

#include "src/io/arrow/module/parts.hpp"

namespace windrow::io {

class ParquetGroups {
public:
    ParquetGroups(std::shared_ptr<arrow::Schema> schema, const std::vector<OutputColumn>& columns,
                  ByteSink sink);

    // Several threads may call it at once.
    Encoder::Ready encode(const arrow::RecordBatch& group);
    void finish();

private:
    struct Group;

    std::shared_ptr<Group> open() const;
    void place(Group& group);
    void pass_on(std::string_view bytes);

    std::shared_ptr<arrow::Schema> schema_;
    ByteSink sink_;
    std::shared_ptr<parquet::WriterProperties> pages_;
    std::shared_ptr<parquet::FileMetaData> metadata_; // of the groups so far
    std::int64_t size_ = 0;
};

} // namespace windrow::io
