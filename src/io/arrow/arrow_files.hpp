// Parquet and Arrow IPC files. All code that uses Apache Arrow is in a module, which is loaded only
// when a run needs it, as Arrow's libraries are slow to load. It links none of the executable's
// functions, so what it needs of them is passed in.
#pragma once

#include "src/io/typed/table.hpp"
#include "src/io/writer.hpp"

namespace windrow::io {

enum class Container { parquet, ipc_file, ipc_stream };

constexpr Container container_for(Format format) {
    return format == Format::parquet ? Container::parquet
           : format == Format::arrow ? Container::ipc_file
                                     : Container::ipc_stream;
}

struct ArrowInput {
    std::string name;
    Container container = Container::parquet;
    // A regular file that holds the table and nothing else. Only a stream can do without one.
    int descriptor = -1;
    std::function<std::size_t(void*, std::size_t)> read = {}; // fewer bytes only at the end
    std::function<bool()> stalls = {};                        // true if no byte comes for a while
    std::function<bool()> ended = {};                         // waits until it can tell
    std::function<void()> before_touching = [] {};            // the pages of its mapping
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

// Loads the module, or throws a Failure that says how to get it. `file` is what needs it.
const ArrowModule& arrow_module(const std::string& file);
// The library's version, or why there is none.
std::string arrow_status();

// By the first bytes.
std::optional<Container> container_of(Source& source);

std::unique_ptr<Reader> arrow_reader(Source source, Container container,
                                     const ReadOptions& options);
std::unique_ptr<Writer> arrow_writer(const OutputFile& output, std::vector<OutputColumn> columns,
                                     Container container);

} // namespace windrow::io

extern "C" [[gnu::visibility("default")]] const windrow::io::ArrowModule*
windrow_start_arrow(windrow::io::Allocate allocate);
