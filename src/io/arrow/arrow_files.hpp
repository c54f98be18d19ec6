// Parquet and Arrow IPC files. All code that uses Apache Arrow is in a module, which is loaded only
// when a run needs it, as Arrow's libraries are slow to load.
#pragma once

#include "src/io/typed/table.hpp"
#include "src/io/writer.hpp"

namespace windrow::io {

using ByteSink = std::function<void(std::string_view)>;

struct ArrowModule {
    std::string version;
    // `memory` is as in ReadOptions.
    std::unique_ptr<Table> (*table)(const Source&, Format, std::int64_t memory);
    // For arrays that have the types of the columns. It cuts the rows into groups by their contents
    // alone, so the bytes do not depend on the batches.
    std::unique_ptr<Writer> (*encoder)(Format, const std::vector<OutputColumn>&, const ByteSink&);
};

// Loads the module, or throws a Failure that says how to get it. `file` is what needs it.
const ArrowModule& arrow_module(const std::string& file);
// The library's version, or why there is none.
std::string arrow_status();

std::unique_ptr<Writer> arrow_writer(const OutputFile& output, std::vector<OutputColumn> columns,
                                     Format format, std::size_t memory);

} // namespace windrow::io

extern "C" [[gnu::visibility("default")]] const windrow::io::ArrowModule* windrow_start_arrow();
