// Tells the formats apart, and chooses their readers and writers.
#include <array>

#include "src/io/arrow/arrow_files.hpp"
#include "src/io/json/json_source.hpp"
#include "src/io/npy/binary_layout.hpp"
#include "src/io/strings.hpp"
#include "src/io/time/spelling.hpp"

namespace windrow::io {
namespace {

// In the order of Format.
constexpr std::array names{"csv", "tsv", "table",   "jsonl", "json",
                           "npy", "bin", "parquet", "arrow", "arrows"};
constexpr std::array aliases{"", "", "", "ndjson", "", "", "", "pq", "feather|ipc", ""};

std::optional<Format> find_format(std::string_view name) {
    consume(name, ".");
    for (std::size_t i = 0; i < names.size(); ++i) {
        if (is_among(name, names[i]) || is_among(name, aliases[i])) {
            return static_cast<Format>(i);
        }
    }
    return std::nullopt;
}

std::string extension_under_compression(const std::filesystem::path& path) {
    return (compression_of(path) != Compression::none ? path.stem() : path).extension();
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

std::string_view format_name(Format format) { return names.at(static_cast<std::size_t>(format)); }

Format format_named(const std::string& name) {
    if (const auto format = find_format(name)) {
        return *format;
    }
    throw Failure(Cause::usage, "unknown format '{}'; choose from {}", name,
                  fmt::join(names, ", "));
}

Compression compression_of(const std::string& path) {
    const std::string extension = std::filesystem::path(path).extension();
    return is_among(extension, ".gz")    ? Compression::gzip
           : is_among(extension, ".zst") ? Compression::zstd
                                         : Compression::none;
}

std::optional<Format> format_of_path(const std::string& path) {
    const std::optional<Format> format = find_format(extension_under_compression(path));
    return format == Format::table ? std::nullopt : format;
}

Format format_to_write(const std::string& path) {
    const std::string extension = extension_under_compression(path);
    if (const auto format = find_format(extension);
        format || extension.empty() || extension == ".txt") {
        return format.value_or(Format::csv);
    }
    throw Failure(Cause::usage, "no format is known for '{}'; end the name in .{}, or give --to",
                  path, fmt::join(names, ", ."));
}

std::unique_ptr<Reader> open_reader(const std::string& path, ReadOptions options,
                                    const std::shared_ptr<Layout>& known) {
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
            binary_table(compression_of(path) != Compression::none ? decompressed(raw) : raw,
                         options.type),
            options, format);
    }
    Source source = decompressed(Source(File::open(path)));
    if (options.spools && !source.raw().is_file()) {
        source.spool();
    }
    if (format == Format::npy || (!named && source.starts_with(npy_magic))) {
        return table_reader(binary_table(source), options, Format::npy);
    }
    const auto found = needs_arrow(format) || !named ? arrow_format_of(source) : std::nullopt;
    if (found || needs_arrow(format)) {
        return table_reader(
            arrow_module(source.name()).table(source, found.value_or(format), options.memory),
            options, found.value_or(format));
    }
    source = decoded(std::move(source), options.text.encoding);
    const bool may_be_json =
        is_json(format) || !(named || options.text.strict || options.text.delimiter);
    const JsonShape shape = may_be_json ? json_shape(source) : JsonShape::none;
    if (shape != JsonShape::none || is_json(format)) {
        options.format = shape == JsonShape::items ? Format::json : Format::jsonl;
        options.text.decimal = options.text.decimal.value_or('.');
    }
    return text_reader(shape == JsonShape::items ? item_lines(source) : source, options, known);
}

std::unique_ptr<Writer> make_writer(const OutputFile& output, Format format,
                                    std::vector<OutputColumn> columns, const Notice& notice,
                                    std::size_t memory, const Coauthors& coauthors) {
    if (const Compression how = compression_of(output.file().name()); how != Compression::none) {
        return compressing_writer(output, how, is_text(format) || is_json(format),
                                  [&](const OutputFile& plain) {
                                      return make_writer(plain, format, columns, notice, memory);
                                  });
    }
    if (format == Format::table) {
        return aligned_writer(output, std::move(columns));
    }
    if (is_json(format)) {
        return json_writer(output, columns, format == Format::json, memory);
    }
    if (is_text(format)) {
        return text_writer(output, columns, format == Format::tsv ? '\t' : ',', memory, coauthors);
    }
    if (needs_arrow(format)) {
        return arrow_writer(output, std::move(columns), format, memory);
    }
    return binary_writer(output, std::move(columns), format == Format::npy, coauthors, notice);
}

} // namespace windrow::io
