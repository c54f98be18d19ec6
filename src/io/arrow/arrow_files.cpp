// Loads the Arrow module, and hands it an input.
#include "src/io/arrow/arrow_files.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>

#include "config.h"

namespace windrow::io {
namespace {

// Whoever wrote the file chose the size of its record batches, so they may exceed the reader's
// share of the memory by this factor.
constexpr std::int64_t batch_allowance = 6;

// A mapped page beyond the end of a file that has shrunk raises SIGBUS, wherever it is touched.
void blame_bus_errors(const std::string& file) {
    static std::array<char, 4096> message;
    *fmt::format_to_n(message.data(), message.size() - 1,
                      "windrow: {} was truncated while it was being read\n", file)
         .out = '\0';
    std::signal(SIGBUS, [](int /*number*/) {
        static std::atomic_flag told;
        while (told.test_and_set()) {
            pause();
        }
        remove_drafts();
        [[maybe_unused]] const auto written =
            write(STDERR_FILENO, message.data(), std::strlen(message.data()));
        _exit(1);
    });
}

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
                return *reinterpret_cast<decltype(&windrow_start_arrow)>(found)(runtime::allocate);
            }
            why = fmt::format("Apache Arrow does not load ({})", dlerror());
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

std::optional<Container> container_of(Source& source) {
    using namespace std::string_view_literals;
    // The fifth byte starts Parquet's first header, and tells it from a column named PAR1.
    if (source.starts_with("PAR1\x15")) {
        return Container::parquet;
    }
    if (source.starts_with("ARROW1\0\0"sv)) {
        return Container::ipc_file;
    }
    if (source.starts_with("\xff\xff\xff\xff")) {
        return Container::ipc_stream;
    }
    return std::nullopt;
}

std::unique_ptr<Reader> arrow_reader(Source source, Container container,
                                     const ReadOptions& options) {
    const ArrowModule& module = arrow_module(source.name());
    const auto make = [&](Source& from) {
        ArrowInput input{from.name(), container};
        if (options.memory > 0) {
            input.batch_memory = std::min(options.memory, ops::endless) * batch_allowance;
        }
        if (container == Container::ipc_stream && !from.raw().is_file()) {
            input.ended = [&from] { return from.peek(1).empty(); };
            input.read = [&from](void* to, std::size_t count) { return from.read(to, count); };
            input.stalls = [&from] {
                return from.peek(1, Clock::now() + pipe_patience).empty() && !from.ended();
            };
        } else {
            if (!from.is_file() || from.offset() != 0) {
                from.spool();
            }
            input.before_touching = [file = from.name()] { blame_bus_errors(file); };
            input.descriptor = from.file()->descriptor();
        }
        return module.table(input);
    };
    return table_reader(std::move(source), make, options);
}

} // namespace windrow::io
