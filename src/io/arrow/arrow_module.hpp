// The module that holds all code that uses Apache Arrow. It is loaded only when a run needs it, as
// Arrow's libraries are slow to load. It links none of the executable's functions, so what it needs
// of them is passed in.
#pragma once

#include "src/io/typed/table.hpp"
#include "src/io/writer.hpp"

namespace windrow::io {

enum class Container { parquet, ipc_file, ipc_stream };

struct ArrowInput {
    std::string name;
    Container container = Container::parquet;
    // A regular file that holds the table and nothing else. Only a stream can do without one.
    int descriptor = -1;
    std::function<std::size_t(void*, std::size_t)> read = {}; // fewer bytes only at the end
    std::function<bool()> stalls = {};                        // true if no byte comes for a while
    std::function<bool()> ended = {};                         // waits until it can tell
    std::function<void()> before_touching = {};               // the pages of its mapping
    std::int64_t batch_memory = ops::endless; // for record batches that must be held whole
};

// Cuts the rows into groups by their contents alone, so the bytes do not depend on the batches.
class ArrowEncoder {
public:
    using Sink = std::function<void(std::string_view)>;

    virtual ~ArrowEncoder() = default;
    // The arrays have the types of the columns.
    virtual void write(const Batch& batch) = 0;
    virtual void finish() = 0;
};

using Allocate = runtime::Bytes (*)(std::size_t);

struct ArrowModule {
    std::string version;
    std::unique_ptr<Table> (*table)(const ArrowInput&);
    std::unique_ptr<ArrowEncoder> (*encoder)(Container, const std::vector<OutputColumn>&,
                                             const ArrowEncoder::Sink&);
};

} // namespace windrow::io

extern "C" [[gnu::visibility("default")]] const windrow::io::ArrowModule*
windrow_start_arrow(windrow::io::Allocate allocate);
