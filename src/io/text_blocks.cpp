#include "src/io/text_blocks.hpp"

#include "src/io/reader.hpp"
#include "src/io/records.hpp"

namespace windrow::io {
namespace {

constexpr std::size_t block_bytes = std::size_t{1} << 20;

TextError too_long() {
    return {0, fmt::format(": a record is longer than {} MiB; is a quote left open, or is this not "
                           "a text file?",
                           max_record_bytes >> 20)};
}

} // namespace

std::string_view TextBlocks::sample(std::size_t least_lines) {
    std::size_t lines = 0;
    // Beyond a block, the sample would depend on how the input arrives.
    while (!source_.ended() && lines < (carried_.size() < block_bytes ? least_lines : 2)) {
        if (carried_.size() > max_record_bytes) {
            throw too_long();
        }
        source_.wait();
        const std::size_t had = carried_.size();
        carried_.resize(had + block_bytes);
        carried_.resize(had +
                        source_.read(&carried_[had], block_bytes, Clock::now() + pipe_patience));
        lines +=
            std::count(carried_.begin() + static_cast<std::ptrdiff_t>(had), carried_.end(), '\n');
        if (carried_.find('\0', had) != std::string::npos) {
            throw Failure(Cause::data,
                          "{} is not text; for raw numbers, say --from bin and give their --type",
                          source_.name());
        }
    }
    const std::string_view text = carried_;
    return source_.ended() ? text : text.substr(0, text.rfind('\n') + 1);
}

void TextBlocks::begin(std::size_t bytes, char delimiter) {
    carried_.erase(0, bytes);
    delimiter_ = delimiter;
}

TextBlock TextBlocks::next() {
    // A record longer than a block doubles the next one, which keeps the scanning linear.
    const std::size_t capacity = std::max(block_bytes, 2 * carried_.size());
    TextBlock block{runtime::allocate(capacity), {}};
    char* const start = reinterpret_cast<char*>(block.memory.get());
    std::size_t size = carried_.copy(start, capacity);
    size += source_.read(start + size, capacity - size, Clock::now() + pipe_patience);
    block.last = source_.ended();
    block.stalled = size < capacity && !block.last;

    const std::string_view text(start, size);
    const std::size_t complete = block.last ? size : complete_records(text, delimiter_);
    if (complete == 0 && size > max_record_bytes) {
        throw too_long();
    }
    // Rows of bare separators count only if a real row follows them.
    block.text = text.substr(0, without_empty_rows(text.substr(0, complete), delimiter_));
    carried_ = text.substr(block.text.size());
    return block;
}

} // namespace windrow::io
