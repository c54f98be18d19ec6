// File formats, and their names.
#pragma once

#include <functional>
#include <optional>
#include <string>

namespace windrow::io {

using Notice = std::function<void(const std::string&)>;

enum class Format { csv, tsv, npy, bin, parquet, arrow, arrows };

constexpr bool is_text(Format format) { return format == Format::csv || format == Format::tsv; }
constexpr bool needs_arrow(Format format) { return format >= Format::parquet; }

// For --from and --to. Throws a usage Failure that lists the known names.
Format format_named(const std::string& name);

// By extension, in any letter case. It may be followed by .gz or .zst.
std::optional<Format> format_of_path(const std::string& path);

// By extension. CSV for none or .txt; any other unknown one is a usage Failure.
Format format_to_write(const std::string& path);

} // namespace windrow::io
