#include "src/io/folder.hpp"

#include <array>
#include <filesystem>

#include "src/core/failure.hpp"
#include "src/io/strings.hpp"

namespace windrow::io {
namespace {

namespace fs = std::filesystem;

// A folder's files are those of the first of these that it has. So notes and settings beside the
// data are not read.
enum Likelihood { table, log, plain, unlikely };

Likelihood likelihood_of(fs::path name) {
    name = compression_of(name) != Compression::none ? name.stem() : name;
    // As rotation leaves them: app.log.1, app.log-20310514.
    std::string rest = name.string();
    name = rest.erase(rest.find_last_not_of("0123456789.-_") + 1);
    const std::optional<Format> format = format_of_path(name);
    const std::string extension = name.extension();
    return format && format != Format::json                                  ? table
           : format || is_among(extension, ".log")                           ? log
           : is_among(name.stem().string(), "readme|license")                ? unlikely
           : extension.empty() || is_among(extension, ".txt|.dat|.tab|.out") ? plain
                                                                             : unlikely;
}

void collect(const fs::path& folder, std::array<std::vector<std::string>, unlikely + 1>& found) {
    std::vector<std::pair<std::string, fs::directory_entry>> entries;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
        entries.emplace_back(entry.path().filename(), entry);
    }
    std::ranges::sort(entries, [](const auto& a, const auto& b) {
        return strverscmp(a.first.c_str(), b.first.c_str()) < 0;
    });
    for (const auto& [name, entry] : entries) {
        // Spark and Hive keep their own files under such names.
        if (name[0] == '.' || (name[0] == '_' && !contains(name, "="))) {
            continue;
        }
        if (entry.is_directory() && !entry.is_symlink()) {
            collect(entry.path(), found);
        } else if (!entry.is_regular_file() || entry.file_size() > 0) {
            found.at(entry.is_regular_file() ? likelihood_of(name) : unlikely)
                .push_back(entry.path());
        }
    }
}

} // namespace

std::vector<std::string> data_files(const std::string& folder, const Notice& notice) try {
    std::array<std::vector<std::string>, unlikely + 1> found;
    collect(folder, found);
    auto* const best = std::find_if(found.begin(), &found[unlikely],
                                    [](const auto& paths) { return !paths.empty(); });
    if (best == &found[unlikely]) {
        throw Failure(Cause::data, "the folder {} has no data file; name its files one by one",
                      folder);
    }
    std::vector<std::string> others;
    std::for_each(best + 1, found.end(), [&](const std::vector<std::string>& paths) {
        others.insert(others.end(), paths.begin(), paths.end());
    });
    if (!others.empty()) {
        notice(
            fmt::format("skipped as no data file: {}{}", shown(others[0], 200),
                        others.size() > 1 ? fmt::format(" and {} more", others.size() - 1) : ""));
    }
    return std::move(*best);
} catch (const fs::filesystem_error& error) {
    throw Failure(Cause::system, "cannot read {}: {}", error.path1().string(),
                  error.code().message());
}

} // namespace windrow::io
