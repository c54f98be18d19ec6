// File descriptors with errors that name the file.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>

#include "src/core/exports.hpp"
#include "src/core/failure.hpp"

namespace windrow {

using Clock = std::chrono::steady_clock;
constexpr Clock::time_point no_deadline = Clock::time_point::max();

// Thrown when whoever reads our output has gone, as `head` does. Not an error.
struct OutputClosed {};

// Copies share the descriptor.
class WINDROW_FOR_MODULES File {
public:
    // Takes over `descriptor`. If that is negative, throws "cannot <action> <name>" with errno.
    File(int descriptor, std::string name, std::string_view action = "open");

    // "-" is standard input.
    static File open(const std::string& path);
    // A nameless file in the folder for temporary files.
    static File scratch();

    const std::string& name() const { return name_; }
    int descriptor() const { return *descriptor_; }

    // Null for anything but a regular file.
    std::optional<std::int64_t> size() const;

    // Reads what is there, up to `count` bytes, waiting for at least one. Returns 0 at the end.
    std::size_t read_some(void* to, std::size_t count) const;
    // False if nothing, not even the end, has arrived by `deadline`, or by the time that the
    // descriptor `alarm` can be read.
    bool wait_readable(Clock::time_point deadline, int alarm = -1) const;
    // Thread-safe. Throws if the file is too short.
    void read_at(std::int64_t offset, void* to, std::size_t count) const;
    // Passes all of a regular file to `take`, piece by piece.
    void read_all(const std::function<void(std::string_view)>& take) const;
    void copy_to(const File& other) const { read_all(std::bind_front(&File::write, other)); }

    void write(std::string_view bytes) const;
    void write_at(std::int64_t offset, std::string_view bytes) const;
    // The next write() goes to the new end.
    void truncate(std::int64_t size) const;
    void sync() const;

    // For a file that processes on several hosts write. From now on each access holds a lock on its
    // bytes, which makes an NFS client check its cache before, and write it back after. Returns
    // false if the file system has no locks.
    bool lock_each_access();

    // Reports errors that the system kept until now.
    void close();

    // Throws "cannot <action> <name>: <errno's text>" unless a system call has `succeeded`.
    void check(bool succeeded, std::string_view action = "write") const;
    Failure shrunk() const {
        return {Cause::data, "{} was truncated while it was being read", name_};
    }

private:
    class Lock;

    std::shared_ptr<int> descriptor_;
    std::string name_;
    bool locks_ = false;
};

} // namespace windrow
