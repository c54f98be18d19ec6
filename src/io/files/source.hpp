// The bytes of one input, read in order.
#pragma once

#include <span>

#include "codelets/ops/basics.hpp"
#include "src/core/file.hpp"

namespace windrow::io {

// Turns one stream of bytes into another, as Converter::advance does. Moving nothing asks for more
// input. Returns true if it has stopped inside something that more input must complete, and throws
// a Failure for input that it cannot decode.
using Decoder = std::function<bool(std::string_view& input, std::span<char>& output, bool last)>;

struct Codec {
    std::string whole; // what the input must not end inside, such as "its gzip data"
    std::function<Decoder()> start;
};

class WINDROW_FOR_MODULES Source {
public:
    explicit Source(File file);
    // What a codec makes of the rest of `encoded`. It is read in order, as a pipe is.
    Source(Source encoded, Codec codec);

    const std::string& name() const { return file_.name(); }

    // True for a regular file, which can be read at any offset and read again.
    bool is_file() const { return size_.has_value(); }
    const File& file() const { return file_; }
    std::int64_t offset() const { return offset_; }
    std::int64_t bytes_left() const { return size_.value() - offset_; }

    // The file or pipe beneath all decoders.
    const Source& raw() const;
    // How much of that has been read, from 0 to 1, if it is a file.
    std::optional<double> share() const;

    // The next bytes, without consuming them: at least `count`, unless the input ends or `deadline`
    // passes.
    std::string_view peek(std::size_t count, Clock::time_point deadline = no_deadline);
    // Waits for no more bytes than it takes to tell.
    bool starts_with(std::string_view bytes);
    // Consumes bytes that have been peeked at.
    void skip(std::size_t count);
    // True once the end has been seen, if only by peeking.
    bool drained() const { return ended_; }

    // Reads up to `count` bytes. Fewer mean that the input has ended or `deadline` has passed.
    std::size_t read(void* to, std::size_t count, Clock::time_point deadline = no_deadline);
    bool ended() const { return ended_ && ahead_.empty(); }

    // For raw(): blocks until there is something to read, or the end, or `deadline` has passed.
    // Returns false in the last case.
    bool wait(Clock::time_point deadline) const;
    // True if it has ended by cut_pipes(), and so perhaps in the middle of a row.
    bool was_cut() const { return raw().cut_; }
    // Blocks until there are bytes beyond those that have been peeked at, or the end.
    void wait_for_more() { peek(ahead_.size() + 1); }

    // A source at the same position. The two are independent if raw() is a file or drained() holds;
    // otherwise only one of them may be read.
    Source fork() const;

    // Some bytes of a regular file.
    Source part(ops::Span bytes) const;

    // Copies the rest of a pipe to a temporary file, after which is_file() holds.
    void spool();

private:
    struct Decoding;

    std::size_t read_pipe(char* to, std::size_t count, Clock::time_point deadline);
    std::size_t read_fresh(char* to, std::size_t count, Clock::time_point deadline);

    File file_;
    std::shared_ptr<Decoding> decoding_;
    std::optional<std::int64_t> size_;
    std::int64_t offset_ = 0;
    std::string ahead_;
    bool ended_ = false;
    bool cut_ = false;
    std::optional<std::size_t> left_; // of what the pipe held when it was to be cut
};

// Makes every pipe end after the bytes that it holds now. Returns false if none has been read yet.
// Safe in a signal handler.
bool cut_pipes();

// What `source` holds, if its first bytes say that it is gzip or zstd; else `source` itself.
Source decompressed(Source source);

// The text of `source` in UTF-8, by its byte order mark or else by `encoding`. Without either, the
// bytes are left as they are, for whoever uses them to judge.
Source decoded(Source source, const std::optional<std::string>& encoding);

// Throws a Failure unless `start`, with which `file` begins, looks like text.
void require_text(std::string_view start, const std::string& file);

} // namespace windrow::io
