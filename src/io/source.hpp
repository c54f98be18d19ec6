// The bytes of one input, read in order.
#pragma once

#include <memory>

#include "src/io/file.hpp"

namespace windrow::io {

using Clock = std::chrono::steady_clock;
constexpr Clock::time_point no_deadline = Clock::time_point::max();

class Source {
public:
    explicit Source(File file);

    const std::string& name() const { return file_->name(); }

    // True for a regular file, which can be read at any offset and read again.
    bool is_file() const { return size_.has_value(); }
    const std::shared_ptr<const File>& file() const { return file_; }
    std::int64_t offset() const { return offset_; }
    std::int64_t bytes_left() const { return size_.value() - offset_; }

    // The next bytes, without consuming them: all there are, or at least `count`.
    std::string_view peek(std::size_t count);

    // Reads up to `count` bytes. Fewer mean that the input has ended or `deadline` has passed.
    std::size_t read(void* to, std::size_t count, Clock::time_point deadline = no_deadline);
    bool ended() const { return ended_ && ahead_.empty(); }

    // Blocks until there is something to read, or the end.
    void wait() const;

    // Copies the rest of a pipe to a temporary file, after which is_file() holds.
    void spool();

private:
    std::size_t read_fresh(char* to, std::size_t count, Clock::time_point deadline);

    std::shared_ptr<const File> file_;
    std::optional<std::int64_t> size_;
    std::int64_t offset_ = 0;
    std::string ahead_;
    bool ended_ = false;
};

} // namespace windrow::io
