// Finds and loads the Arrow module.
#include <dlfcn.h>

#include "config.h"
#include "src/io/arrow/arrow_files.hpp"

namespace windrow::io {
namespace {

struct Loaded {
    const ArrowModule* module = nullptr;
    std::string why_not;
};

// From the executable's folder, where it is after 'make install' and in the build tree.
Loaded load() {
    std::error_code error;
    const auto folder = std::filesystem::read_symlink("/proc/self/exe", error).parent_path();
    for (const char* const way : {".libs", WINDROW_BINDIR_TO_MODULES}) {
        const auto path = folder / way / "windrow-arrow.so";
        if (!folder.empty() && std::filesystem::exists(path, error)) {
            void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
            if (void* const found = library ? dlsym(library, "windrow_start_arrow") : nullptr) {
                return {reinterpret_cast<decltype(&windrow_start_arrow)>(found)(runtime::allocate),
                        {}};
            }
            return {nullptr, fmt::format("Apache Arrow does not load ({})", dlerror())};
        }
    }
    return {nullptr, "this build has no Apache Arrow"};
}

const Loaded& loaded() {
    static const Loaded once = load();
    return once;
}

constexpr std::string_view remedy = "run scripts/setup-arrow, or configure --with-arrow";

} // namespace

const ArrowModule& arrow_module(const std::string& file) {
    if (loaded().module == nullptr) {
        throw Failure(Cause::system, "{} is a Parquet or Arrow file, but {}; {}", file,
                      loaded().why_not, remedy);
    }
    return *loaded().module;
}

std::string arrow_status() {
    return loaded().module != nullptr ? "yes, with Apache Arrow " + loaded().module->version
                                      : fmt::format("no: {}; {}", loaded().why_not, remedy);
}

} // namespace windrow::io
