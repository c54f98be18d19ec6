#include "src/io/files/output_file.hpp"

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

OutputFile::OutputFile(const std::string& path, const std::optional<Shared>& shared)
    : file_(shared && !shared->draft_name.empty() ? join(path, shared->draft_name)
                                                  : open(path, shared.has_value())) {}

File OutputFile::join(const std::string& path, const std::string& draft_name) {
    File draft(::open(draft_name.c_str(), O_RDWR | O_CLOEXEC), path, "share");
    is_draft_ = true;
    draft_name_ = draft_name;
    replace_draft(nullptr, draft_name_.c_str());
    return draft;
}

File OutputFile::open(const std::string& path, bool named) {
    if (path == "-" || path == "/dev/stdout") {
        return {dup(STDOUT_FILENO), "standard output", "write"};
    }
    struct stat existing {};
    const bool exists = stat(path.c_str(), &existing) == 0;
    if (exists && (!S_ISREG(existing.st_mode) || path.starts_with("/dev/fd/") ||
                   path == "/dev/stderr" || access(path.c_str(), W_OK) != 0)) {
        return {::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC), path, "write"};
    }
    is_draft_ = true;
    target_ = follow_links(path);
    // A nameless draft vanishes however the process ends. Naming it later needs /proc.
    int descriptor =
        !named && access("/proc/self/fd", X_OK) == 0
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
    if (!target_.empty() && draft_name_.empty()) {
        draft_name_ = unused_name(target_);
        replace_draft(nullptr, draft_name_.c_str());
        const std::string nameless = fmt::format("/proc/self/fd/{}", file_.descriptor());
        if (linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, draft_name_.c_str(), AT_SYMLINK_FOLLOW) !=
            0) {
            throw file_.failure("create");
        }
    }
    file_.close();
    if (!target_.empty() && rename(draft_name_.c_str(), target_.c_str()) != 0) {
        throw file_.failure("create");
    }
}

void read_all(const File& from, const std::function<void(std::string_view)>& write) {
    std::string bytes;
    for (std::int64_t done = 0, size = from.size().value_or(0); done < size;
         done += std::ssize(bytes)) {
        bytes.resize(std::min<std::int64_t>(1 << 20, size - done));
        from.read_at(done, bytes.data(), bytes.size());
        write(bytes);
    }
}

void copy_file(const File& from, const File& to) {
    read_all(from, [&](std::string_view bytes) { to.write(bytes); });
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
