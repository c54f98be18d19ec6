#include "src/io/files/source.hpp"

#include <unistd.h>

#include <algorithm>
#include <vector>

namespace windrow::io {

class Source::Decoding {
public:
    Decoding(Source encoded, MakeDecoder make_decoder)
        : start_(encoded), encoded_(std::move(encoded)), make_decoder_(std::move(make_decoder)) {}

    const Source& encoded() const { return encoded_; }
    bool ended() const { return ended_; }
    bool starved() const { return starved_; }
    Source from_start() const { return {start_.fork(), make_decoder_}; }

    std::size_t read(char* to, std::size_t count, Clock::time_point deadline) {
        std::size_t got = 0;
        starved_ = false;
        while (got < count && !ended_ && !starved_) {
            if (decoded_.empty()) {
                decode(deadline);
            }
            const std::size_t more = decoded_.copy(to + got, count - got);
            decoded_.remove_prefix(more);
            got += more;
        }
        return got;
    }

private:
    static constexpr std::size_t buffer_bytes = std::size_t{128} << 10;

    void decode(Clock::time_point deadline) {
        const std::size_t had = pending_.size();
        decoded_ = {output_.data(), decoder_->convert(pending_, output_)};
        if (!decoded_.empty() || pending_.size() < had) {
            return;
        }
        if (encoded_.ended()) {
            decoded_ = {output_.data(), decoder_->finish(pending_, output_)};
            ended_ = decoded_.empty();
            return;
        }
        if (deadline == no_deadline) {
            encoded_.wait();
        }
        std::copy(pending_.begin(), pending_.end(), input_.begin());
        const std::size_t more = encoded_.read(&input_[had], input_.size() - had,
                                               deadline == no_deadline ? Clock::now() : deadline);
        pending_ = {input_.data(), had + more};
        starved_ = more == 0 && !encoded_.ended() && deadline != no_deadline;
    }

    Source start_;
    Source encoded_;
    MakeDecoder make_decoder_;
    std::unique_ptr<Decoder> decoder_ = make_decoder_();
    std::vector<char> input_ = std::vector<char>(buffer_bytes);
    std::vector<char> output_ = std::vector<char>(buffer_bytes);
    std::string_view pending_; // of input_
    std::string_view decoded_; // of output_
    bool starved_ = false;     // the latest read ran out of input
    bool ended_ = false;
};

Source::Source(Source encoded, MakeDecoder make_decoder)
    : file_(encoded.file_),
      decoding_(std::make_shared<Decoding>(std::move(encoded), std::move(make_decoder))) {}

Source::Source(File file) : file_(std::make_shared<File>(std::move(file))), size_(file_->size()) {
    if (size_ == 0) {
        size_.reset(); // as the files of /proc claim
    }
    if (size_) {
        offset_ = lseek(file_->descriptor(), 0, SEEK_CUR); // standard input may be part read
    }
}

const Source& Source::raw() const { return decoding_ ? decoding_->encoded().raw() : *this; }

std::optional<double> Source::share() const {
    const Source& bytes = raw();
    if (!bytes.size_) {
        return std::nullopt;
    }
    return std::min(static_cast<double>(bytes.offset_) / static_cast<double>(*bytes.size_), 1.0);
}

std::string_view Source::peek(std::size_t count, Clock::time_point deadline) {
    if (size_) {
        count = std::min<std::size_t>(count, std::max<std::int64_t>(bytes_left(), 0) + 1);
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
    if (ahead_.empty()) {
        wait_for_more();
    }
}

void Source::wait_for_more() const {
    if (decoding_ && decoding_->starved()) {
        decoding_->encoded().wait();
    }
    while (!decoding_ && !ended_ && !file_->wait_readable(std::chrono::hours(1))) {
    }
}

Source Source::fork() const {
    if (!decoding_ || ended_ || !raw().is_file()) {
        return *this;
    }
    Source fresh = decoding_->from_start();
    fresh.peek(offset_);
    fresh.skip(offset_);
    return fresh;
}

void Source::spool() {
    File copy = File::scratch();
    std::vector<char> buffer(std::size_t{1} << 20);
    while (const std::size_t got = read(buffer.data(), buffer.size())) {
        copy.write({buffer.data(), got});
    }
    size_ = copy.size();
    file_ = std::make_shared<File>(dup(copy.descriptor()), name());
    decoding_.reset();
    offset_ = 0;
    ended_ = false;
}

} // namespace windrow::io
