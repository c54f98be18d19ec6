#include "src/mpi/part_folder.hpp"

#include <fnmatch.h>

#include "src/cli/process.hpp"

namespace windrow::mpi {
namespace {

namespace fs = std::filesystem;

std::string without_slash(const std::string& path) {
    return path.substr(0, std::max<std::size_t>(path.find_last_not_of('/') + 1, 1));
}

std::string part_name(const cli::Destination& output, int rank) {
    const std::string name = without_slash(output.path);
    const bool compressed = io::compression_of(name) != io::Compression::none;
    return fmt::format("part-{:05}.{}{}", rank, io::format_name(output.format),
                       compressed ? fs::path(name).extension().string() : "");
}

void check_replaceable(const fs::path& folder, const cli::AggregateOptions& options) {
    const auto refuse = [&](const std::string& what) {
        throw Failure(Cause::usage, "-o would replace {}, {}; name another folder",
                      options.output.path, what);
    };
    for (const auto& report : {options.stats, options.trace, options.graph, options.plot}) {
        if (report && io::follow_links(*report).parent_path() == folder) {
            refuse("and lose " + *report);
        }
    }
    if (!fs::exists(folder)) {
        return;
    }
    if (!fs::is_directory(folder) || fs::equivalent(folder, ".")) {
        refuse("which is a file, or the current folder");
    }
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
        const std::string name = entry.path().filename();
        if (fnmatch("part-[0-9][0-9][0-9][0-9][0-9].*", name.c_str(), 0) != 0 ||
            !entry.is_regular_file()) {
            refuse("and lose " + name);
        }
    }
    for (const auto* const inputs : {&options.files, &options.at.files}) {
        if (std::ranges::count(*inputs, folder, [](const std::string& path) {
                return io::follow_links(path).parent_path();
            }) > 0) {
            refuse("which holds an input");
        }
    }
}

void check(const std::error_code& error, const std::string& path) {
    if (error) {
        throw Failure(Cause::system, "cannot create {}: {}", path, error.message());
    }
}

} // namespace

bool suit_to_folder(cli::Destination& output) {
    if (std::error_code absent; !output.path.ends_with('/') &&
                                (output.path == "-" || !fs::is_directory(output.path, absent))) {
        return false;
    }
    output.format = output.named
                        ? output.format
                        : io::format_of_path(without_slash(output.path)).value_or(io::Format::csv);
    return true;
}

PartFolder::PartFolder(const World& world, const cli::AggregateOptions& options)
    : world_(world), target_(io::follow_links(without_slash(options.output.path))),
      draft_(world.leaders(world.leads() ? make_draft(options) : "")),
      part_name_(fs::path(draft_.path) / part_name(options.output, world.rank())),
      part_(part_name_.path) {}

std::string PartFolder::make_draft(const cli::AggregateOptions& options) const {
    check_replaceable(target_, options);
    std::string name = io::unused_name(target_);
    std::error_code error;
    fs::exists(target_) ? fs::create_directory(name, target_, error)
                        : fs::create_directory(name, error);
    check(error, options.output.path);
    return name;
}

void PartFolder::complete() {
    part_.file().sync();
    world_.meet(); // until then it has no name, and so goes with a rank that is killed
    cli::commit(part_);
}

// No file system that ranks share can swap two folders at once.
void PartFolder::commit() {
    world_.meet();
    if (world_.leads()) {
        std::error_code error;
        const fs::path old = io::unused_name(target_);
        if (fs::exists(target_)) {
            fs::rename(target_, old, error);
            check(error, target_);
        }
        fs::rename(draft_.path, target_, error);
        std::error_code ignored;
        error ? fs::rename(old, target_, ignored) : void(fs::remove_all(old, ignored));
        check(error, target_);
    }
    world_.meet(); // until then, whoever lets go of the draft would delete it
}

} // namespace windrow::mpi
