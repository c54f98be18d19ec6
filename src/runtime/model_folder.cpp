#include "src/runtime/model_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <map>
#include <mutex>

#include "src/core/failure.hpp"
#include "src/runtime/model_files.hpp"

namespace windrow::runtime {
namespace {

namespace fs = std::filesystem;

// StarPU builds its paths in buffers of 256 bytes, with the host's name at the end.
constexpr std::size_t longest_path = 160;

std::string variable(const char* name) {
    const char* const value = std::getenv(name);
    return value != nullptr ? value : "";
}

std::string contents(const fs::path& path) {
    std::error_code ignored;
    std::ifstream file(fs::is_directory(path, ignored) ? fs::path() : path);
    return {std::istreambuf_iterator<char>(file), {}};
}

bool has_room(const fs::path& folder) {
    std::error_code error;
    return fs::space(folder, error).available >= (std::uintmax_t{1} << 20) && !error;
}

// A folder under /tmp is safe only if it is ours alone.
bool make_private(const fs::path& folder) {
    mkdir(folder.c_str(), S_IRWXU);
    struct stat status {};
    return lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
           status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

std::string host_name() {
    std::string name = variable("STARPU_HOSTNAME");
    if (name.empty()) {
        name.resize(256);
        gethostname(name.data(), name.size() - 1);
        name.resize(name.find_first_of(std::string_view(".\0", 2)));
    }
    return name;
}

// This host's bus calibration and windrow's performance models, each with a name that changes when
// its bytes do.
std::map<fs::path, std::string> calibration_files(const fs::path& folder) {
    std::map<fs::path, std::string> files;
    const std::string host = host_name();
    std::error_code ignored;
    for (const bool bus : {true, false}) {
        for (const auto& entry :
             fs::recursive_directory_iterator(folder / (bus ? "bus" : "codelets"), ignored)) {
            const std::string name = entry.path().filename();
            if (bus ? name.starts_with(host + ".")
                    : name.starts_with("windrow_") && name.ends_with("." + host)) {
                files[entry] =
                    fmt::format("{}.{:x}", name, std::hash<std::string>()(contents(entry)));
            }
        }
    }
    return files;
}

std::string fingerprint(const fs::path& folder) {
    std::string text;
    for (const auto& [path, version] : calibration_files(folder)) {
        text += version + '\n';
    }
    return text;
}

bool can_be_read(const fs::path& folder) {
    return std::ranges::all_of(calibration_files(folder), [](const auto& file) {
        const auto& [path, version] = file;
        return path.parent_path().filename() == "bus"
                   ? is_bus_file(path.extension().native(), contents(path))
                   : is_model_file(path.parent_path().filename().native(), contents(path));
    });
}

fs::path approval_file(const fs::path& folder) { return folder / ("approved." + host_name()); }

} // namespace

ModelFolder::ModelFolder(const std::string& kind) {
    const std::string configuration = kind + "." + host_name();
    if (const std::string named = variable("STARPU_PERF_MODEL_DIR"); !named.empty()) {
        if (!adopt(named)) {
            throw Failure(Cause::system,
                          "cannot use STARPU_PERF_MODEL_DIR={}: it must be a writable folder with "
                          "free space and a path of at most {} bytes",
                          named, longest_path);
        }
        // A file that StarPU would abort on is the user's to mend. Until then, use our own folder.
        const std::lock_guard locked(*this);
        named_ = can_be_read(path_);
        if (named_) {
            return;
        }
    }
    for (const auto& [name, below] : {std::pair{"STARPU_HOME", ".starpu/windrow"},
                                      {"XDG_CACHE_HOME", "windrow"},
                                      {"HOME", ".cache/windrow"}}) {
        if (!variable(name).empty() && adopt(fs::path(variable(name)) / below / configuration)) {
            return;
        }
    }
    for (const std::string& shared :
         {variable("TMPDIR"), std::string("/tmp"), std::string("/dev/shm")}) {
        const fs::path own = fs::path(shared) / fmt::format("windrow-{}", geteuid());
        if (!shared.empty() && make_private(own) && adopt(own / configuration)) {
            return;
        }
    }
    throw Failure(Cause::system, "StarPU needs a folder for its calibration, and none under $HOME, "
                                 "/tmp or /dev/shm can be written; set STARPU_PERF_MODEL_DIR");
}

ModelFolder::~ModelFolder() { close(lock_file_); }

bool ModelFolder::adopt(const fs::path& path) {
    std::error_code error;
    if (path.native().size() > longest_path) {
        return false;
    }
    for (const char* below : {"bus", "codelets", "debug"}) {
        fs::create_directories(path / below, error);
        if (access((path / below).c_str(), W_OK | X_OK) != 0) {
            return false;
        }
    }
    if (!has_room(path)) {
        return false;
    }
    path_ = path;
    if (lock_file_ >= 0) {
        close(lock_file_);
    }
    lock_file_ = open((path / ("lock." + host_name())).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    return lock_file_ >= 0;
}

void ModelFolder::lock() const {
    while (flock(lock_file_, LOCK_EX) != 0 && errno == EINTR) {
    }
}

void ModelFolder::unlock() const { flock(lock_file_, LOCK_UN); }

void ModelFolder::review_calibration() const {
    keep_edits();
    if (!named_ && fingerprint(path_) != contents(approval_file(path_))) {
        std::error_code ignored;
        for (const auto& [path, version] : calibration_files(path_)) {
            fs::remove(path, ignored);
        }
    }
}

void ModelFolder::keep_edits() const {
    if (!named_) {
        return;
    }
    const std::string approved = contents(approval_file(path_));
    std::error_code ignored;
    for (const auto& [path, version] : calibration_files(path_)) {
        if (approved.find(version + '\n') == std::string::npos) {
            fs::create_directory(path_ / "kept", ignored);
            fs::copy_file(path, path_ / "kept" / version, fs::copy_options::skip_existing, ignored);
        }
    }
}

void ModelFolder::approve_calibration() const {
    if (const std::string now = fingerprint(path_); now != contents(approval_file(path_))) {
        std::ofstream(approval_file(path_)) << now;
    }
}

bool ModelFolder::has_bus_calibration(int gpus) const {
    const auto file = [&](const char* kind) {
        return contents(path_ / "bus" / (host_name() + kind));
    };
    return file(".config").find(fmt::format("\n{} # Number of CUDA", gpus)) != std::string::npos &&
           !file(".affinity").empty() && !file(".latency").empty() && !file(".bandwidth").empty();
}

} // namespace windrow::runtime
