// A text input that has been opened: its layout, its first rows, and the way to the others.
#pragma once

#include "src/io/reader.hpp"
#include "src/io/text/layout.hpp"
#include "src/runtime/jobs.hpp"

namespace windrow::io {

struct TextBlock : Reach {
    runtime::Bytes memory = {};
    std::string_view text = {};
    std::string_view tail = {}; // after the last block's text: what may be a footer
};

// Bytes that have been read.
struct TextPiece {
    runtime::Bytes memory;
    std::string_view text;
    bool has_quote = true; // or may have
};

// Reads the rest of a file in tasks, since one thread could not feed many parsers.
class ReadAhead {
public:
    static constexpr std::size_t most_carried = 4096;

    ReadAhead(const Source& source, std::size_t block_bytes, std::size_t depth)
        : file_(source.file()), unread_{source.offset(), source.offset() + source.bytes_left()},
          block_bytes_(block_bytes), depth_(depth) {}

    // The next block, after a copy of `carried`. There must be one.
    TextPiece next(std::string_view carried);

private:
    File file_;
    Span unread_;
    std::size_t block_bytes_;
    std::size_t depth_;
    runtime::OrderedJobs<TextPiece> jobs_{runtime::JobKind::read};
};

// Cuts the data of a text input into blocks of whole records.
struct TextBlocks {
    // Throws TextError, for the line after the previous block, if a record is too long.
    TextBlock next();
    TextPiece read(Reach& reach);

    Source source; // at the start of a record
    const Layout& layout;
    std::size_t block_bytes;
    std::unique_ptr<ReadAhead> ahead = {};
    bool goes_on = false;     // the file does, after the source's end
    std::string carried = {}; // read, but not yet handed out
    bool after_cr = false;    // the previous block may have ended in half a CRLF
};

class TextFile {
public:
    // Reads as much as it takes to find the layout, unless that is `known`. Throws a Failure.
    TextFile(Source source, const ReadOptions& options, const std::shared_ptr<Layout>& known = {});
    TextFile(const TextFile&) = delete;
    TextFile& operator=(const TextFile&) = delete;

    const Source& source() const { return source_; }
    const std::shared_ptr<Layout>& layout() const { return layout_; }

    // The first rows, by which columns are judged, and whether those are all. In JSON they are
    // followed by the first row with a value of each further member.
    std::string_view sample();
    // Returns false if a pipe cannot add to it.
    bool await_longer_sample();
    // The line of the file that is this one of the sample.
    std::int64_t line_of_sample(std::int64_t line) const;
    bool sampled_all() const { return sampled_all_; }

    // True if blocks() may be called more than once.
    bool repeatable() const { return source_.raw().is_file() || source_.drained(); }
    // The data between two cuts, which count bytes.
    static constexpr Span uncut{0, ops::endless};
    TextBlocks blocks(Span cuts = uncut) const;
    // These are as a Reader's.
    std::optional<std::int64_t> cut_near(double share) const;
    std::int64_t count_lines(Span cuts) const;
    // How many blocks may be in flight.
    std::size_t depth() const { return depth_; }

    // For an error in text that starts after `lines` lines.
    Failure failure(const TextError& error, std::int64_t lines = 0) const;
    // As in "data.csv line ".
    const std::string& place() const { return place_; }

private:
    Span data() const { return {source_.offset(), source_.offset() + source_.bytes_left()}; }
    void read_start(const ReadOptions& options);
    void keep_sample();
    void find_later_members(bool* guessed); // as in ReadOptions

    Source source_; // at the start of the data
    std::string place_;
    std::shared_ptr<Layout> layout_;
    std::optional<std::string> sample_;
    std::vector<std::int64_t> later_lines_; // the last of the sample
    std::int64_t first_lines_ = ops::endless;
    bool sampled_all_ = false;
    std::size_t block_bytes_;
    std::size_t depth_;
};

} // namespace windrow::io
