// Hands an input to the Arrow module.
#include "src/io/arrow_files.hpp"
#include "src/io/magic.hpp"
#include "src/io/table_reader.hpp"

namespace windrow::io {
namespace {

void connect_pipe(ArrowInput& input, Source& source) {
    const auto ahead = std::make_shared<std::string>(); // the byte that showed there was no stall
    input.read = [&source, ahead](void* to, std::size_t count) {
        const std::size_t had = ahead->copy(static_cast<char*>(to), count);
        ahead->erase(0, had);
        return had + source.read(static_cast<char*>(to) + had, count - had);
    };
    input.stalls = [&source, ahead] {
        if (ahead->empty()) {
            ahead->resize(1);
            ahead->resize(source.read(ahead->data(), 1, Clock::now() + pipe_patience));
        }
        return ahead->empty() && !source.ended();
    };
}

} // namespace

std::optional<Container> container_of(Source& source) {
    using namespace std::string_view_literals;
    // The fifth byte starts Parquet's first header, and tells it from a column named PAR1.
    if (starts_with(source, "PAR1\x15")) {
        return Container::parquet;
    }
    if (starts_with(source, "ARROW1\0\0"sv)) {
        return Container::ipc_file;
    }
    if (starts_with(source, "\xff\xff\xff\xff")) {
        return Container::ipc_stream;
    }
    return std::nullopt;
}

std::unique_ptr<Reader> arrow_reader(Source source, Container container,
                                     const ReadOptions& options) {
    const ArrowModule& module = arrow_module(source.name());
    const auto make = [&](Source& from) {
        ArrowInput input{from.name(), container};
        input.allocate = runtime::allocate;
        if (container == Container::ipc_stream && !from.is_file()) {
            connect_pipe(input, from);
        } else {
            if (!from.is_file() || from.offset() != 0) {
                from.spool(); // the description of the table is at its end
            }
            input.descriptor = from.file()->descriptor();
        }
        return module.table(input);
    };
    return table_reader(std::move(source), make, options);
}

} // namespace windrow::io
