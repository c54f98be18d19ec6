#include "src/io/files/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <random>
#include <utility>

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

bool lists_descriptors(const fs::path& folder) {
    return folder.string().starts_with("/proc/") && folder.filename() == "fd";
}

} // namespace

DraftName::DraftName(std::string path) : path(std::move(path)) {
    replace_draft(nullptr, this->path.c_str());
}

DraftName::~DraftName() {
    std::remove(path.c_str());
    replace_draft(path.c_str(), nullptr);
}

std::string unused_name(const fs::path& target) {
    return target.parent_path() / fmt::format(".windrow-{}-{:x}", getpid(), std::random_device()());
}

fs::path follow_links(const std::string& name) {
    std::error_code error;
    fs::path path = fs::absolute(name == "-" ? "/proc/self/fd/1" : name, error);
    for (int hops = 0;; ++hops) {
        const fs::path folder = fs::weakly_canonical(path.parent_path(), error);
        path = error ? path : folder / path.filename();
        if (hops == 40 || lists_descriptors(folder) || !fs::is_symlink(path, error)) {
            return path;
        }
        path = path.parent_path() / fs::read_symlink(path, error);
    }
}

bool is_descriptor(const std::string& path) {
    return lists_descriptors(follow_links(path).parent_path());
}

File OutputFile::open(const std::string& path, const std::optional<Shared>& shared) {
    if (shared && !shared->draft_name.empty()) {
        File draft(::open(shared->draft_name.c_str(), O_RDWR | O_CLOEXEC), path, "share");
        is_draft_ = true;
        name_.emplace(shared->draft_name);
        return draft;
    }
    if (path.ends_with('/')) {
        throw Failure(Cause::usage, "{} names a folder, which only windrow-mpi's -o can write",
                      path);
    }
    const fs::path target = follow_links(path);
    const fs::path folder = target.parent_path();
    if (const std::string number = target.filename();
        folder == follow_links("-").parent_path() &&
        number == std::to_string(std::atoi(number.c_str()))) {
        return {dup(std::stoi(number)), path == "-" ? "standard output" : path, "write"};
    }
    struct stat existing {};
    const bool exists = stat(path.c_str(), &existing) == 0;
    if (exists && (!S_ISREG(existing.st_mode) || lists_descriptors(folder) ||
                   access(path.c_str(), W_OK) != 0)) {
        return {::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC), path, "write"};
    }
    is_draft_ = true;
    target_ = target;
    const mode_t mode = exists ? 0600 : 0666; // the old file may be private
    // A nameless draft vanishes however the process ends. Naming it later needs /proc.
    if (!shared && access("/proc/self/fd", X_OK) == 0) {
        if (const int draft = ::open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
            draft >= 0) {
            return {draft, path};
        }
    }
    const std::string name = unused_name(target_);
    const int draft = ::open(name.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
    if (draft >= 0) {
        name_.emplace(name);
    }
    beside_target_ = draft >= 0 || !exists;
    return beside_target_ ? File(draft, path, "create") : File::scratch();
}

void OutputFile::commit() {
    if (target_.empty() && is_draft_) {
        file_.sync();
    } else if (is_draft_ && !(beside_target_ && take_name())) {
        copy_into_target();
    }
    file_.close();
}

// Returns false for an old file that has other names, an access control list, or an owner that we
// cannot give to another, or that is a mount point.
bool OutputFile::take_name() {
    struct stat old {};
    const bool exists = stat(target_.c_str(), &old) == 0;
    if (old.st_nlink > 1 || getxattr(target_.c_str(), "system.posix_acl_access", nullptr, 0) > 0 ||
        (exists && (fchown(file_.descriptor(), old.st_uid, old.st_gid) != 0 ||
                    fchmod(file_.descriptor(), old.st_mode & ALLPERMS) != 0))) {
        return false;
    }
    file_.sync();
    if (!name_) {
        name_.emplace(unused_name(target_));
        const std::string nameless = fmt::format("/proc/self/fd/{}", file_.descriptor());
        file_.check(linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, name_->path.c_str(),
                           AT_SYMLINK_FOLLOW) == 0,
                    "create");
    }
    if (rename(name_->path.c_str(), target_.c_str()) != 0) {
        file_.check(exists, "create");
        return false;
    }
    // The old content is gone, so this must not fail the run.
    if (const int folder = ::open(target_.parent_path().c_str(), O_RDONLY | O_CLOEXEC);
        folder >= 0) {
        fsync(File(folder, {}).descriptor());
    }
    return true;
}

void OutputFile::copy_into_target() const {
    const File target(::open(target_.c_str(), O_WRONLY | O_CLOEXEC), target_, "write");
    const std::int64_t size = file_.size().value_or(0);
    // A full disk must show before the first byte changes.
    target.check(size == 0 || fallocate(target.descriptor(), FALLOC_FL_KEEP_SIZE, 0, size) == 0 ||
                 errno == EOPNOTSUPP);
    file_.copy_to(target);
    target.truncate(size);
    target.sync();
}

const File& Draft::file() const {
    if (!spool_ && !output_.is_draft()) {
        throw std::logic_error("a column that was settled has changed its type");
    }
    return spool_ ? *spool_ : output_.file();
}

void Draft::append(std::int64_t offset, std::string_view bytes) const {
    spool_ || output_.is_draft() ? file().write_at(offset, bytes) : output_.file().write(bytes);
}

void Draft::release() {
    if (const std::optional<File> spool = std::exchange(spool_, std::nullopt)) {
        spool->copy_to(output_.file());
    }
}

void remove_drafts() {
    for (const auto remove : {unlink, rmdir}) {
        for (const auto& slot : named_drafts) {
            if (const char* const name = slot.load()) {
                remove(name);
            }
        }
    }
}

} // namespace windrow::io
