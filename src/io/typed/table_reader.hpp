// Makes a Reader of a Table.
#pragma once

#include "src/io/reader.hpp"
#include "src/io/typed/table.hpp"

namespace windrow::io {

using MakeTable = std::function<std::unique_ptr<Table>(Source&)>;

// The source outlives the table.
std::unique_ptr<Reader> table_reader(Source source, const MakeTable& make,
                                     const ReadOptions& options);

} // namespace windrow::io
