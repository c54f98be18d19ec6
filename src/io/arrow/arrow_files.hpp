// Parquet and Arrow IPC files. Without the Arrow module, these throw a Failure that says how to get
// it.
#pragma once

#include "src/io/arrow/arrow_module.hpp"
#include "src/io/reader.hpp"

namespace windrow::io {

constexpr Container container_for(Format format) {
    return format == Format::parquet ? Container::parquet
           : format == Format::arrow ? Container::ipc_file
                                     : Container::ipc_stream;
}

// By the first bytes.
std::optional<Container> container_of(Source& source);

std::unique_ptr<Reader> arrow_reader(Source source, Container container,
                                     const ReadOptions& options);
std::unique_ptr<Writer> arrow_writer(const OutputFile& output, std::vector<OutputColumn> columns,
                                     Container container);

// Loads the module on first use. `file` is what needs it.
const ArrowModule& arrow_module(const std::string& file);
// The library's version, or why there is none.
std::string arrow_status();

} // namespace windrow::io
