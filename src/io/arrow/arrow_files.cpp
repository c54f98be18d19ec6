// Loads the Arrow module.
#include "src/io/arrow/arrow_files.hpp"

#include <dlfcn.h>

#include "config.h"

namespace windrow::io {
namespace {

// From the executable's folder, where it is after 'make install' and in the build tree. The message
// of a Failure starts with `opening`.
const ArrowModule& load_module(std::string_view opening) {
    std::string why = "this build has no Apache Arrow";
    std::error_code error;
    const auto folder = std::filesystem::read_symlink("/proc/self/exe", error).parent_path();
    for (const char* const way : {".libs", WINDROW_BINDIR_TO_MODULES}) {
        const auto path = folder / way / "windrow-arrow.so";
        if (!folder.empty() && std::filesystem::exists(path, error)) {
            void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
            if (void* const found = library ? dlsym(library, "windrow_start_arrow") : nullptr) {
                return *reinterpret_cast<decltype(&windrow_start_arrow)>(found)();
            }
            why = fmt::format(
                "Apache Arrow does not load ({}); for a wheel, install its extra 'parquet'",
                dlerror());
            break;
        }
    }
    throw Failure(Cause::system, "{} {}; run scripts/setup-arrow, or configure --with-arrow",
                  opening, why);
}

} // namespace

const ArrowModule& arrow_module(const std::string& file) {
    static const ArrowModule& once = load_module(file + " is a Parquet or Arrow file, but");
    return once;
}

std::string arrow_status() {
    try {
        return "yes, with Apache Arrow " + load_module("no:").version;
    } catch (const Failure& failure) {
        return failure.what();
    }
}

} // namespace windrow::io
