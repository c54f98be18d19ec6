// Hands an input to the Arrow module.
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>

#include "src/io/arrow/arrow_files.hpp"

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

void connect_pipe(ArrowInput& input, Source& source) {
    input.ended = [&source] { return source.peek(1).empty(); };
    input.read = [&source](void* to, std::size_t count) { return source.read(to, count); };
    input.stalls = [&source] {
        return source.peek(1, Clock::now() + pipe_patience).empty() && !source.ended();
    };
}

} // namespace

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
            connect_pipe(input, from);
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
