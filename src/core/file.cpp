#include "src/core/file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace windrow {
namespace {

// Repeats a system call that was interrupted, or that found a non-blocking descriptor not ready.
template <class Call> std::size_t retry(const File& file, short event, const Call& call) {
    for (;;) {
        if (const ssize_t moved = call(); moved >= 0) {
            return moved;
        }
        if (errno == EPIPE) {
            throw OutputClosed{};
        }
        file.check(errno == EINTR || errno == EAGAIN, event == POLLIN ? "read" : "write");
        pollfd wanted{file.descriptor(), event, 0};
        poll(&wanted, 1, -1);
    }
}

// A `count` of 0 reaches to any end.
bool set_lock(int descriptor, short type, std::int64_t offset, std::size_t count) {
    struct flock range {
        .l_type = type, .l_whence = SEEK_SET, .l_start = offset, .l_len = off_t(count), .l_pid = 0
    };
    return TEMP_FAILURE_RETRY(fcntl(descriptor, F_SETLKW, &range)) == 0;
}

} // namespace

// A write that fails on the server is reported by the next sync.
class File::Lock {
public:
    Lock(const File& file, short type, std::int64_t offset, std::size_t count) : file_(file) {
        file.check(!file.locks_ || set_lock(file.descriptor(), type, offset, count), "lock");
    }
    ~Lock() {
        if (file_.locks_) {
            set_lock(file_.descriptor(), F_UNLCK, 0, 0);
        }
    }
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;

private:
    const File& file_;
};

bool File::lock_each_access() {
    return locks_ = set_lock(descriptor(), F_RDLCK, 0, 1) && set_lock(descriptor(), F_UNLCK, 0, 0);
}

File::File(int descriptor, std::string name, std::string_view action) : name_(std::move(name)) {
    check(descriptor >= 0, action);
    descriptor_.reset(new int(descriptor), [](const int* unused) {
        ::close(*unused);
        delete unused;
    });
}

File File::open(const std::string& path) {
    File file = path == "-" ? File(dup(STDIN_FILENO), "standard input")
                            : File(::open(path.c_str(), O_RDONLY | O_CLOEXEC), path);
    fcntl(file.descriptor(), F_SETPIPE_SZ, 1 << 20); // fewer wake-ups, if it is a pipe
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
    const Lock lock(*this, F_RDLCK, 0, 1);
    struct stat status {};
    if (fstat(descriptor(), &status) != 0 || !S_ISREG(status.st_mode)) {
        return std::nullopt;
    }
    return status.st_size;
}

std::size_t File::read_some(void* to, std::size_t count) const {
    return retry(*this, POLLIN, [&] { return read(descriptor(), to, count); });
}

bool File::wait_readable(Clock::time_point deadline, int alarm) const {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    std::array wanted{pollfd{descriptor(), POLLIN, 0}, pollfd{alarm, POLLIN, 0}};
    return poll(wanted.data(), wanted.size(), std::clamp<std::int64_t>(left.count(), 0, INT_MAX)) >
               0 &&
           wanted[0].revents != 0;
}

void File::read_at(std::int64_t offset, void* to, std::size_t count) const {
    const Lock lock(*this, F_RDLCK, offset, std::max<std::size_t>(count, 1));
    for (std::size_t done = 0; done < count;) {
        const std::size_t got = retry(*this, POLLIN, [&] {
            return pread(descriptor(), static_cast<char*>(to) + done, count - done, offset + done);
        });
        if (got == 0) {
            throw shrunk();
        }
        done += got;
    }
}

void File::read_all(const std::function<void(std::string_view)>& take) const {
    std::string bytes;
    for (std::int64_t done = 0, all = size().value_or(0); done < all; done += std::ssize(bytes)) {
        bytes.resize(std::min<std::int64_t>(1 << 20, all - done));
        read_at(done, bytes.data(), bytes.size());
        take(bytes);
    }
}

void File::write(std::string_view bytes) const {
    const Lock lock(*this, F_WRLCK, locks_ ? lseek(descriptor(), 0, SEEK_CUR) : 0,
                    std::max<std::size_t>(bytes.size(), 1));
    const auto put = [&] { return ::write(descriptor(), bytes.data(), bytes.size()); };
    while (!bytes.empty()) {
        bytes.remove_prefix(retry(*this, POLLOUT, put));
    }
}

void File::write_at(std::int64_t offset, std::string_view bytes) const {
    const Lock lock(*this, F_WRLCK, offset, std::max<std::size_t>(bytes.size(), 1));
    for (std::size_t done = 0; done < bytes.size();) {
        done += retry(*this, POLLOUT, [&] {
            return pwrite(descriptor(), &bytes[done], bytes.size() - done, offset + done);
        });
    }
}

void File::truncate(std::int64_t size) const {
    check(ftruncate(descriptor(), size) == 0 && lseek(descriptor(), size, SEEK_SET) == size);
}

void File::sync() const {
    check(fsync(descriptor()) == 0 || errno == EINVAL); // some file systems cannot
}

void File::close() { check(::close(std::exchange(*descriptor_, -1)) == 0 || errno == EINTR); }

void File::check(bool succeeded, std::string_view action) const {
    if (!succeeded) {
        throw Failure(Cause::system, "cannot {} {}: {}", action, name_, std::strerror(errno));
    }
}

} // namespace windrow
