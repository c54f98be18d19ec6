// Parquet and Arrow IPC files. All code that uses Apache Arrow is in a module, which is loaded only
// when a run needs it, as Arrow's libraries are slow to load.
#pragma once

#include "src/io/typed/table.hpp"
#include "src/io/writer.hpp"

namespace windrow::io {

using ByteSink = std::function<void(std::string_view)>;

// Takes arrays that have the types of its columns. It cuts their rows into groups by their contents
// alone, so the bytes do not depend on the batches.
class Encoder {
public:
    // Passes on a group's bytes. These are called in the groups' order, one at a time.
    using Ready = std::function<void()>;
    // Does what it can beside other groups, in any thread.
    using Group = std::function<Ready()>;

    virtual ~Encoder() = default;

    // Returns the groups that this fills, or for null the rest.
    virtual std::vector<Group> add(const Batch* batch) = 0;
    // After the last group.
    virtual void finish() = 0;
};

struct ArrowModule {
    std::string version;
    // `memory` is as in ReadOptions.
    std::unique_ptr<Table> (*table)(const Source&, Format, std::int64_t memory);
    std::unique_ptr<Encoder> (*encoder)(Format, const std::vector<OutputColumn>&, const ByteSink&);
    // From Strings::carried.
    std::shared_ptr<const Strings> (*kept)(std::string_view);
};

// Loads the module, or throws a Failure that says how to get it. `file` is what needs it.
const ArrowModule& arrow_module(const std::string& file);
// The library's version, or why there is none.
std::string arrow_status();

std::unique_ptr<Writer> arrow_writer(const OutputFile& output, std::vector<OutputColumn> columns,
                                     Format format, std::size_t memory);

} // namespace windrow::io

extern "C" [[gnu::visibility("default")]] const windrow::io::ArrowModule* windrow_start_arrow();
