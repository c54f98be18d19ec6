#include "src/io/format.hpp"

#include <array>
#include <filesystem>

#include "src/io/strings.hpp"
#include "src/runtime/failure.hpp"

namespace windrow::io {
namespace {

constexpr std::array<std::string_view, 7> names{"csv",     "tsv",   "npy",   "bin",
                                                "parquet", "arrow", "arrows"};
constexpr std::array<std::pair<std::string_view, Format>, 3> aliases{
    {{"pq", Format::parquet}, {"feather", Format::arrow}, {"ipc", Format::arrow}}};

std::optional<Format> find_format(std::string_view name) {
    name.remove_prefix(name.starts_with('.') ? 1 : 0);
    for (std::size_t i = 0; i < names.size(); ++i) {
        if (equal_ignoring_case(name, names[i])) {
            return static_cast<Format>(i);
        }
    }
    for (const auto& [alias, format] : aliases) {
        if (equal_ignoring_case(name, alias)) {
            return format;
        }
    }
    return std::nullopt;
}

} // namespace

Format format_named(const std::string& name) {
    if (const auto format = find_format(name)) {
        return *format;
    }
    throw Failure(Cause::usage, "unknown format '{}'; choose from {}", name,
                  fmt::join(names, ", "));
}

bool names_compressed_file(const std::string& path) {
    return is_among(std::filesystem::path(path).extension().string(), ".gz|.zst");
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

} // namespace windrow::io
