#include "src/io/files/file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <utility>

namespace windrow::io {
namespace {

// Repeats a system call that was interrupted, or that found a non-blocking descriptor not ready.
template <class Call> ssize_t retry(int descriptor, short event, const Call& call) {
    for (;;) {
        const ssize_t result = call();
        if (result >= 0 || (errno != EINTR && errno != EAGAIN)) {
            return result;
        }
        pollfd wanted{descriptor, event, 0};
        poll(&wanted, 1, -1);
    }
}

} // namespace

File::File(int descriptor, std::string name, std::string_view action)
    : descriptor_(descriptor), name_(std::move(name)) {
    if (descriptor_ < 0) {
        throw failure(action);
    }
}

File::~File() {
    if (descriptor_ >= 0) {
        ::close(descriptor_);
    }
}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), name_(std::move(other.name_)) {}

File& File::operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    std::swap(name_, other.name_);
    return *this;
}

File File::open(const std::string& path) {
    File file = path == "-" ? File(dup(STDIN_FILENO), "standard input")
                            : File(::open(path.c_str(), O_RDONLY | O_CLOEXEC), path);
    fcntl(file.descriptor_, F_SETPIPE_SZ, 1 << 20); // fewer wake-ups, if it is a pipe
    return file;
}

File File::scratch() {
    const char* const folder = std::getenv("TMPDIR");
    std::string path = fmt::format("{}/windrow-XXXXXX", folder && *folder ? folder : "/tmp");
    const int descriptor = mkostemp(path.data(), O_CLOEXEC);
    File file(descriptor, "the temporary file " + path, "create");
    unlink(path.c_str());
    return file;
}

std::optional<std::int64_t> File::size() const {
    struct stat status {};
    if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
        return std::nullopt;
    }
    return status.st_size;
}

std::size_t File::read_some(void* to, std::size_t count) const {
    const ssize_t got = retry(descriptor_, POLLIN, [&] { return read(descriptor_, to, count); });
    if (got < 0) {
        throw failure("read");
    }
    return got;
}

bool File::wait_readable(std::chrono::milliseconds patience) const {
    pollfd wanted{descriptor_, POLLIN, 0};
    return poll(&wanted, 1, static_cast<int>(patience.count())) > 0;
}

void File::read_at(std::int64_t offset, void* to, std::size_t count) const {
    for (auto* next = static_cast<char*>(to); count > 0;) {
        const ssize_t got =
            retry(descriptor_, POLLIN, [&] { return pread(descriptor_, next, count, offset); });
        if (got < 0) {
            throw failure("read");
        }
        if (got == 0) {
            throw Failure(Cause::data, "{} was truncated while it was being read", name_);
        }
        next += got;
        offset += got;
        count -= got;
    }
}

void File::write(std::string_view bytes) const {
    while (!bytes.empty()) {
        const ssize_t put = retry(descriptor_, POLLOUT,
                                  [&] { return ::write(descriptor_, bytes.data(), bytes.size()); });
        if (put < 0 && errno == EPIPE) {
            throw OutputClosed{};
        }
        if (put < 0) {
            throw failure("write");
        }
        bytes.remove_prefix(put);
    }
}

void File::write_at(std::int64_t offset, std::string_view bytes) const {
    while (!bytes.empty()) {
        const ssize_t put = retry(descriptor_, POLLOUT, [&] {
            return pwrite(descriptor_, bytes.data(), bytes.size(), offset);
        });
        if (put < 0) {
            throw failure("write");
        }
        bytes.remove_prefix(put);
        offset += put;
    }
}

void File::close() {
    if (::close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) {
        throw failure("write");
    }
}

Failure File::failure(std::string_view action) const {
    return {Cause::system, "cannot {} {}: {}", action, name_, std::strerror(errno)};
}

} // namespace windrow::io
