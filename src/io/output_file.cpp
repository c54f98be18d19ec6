#include "src/io/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <random>

namespace windrow::io {
namespace {

namespace fs = std::filesystem;

std::array<std::atomic<const char*>, 8> named_drafts;

void replace_draft(const char* before, const char* after) {
    for (auto& slot : named_drafts) {
        if (const char* expected = before; slot.compare_exchange_strong(expected, after)) {
            return;
        }
    }
}

std::string unused_name(const fs::path& target) {
    return target.parent_path() / fmt::format(".windrow-{}-{:x}", getpid(), std::random_device()());
}

// Writing to a link changes the file that it points to, which need not exist yet.
fs::path follow_links(fs::path path) {
    std::error_code error;
    for (int hops = 0; hops < 40 && fs::is_symlink(path, error); ++hops) {
        path = path.parent_path() / fs::read_symlink(path, error);
    }
    return fs::absolute(path, error);
}

} // namespace

OutputFile::OutputFile(const std::string& path) : file_(open(path)) {}

File OutputFile::open(const std::string& path) {
    if (path == "-" || path == "/dev/stdout") {
        return {dup(STDOUT_FILENO), "standard output", "write"};
    }
    struct stat existing {};
    const bool exists = stat(path.c_str(), &existing) == 0;
    if (exists && (!S_ISREG(existing.st_mode) || path.starts_with("/dev/fd/") ||
                   path == "/dev/stderr" || access(path.c_str(), W_OK) != 0)) {
        return {::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC), path, "write"};
    }
    target_ = follow_links(path);
    // A nameless draft vanishes however the process ends. Naming it later needs /proc.
    int descriptor =
        access("/proc/self/fd", X_OK) == 0
            ? ::open(target_.parent_path().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666)
            : -1;
    if (descriptor < 0) {
        draft_name_ = unused_name(target_);
        descriptor = ::open(draft_name_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666);
    }
    File draft(descriptor, path, "create");
    if (!draft_name_.empty()) {
        replace_draft(nullptr, draft_name_.c_str());
    }
    if (exists) {
        fchmod(descriptor, existing.st_mode & ACCESSPERMS);
    }
    return draft;
}

OutputFile::~OutputFile() {
    if (!draft_name_.empty()) {
        unlink(draft_name_.c_str());
        replace_draft(draft_name_.c_str(), nullptr);
    }
}

void OutputFile::start_over() const {
    truncate_file(file_, 0);
    if (lseek(file_.descriptor(), 0, SEEK_SET) != 0) {
        throw file_.failure("write");
    }
}

void OutputFile::commit() {
    if (is_draft() && draft_name_.empty()) {
        draft_name_ = unused_name(target_);
        replace_draft(nullptr, draft_name_.c_str());
        const std::string nameless = fmt::format("/proc/self/fd/{}", file_.descriptor());
        if (linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, draft_name_.c_str(), AT_SYMLINK_FOLLOW) !=
            0) {
            throw file_.failure("create");
        }
    }
    file_.close();
    if (is_draft() && rename(draft_name_.c_str(), target_.c_str()) != 0) {
        throw file_.failure("create");
    }
}

void copy_file(const File& from, const File& to) {
    std::string bytes;
    for (std::int64_t done = 0, size = from.size().value_or(0); done < size;
         done += std::ssize(bytes)) {
        bytes.resize(std::min<std::int64_t>(1 << 20, size - done));
        from.read_at(done, bytes.data(), bytes.size());
        to.write(bytes);
    }
}

void truncate_file(const File& file, std::int64_t size) {
    if (ftruncate(file.descriptor(), size) != 0) {
        throw file.failure("write");
    }
}

void remove_drafts() {
    for (const auto& slot : named_drafts) {
        if (const char* const name = slot.load()) {
            unlink(name);
        }
    }
}

} // namespace windrow::io
