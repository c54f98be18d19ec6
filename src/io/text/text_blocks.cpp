#include "src/io/text/text_blocks.hpp"

#include "src/io/text/footer.hpp"

namespace windrow::io {

TextError record_too_long() {
    return {0, fmt::format(": a record is longer than {} MiB; is a quote left open, or is this not "
                           "a text file?",
                           max_record_bytes >> 20)};
}

TextBlock TextBlocks::next() {
    // A record longer than a block doubles the next one, which keeps the scanning linear.
    const std::size_t capacity =
        std::clamp(2 * carried_.size(), block_bytes_, max_record_bytes + block_bytes_);
    TextBlock block{runtime::allocate(capacity), {}};
    char* const start = reinterpret_cast<char*>(block.memory.get());
    std::size_t size = carried_.copy(start, capacity);
    size += source_.read(start + size, capacity - size, Clock::now() + pipe_patience / 2);
    block.last = source_.ended();
    block.stalled = size < capacity && !block.last;
    block.share = source_.share();

    std::string_view text(start, size);
    if (after_cr_ && !text.empty()) {
        consume(text, "\n");
        after_cr_ = false;
    }
    block.text = text.substr(0, block.last ? size : complete_records(text, dialect_.separator));
    if (text.size() - block.text.size() > max_record_bytes) {
        throw record_too_long();
    }
    // What looks like a footer counts only if a real row follows it, or if it never ends.
    const Footer footer = find_footer(block.text, dialect_);
    if (block.last || text.size() - footer.start <= max_record_bytes) {
        block.text = text.substr(0, footer.start);
        block.footer = block.last ? footer.first_note : "";
    }
    carried_ = text.substr(block.text.size());
    after_cr_ |= carried_.empty() && block.text.ends_with('\r');
    return block;
}

} // namespace windrow::io
