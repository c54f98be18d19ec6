#include "src/io/reader.hpp"

#include "src/io/arrow/arrow_files.hpp"
#include "src/io/npy/npy_header.hpp"
#include "src/io/time/spelling.hpp"

namespace windrow::io {

std::unique_ptr<Reader> open_reader(const std::string& path, ReadOptions options) {
    if (options.text.time_format) {
        check_time_format(*options.text.time_format);
    }
    const bool named = options.format.has_value();
    options.format = named ? options.format : format_of_path(path);
    if (options.format == Format::bin && !options.type) {
        throw Failure(Cause::usage, "a raw file does not say what it holds: give --type for {}",
                      path == "-" ? "standard input" : path);
    }
    Source source(File::open(path));
    // Raw numbers may happen to start as compressed data does.
    if (options.format != Format::bin || names_compressed_file(path)) {
        source = decompressed(std::move(source));
    }
    if (options.format == Format::bin) {
        return raw_reader(std::move(source), *options.type, options);
    }
    if (options.format == Format::npy || (!named && looks_like_npy(source))) {
        return npy_reader(std::move(source), options);
    }
    if (const bool expected = needs_arrow(options.format.value_or(Format::csv));
        expected || !named) {
        if (const std::optional<Container> found = container_of(source); found || expected) {
            const Container container =
                found.value_or(container_for(options.format.value_or(Format::arrow)));
            return arrow_reader(std::move(source), container, options);
        }
    }
    return text_reader(std::move(source), options);
}

} // namespace windrow::io
