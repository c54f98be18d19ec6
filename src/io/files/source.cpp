#include "src/io/files/source.hpp"

#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <vector>

namespace windrow::io {
namespace {

std::atomic<int> cut_alarm = -1; // which wakes whoever waits for a pipe
std::atomic<bool> cutting = false;

} // namespace

bool cut_pipes() {
    cutting = cut_alarm >= 0;
    return cutting && eventfd_write(cut_alarm, 1) == 0;
}

struct Source::Decoding {
    static constexpr std::size_t buffer_bytes = std::size_t{128} << 10;

    Codec codec;
    Source start;
    Source encoded = start;
    Decoder decoder = codec.start();
    std::vector<char> input = std::vector<char>(buffer_bytes);
    std::vector<char> output = std::vector<char>(buffer_bytes);
    std::string_view pending = {}; // of the input
    std::string_view decoded = {}; // of the output
    bool hungry = true;            // the decoder can do nothing without more input
    bool inside = false;           // as the decoder said when it last did something

    bool ended() const { return hungry && encoded.ended(); }

    std::size_t read(char* to, std::size_t count, Clock::time_point deadline) {
        std::size_t got = 0;
        while (got < count && !ended() && (!hungry || feed(deadline))) {
            if (decoded.empty()) {
                decode();
            }
            const std::size_t more = decoded.copy(to + got, count - got);
            decoded.remove_prefix(more);
            got += more;
        }
        return got;
    }

    // Waits for one byte, and takes all that are there. False if the deadline passes first.
    bool feed(Clock::time_point deadline) {
        const std::size_t had = pending.size();
        std::copy(pending.begin(), pending.end(), input.begin());
        encoded.peek(1, deadline);
        pending = {input.data(), had + encoded.read(&input[had], input.size() - had, Clock::now())};
        return pending.size() > had || encoded.ended();
    }

    void decode() {
        const std::size_t had = pending.size();
        std::span<char> room = output;
        const bool stopped_inside = decoder(pending, room, encoded.ended());
        decoded = {output.data(), room.data()};
        hungry = decoded.empty() && pending.size() == had;
        inside = hungry ? inside : stopped_inside;
        if (ended() && (inside || had > 0) && !encoded.was_cut()) {
            throw Failure(Cause::data, "{} is truncated: it ends inside {}", encoded.name(),
                          codec.whole);
        }
    }
};

Source::Source(Source encoded, Codec codec)
    : file_(encoded.file_), decoding_(new Decoding{std::move(codec), std::move(encoded)}) {}

Source::Source(File file) : file_(std::move(file)), size_(file_.size()) {
    if (size_ == 0) {
        size_.reset(); // as the files of /proc claim
    }
    if (size_) {
        offset_ = lseek(file_.descriptor(), 0, SEEK_CUR); // standard input may be part read
    }
}

const Source& Source::raw() const { return decoding_ ? decoding_->encoded.raw() : *this; }

std::optional<double> Source::share() const {
    const Source& bytes = raw();
    const double share = static_cast<double>(bytes.offset_) / bytes.size_.value_or(1);
    return bytes.size_ ? std::optional(std::min(share, 1.0)) : std::nullopt;
}

std::string_view Source::peek(std::size_t count, Clock::time_point deadline) {
    if (constexpr std::size_t page = 4096; size_) {
        count = std::min<std::size_t>(count > ahead_.size() ? std::max(count, page) : count,
                                      std::max<std::int64_t>(bytes_left(), 0) + 1);
    }
    if (const std::size_t had = ahead_.size(); had < count && !ended_) {
        std::string more(count - had, '\0');
        more.resize(read_fresh(more.data(), more.size(), deadline));
        ahead_ += more;
    }
    return ahead_;
}

bool Source::starts_with(std::string_view bytes) {
    for (std::size_t count = 1; count <= bytes.size(); ++count) {
        if (!peek(count).starts_with(bytes.substr(0, count))) {
            return false;
        }
    }
    return true;
}

void Source::skip(std::size_t count) {
    ahead_.erase(0, count);
    offset_ += static_cast<std::int64_t>(count);
}

std::size_t Source::read(void* to, std::size_t count, Clock::time_point deadline) {
    const std::size_t old = ahead_.copy(static_cast<char*>(to), count);
    skip(old);
    const std::size_t fresh = read_fresh(static_cast<char*>(to) + old, count - old, deadline);
    offset_ += static_cast<std::int64_t>(fresh);
    return old + fresh;
}

std::size_t Source::read_fresh(char* to, std::size_t count, Clock::time_point deadline) {
    if (decoding_) {
        const std::size_t got = decoding_->read(to, count, deadline);
        ended_ = decoding_->ended();
        return got;
    }
    if (size_) {
        const std::int64_t start = offset_ + std::ssize(ahead_);
        const std::size_t got =
            std::min<std::size_t>(count, std::max<std::int64_t>(*size_ - start, 0));
        file_.read_at(start, to, got);
        ended_ = start + static_cast<std::int64_t>(got) >= *size_;
        return got;
    }
    return read_pipe(to, count, deadline);
}

std::size_t Source::read_pipe(char* to, std::size_t count, Clock::time_point deadline) {
    static const int alarm = cut_alarm = eventfd(0, EFD_CLOEXEC);
    std::size_t got = 0;
    while (got < count && !ended_ && (got == 0 || Clock::now() < deadline)) {
        const bool readable = file_.wait_readable(deadline, alarm);
        if (int held = 0; cutting && !left_) {
            left_ = ioctl(file_.descriptor(), FIONREAD, &held) == 0 ? held : 0;
        } else if (readable || left_) {
            const std::size_t wanted = std::min(count - got, left_.value_or(count));
            const std::size_t more = wanted > 0 ? file_.read_some(to + got, wanted) : 0;
            left_ = left_ ? std::optional(*left_ - more) : std::nullopt;
            ended_ = more == 0;
            cut_ = ended_ && cutting;
            got += more;
        } else if (Clock::now() >= deadline) {
            break;
        }
    }
    return got;
}

bool Source::wait(Clock::time_point deadline) const {
    while (ahead_.empty() && !ended_ && !cutting && !file_.wait_readable(deadline, cut_alarm)) {
        if (Clock::now() >= deadline) {
            return false;
        }
    }
    return true;
}

Source Source::fork() const {
    if (!decoding_ || ended_ || !raw().is_file()) {
        return *this;
    }
    Source fresh(decoding_->start.fork(), decoding_->codec);
    fresh.peek(offset_);
    fresh.skip(offset_);
    return fresh;
}

Source Source::part(ops::Span bytes) const {
    Source own(file_);
    own.offset_ = bytes.lo;
    own.size_ = bytes.hi;
    return own;
}

void Source::spool() {
    File copy = File::scratch();
    std::vector<char> buffer(std::size_t{1} << 20);
    while (const std::size_t got = read(buffer.data(), buffer.size())) {
        copy.write({buffer.data(), got});
    }
    size_ = copy.size();
    file_ = File(dup(copy.descriptor()), name());
    decoding_.reset();
    offset_ = 0;
    ended_ = false;
}

} // namespace windrow::io
