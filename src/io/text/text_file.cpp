#include "src/io/text/text_file.hpp"

#include <bit>

#include "src/io/text/footer.hpp"
#include "src/runtime/runtime.hpp"

namespace windrow::io {
namespace {

constexpr std::size_t sample_bytes = std::size_t{1} << 20;
constexpr std::int64_t most_sample_rows = 1000;
constexpr std::size_t most_sample_cells = std::size_t{1} << 18;

constexpr std::size_t largest_block = std::size_t{1} << 20;
constexpr std::size_t smallest_block = std::size_t{32} << 10;
// A block of one-digit cells, with its arrays, takes this many times its length.
constexpr std::size_t growth = 16;
// Each column of a block costs time and a few hundred bytes, however few rows it has.
constexpr std::size_t least_column_bytes = 64;

TextError too_long(std::int64_t line) {
    return {line,
            ": a record or a footer is longer than {} MiB; is a quote left open, or is this no "
            "text? If it is data, say --no-footer",
            max_record_bytes >> 20};
}

} // namespace

TextPiece ReadAhead::next(std::string_view carried) {
    while (!unread_.empty() && jobs_.size() < depth_) {
        const auto size =
            std::min<std::int64_t>(unread_.size(), std::int64_t(block_bytes_ - most_carried));
        jobs_.submit(size, [this, offset = std::exchange(unread_.lo, unread_.lo + size), size] {
            const runtime::Bytes memory = runtime::allocate(block_bytes_);
            char* const start = reinterpret_cast<char*>(memory.get()) + most_carried;
            file_.read_at(offset, start, size);
            const std::string_view text(start, size);
            return TextPiece{memory, text, contains(text, "\"")};
        });
    }
    const TextPiece piece = jobs_.take();
    char* const start = reinterpret_cast<char*>(piece.memory.get()) + most_carried - carried.size();
    std::ranges::copy(carried, start);
    return {piece.memory, {start, piece.text.end()}, piece.has_quote || contains(carried, "\"")};
}

TextPiece TextBlocks::read(Reach& reach) {
    if (ahead && carried.size() <= ReadAhead::most_carried) {
        TextPiece piece = ahead->next(carried);
        source.skip(piece.text.size() - carried.size());
        reach.last = source.bytes_left() == 0;
        return piece;
    }
    ahead.reset();
    // A record longer than a block doubles the next one, which keeps the scanning linear.
    const std::size_t capacity =
        std::clamp(2 * carried.size(), block_bytes, max_record_bytes + block_bytes);
    const runtime::Bytes memory = runtime::allocate(capacity);
    char* const start = reinterpret_cast<char*>(memory.get());
    std::size_t size = carried.copy(start, capacity);
    size += source.read(start + size, capacity - size, Clock::now() + pipe_patience / 2);
    reach.last = source.ended();
    reach.stalled = size < capacity && !reach.last;
    return {memory, {start, size}};
}

TextBlock TextBlocks::next() {
    TextBlock block;
    auto [memory, text, has_quote] = read(block);
    block.memory = std::move(memory);
    block.share = source.share();
    if (after_cr && !text.empty()) {
        consume(text, "\n");
        after_cr = false;
    }
    // What looks like a footer waits until a real row follows it, or the end.
    const std::size_t complete = block.last  ? text.size()
                                 : has_quote ? complete_records(text, layout.separator)
                                             : complete_lines(text);
    block.text = text.substr(0, Tail(text.substr(0, complete), layout).start);
    if (text.size() - block.text.size() > max_record_bytes) {
        throw too_long(0);
    }
    block.tail = text.substr(block.last ? block.text.size() : text.size());
    carried = text.substr(block.text.size());
    after_cr |= carried.empty() && block.text.ends_with('\r');
    return block;
}

TextFile::TextFile(Source source, const ReadOptions& options)
    : source_(decoded(std::move(source), options.text.encoding)), block_bytes_(largest_block),
      depth_(runtime::pipeline_depth()) {
    std::int64_t lines = 0;
    try {
        const std::string_view text = read_start(options);
        if (layout_.names.empty()) {
            throw Failure(Cause::data, "{} is empty{}", source_.name(),
                          text.empty() ? ""
                          : options.text.skip
                              ? " after the lines of --skip"
                              : " but for blank lines and comments (see --comment)");
        }
        lines = layout_.head_lines;
        keep_sample(text.substr(layout_.head_bytes));
    } catch (const TextError& error) {
        throw failure(error, lines);
    }
    source_.skip(layout_.head_bytes);
    if (options.memory > 0) {
        const std::size_t text = options.memory / growth;
        const std::size_t least = std::clamp(std::bit_ceil(layout_.width() * least_column_bytes),
                                             smallest_block, largest_block);
        block_bytes_ = std::clamp(std::bit_floor(text / depth_), least, largest_block);
        depth_ = std::clamp<std::size_t>(text / block_bytes_, 1, depth_);
    }
}

TextBlocks TextFile::blocks() const {
    const bool large =
        source_.is_file() && std::cmp_greater(source_.bytes_left(), 2 * largest_block);
    return {source_.fork(), layout_, block_bytes_,
            large ? std::make_unique<ReadAhead>(source_, block_bytes_, depth_) : nullptr};
}

// Returns the text that the layout was found from.
std::string_view TextFile::read_start(const ReadOptions& options) {
    for (std::size_t wanted = sample_bytes;;) {
        std::string_view text = source_.peek(wanted, Clock::now() + pipe_patience / 4);
        require_text(text, source_.name());
        const bool full = text.size() >= wanted;
        text = text.substr(0, source_.drained() ? text.size() : complete_lines(text));
        // Unless someone is waiting, the sample must not depend on how the input arrives.
        const bool plenty =
            full || count_line_ends(text) > 2 * most_sample_rows + options.text.skip.value_or(0);
        if (source_.drained() || plenty || options.awaited) {
            layout_ = find_layout(text, source_.drained(), options);
            if (source_.drained() || layout_.has_data ||
                (plenty && !layout_.names.empty() &&
                 count_line_ends(text.substr(layout_.head_bytes)) > 2)) {
                return text;
            }
        }
        // Lines that --skip passes over cost little; each of the others is looked at many times.
        const std::size_t most = options.text.skip ? max_record_bytes : sample_bytes;
        if (layout_.names.empty() && text.size() >= most) {
            throw Failure(Cause::data, "{} has no table in its first {} MiB; see --skip",
                          source_.name(), most >> 20);
        }
        if (full && wanted > max_record_bytes) {
            throw too_long(layout_.head_lines);
        }
        if (full) {
            wanted = std::min(2 * wanted, max_record_bytes + sample_bytes);
        } else {
            const runtime::Pause idle;
            source_.wait_for_more();
        }
    }
}

void TextFile::keep_sample(std::string_view text) {
    const Tail tail(source_.drained() ? text
                                      : text.substr(0, complete_records(text, layout_.separator)),
                    layout_);
    DataRows rows(text.substr(0, tail.start), layout_, false);
    std::vector<Cell> cells;
    while (cells.size() < std::min(most_sample_rows * layout_.width(), most_sample_cells) &&
           rows.next(cells)) {
    }
    sample_ = text.substr(0, tail.start - rows.records().rest().size());
    sampled_all_ = source_.drained() && sample_.size() == tail.start && tail.summaries.empty();
}

} // namespace windrow::io
