// Tells the formats apart, and chooses their readers and writers.
#include <array>

#include "src/io/arrow/arrow_files.hpp"
#include "src/io/npy/binary_layout.hpp"
#include "src/io/strings.hpp"
#include "src/io/time/spelling.hpp"

namespace windrow::io {
namespace {

// In the order of Format.
constexpr std::array names{"csv", "tsv", "npy", "bin", "parquet", "arrow", "arrows"};
constexpr std::array aliases{"", "", "", "", "pq", "feather|ipc", ""};

std::optional<Format> find_format(std::string_view name) {
    consume(name, ".");
    for (std::size_t i = 0; i < names.size(); ++i) {
        if (is_among(name, names[i]) || is_among(name, aliases[i])) {
            return static_cast<Format>(i);
        }
    }
    return std::nullopt;
}

bool names_compressed_file(const std::filesystem::path& path) {
    return is_among(path.extension().string(), ".gz|.zst");
}

std::optional<Format> arrow_format_of(Source& source) {
    using namespace std::string_view_literals;
    // The fifth byte starts Parquet's first header, and tells it from a column named PAR1.
    return source.starts_with("PAR1\x15")           ? Format::parquet
           : source.starts_with("ARROW1\0\0"sv)     ? Format::arrow
           : source.starts_with("\xff\xff\xff\xff") ? Format::arrows
                                                    : std::optional<Format>();
}

} // namespace

Format format_named(const std::string& name) {
    if (const auto format = find_format(name)) {
        return *format;
    }
    throw Failure(Cause::usage, "unknown format '{}'; choose from {}", name,
                  fmt::join(names, ", "));
}

std::optional<Format> format_of_path(const std::string& path) {
    const std::filesystem::path name(path);
    return find_format((names_compressed_file(path) ? name.stem() : name).extension().string());
}

Format format_to_write(const std::string& path) {
    const std::string extension = std::filesystem::path(path).extension();
    if (const auto format = find_format(extension);
        format || extension.empty() || extension == ".txt") {
        return format.value_or(Format::csv);
    }
    throw Failure(Cause::usage, "no format is known for '{}'; end the name in .{}, or give --to",
                  path, fmt::join(names, ", ."));
}

std::unique_ptr<Reader> open_reader(const std::string& path, ReadOptions options) {
    if (options.text.time_format) {
        check_time_format(*options.text.time_format);
    }
    const bool named = options.format.has_value();
    options.format = named ? options.format : format_of_path(path);
    const Format format = options.format.value_or(Format::csv);
    if (format == Format::bin) {
        if (!options.type) {
            throw Failure(Cause::usage, "a raw file does not say what it holds: give --type for {}",
                          path == "-" ? "standard input" : path);
        }
        // Raw numbers may happen to start as compressed data does.
        const Source raw(File::open(path));
        return table_reader(
            binary_table(names_compressed_file(path) ? decompressed(raw) : raw, options.type),
            options);
    }
    Source source = decompressed(Source(File::open(path)));
    if (format == Format::npy || (!named && source.starts_with(npy_magic))) {
        return table_reader(binary_table(source), options);
    }
    const auto found = needs_arrow(format) || !named ? arrow_format_of(source) : std::nullopt;
    if (found || needs_arrow(format)) {
        return table_reader(
            arrow_module(source.name()).table(source, found.value_or(format), options.memory),
            options);
    }
    return text_reader(std::move(source), options);
}

std::unique_ptr<Writer> make_writer(const OutputFile& output, Format format,
                                    std::vector<OutputColumn> columns, const Notice& notice,
                                    std::size_t memory, const Coauthors& coauthors) {
    if (is_text(format)) {
        return text_writer(output, std::move(columns), format == Format::tsv ? '\t' : ',', memory,
                           coauthors);
    }
    if (needs_arrow(format)) {
        return arrow_writer(output, std::move(columns), format, memory);
    }
    return binary_writer(output, std::move(columns), format == Format::npy, coauthors, notice);
}

} // namespace windrow::io
