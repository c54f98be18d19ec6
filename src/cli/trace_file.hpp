// --trace: a file in the format of its extension, which is replaced only on success.
#pragma once

#include "src/cli/process.hpp"
#include "src/runtime/trace.hpp"

namespace windrow::cli {

class TraceFile {
public:
    // Throws a usage Failure for an extension other than .json and .svg.
    explicit TraceFile(const std::string& path);

    void write(const runtime::Schedule& schedule) const { file_.file().write(format_(schedule)); }
    void commit() { cli::commit(file_); }

private:
    std::string (*format_)(const runtime::Schedule&);
    io::OutputFile file_;
};

} // namespace windrow::cli
