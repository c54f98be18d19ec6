// File formats, and their names.
#pragma once

#include <functional>
#include <optional>
#include <string>

namespace windrow::io {

using Notice = std::function<void(const std::string&)>;

enum class Format { csv, tsv, table, jsonl, json, npy, bin, parquet, arrow, arrows };

// Whether it is text whose cells have no types.
constexpr bool is_text(Format format) { return format <= Format::table; }
constexpr bool is_json(Format format) { return format == Format::jsonl || format == Format::json; }
constexpr bool needs_arrow(Format format) { return format >= Format::parquet; }

std::string_view format_name(Format format);
// For --from and --to. Throws a usage Failure that lists the known names.
Format format_named(const std::string& name);

enum class Compression { none, gzip, zstd };
Compression compression_of(const std::string& path);

// By extension, in any letter case. It may be followed by .gz or .zst.
std::optional<Format> format_of_path(const std::string& path);

// Likewise. CSV for none or .txt; any other unknown one is a usage Failure.
Format format_to_write(const std::string& path);

} // namespace windrow::io
