#include "src/io/source.hpp"

#include <unistd.h>

#include <algorithm>
#include <vector>

namespace windrow::io {

Source::Source(File file) : file_(std::make_shared<File>(std::move(file))), size_(file_->size()) {
    if (size_ == 0) {
        size_.reset(); // as the files of /proc claim
    }
    if (size_) {
        offset_ = lseek(file_->descriptor(), 0, SEEK_CUR); // standard input may be part read
    }
}

std::string_view Source::peek(std::size_t count) {
    if (const std::size_t had = ahead_.size(); had < count) {
        std::string more(count - had, '\0');
        more.resize(read_fresh(more.data(), more.size(), no_deadline));
        ahead_ += more;
    }
    return ahead_;
}

std::size_t Source::read(void* to, std::size_t count, Clock::time_point deadline) {
    const std::size_t old = ahead_.copy(static_cast<char*>(to), count);
    ahead_.erase(0, old);
    offset_ += static_cast<std::int64_t>(old);
    const std::size_t fresh = read_fresh(static_cast<char*>(to) + old, count - old, deadline);
    offset_ += static_cast<std::int64_t>(fresh);
    return old + fresh;
}

std::size_t Source::read_fresh(char* to, std::size_t count, Clock::time_point deadline) {
    if (size_) {
        const std::int64_t start = offset_ + std::ssize(ahead_);
        const std::size_t got =
            std::min<std::size_t>(count, std::max<std::int64_t>(*size_ - start, 0));
        file_->read_at(start, to, got);
        ended_ = start + static_cast<std::int64_t>(got) >= *size_;
        return got;
    }
    std::size_t got = 0;
    while (got < count && !ended_) {
        if (deadline != no_deadline) {
            const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
            if ((left.count() <= 0 && got > 0) ||
                !file_->wait_readable(std::max(left, std::chrono::milliseconds(0)))) {
                break;
            }
        }
        const std::size_t more = file_->read_some(to + got, count - got);
        ended_ = more == 0;
        got += more;
    }
    return got;
}

void Source::wait() const {
    while (ahead_.empty() && !ended_ && !file_->wait_readable(std::chrono::hours(1))) {
    }
}

void Source::spool() {
    File copy = File::scratch();
    std::vector<char> buffer(std::size_t{1} << 20);
    while (const std::size_t got = read(buffer.data(), buffer.size())) {
        copy.write({buffer.data(), got});
    }
    size_ = copy.size();
    file_ = std::make_shared<File>(dup(copy.descriptor()), name());
    offset_ = 0;
    ended_ = false;
}

} // namespace windrow::io
