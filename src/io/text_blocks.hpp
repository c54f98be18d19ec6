// Cuts a text input into blocks of whole records.
#pragma once

#include "src/io/source.hpp"
#include "src/runtime/memory.hpp"

namespace windrow::io {

struct TextBlock {
    runtime::Bytes memory;
    std::string_view text;
    bool last = false;
    bool stalled = false;
};

class TextBlocks {
public:
    explicit TextBlocks(Source source) : source_(std::move(source)) {}

    const Source& source() const { return source_; }

    // The start of the input, up to the end of a line, without consuming it. A pipe is given time
    // for `least_lines` lines, and after that no more than its patience.
    std::string_view sample(std::size_t least_lines);

    // Consumes `bytes` of the sample. The records after them are separated by `delimiter`.
    void begin(std::size_t bytes, char delimiter);

    // Throws TextError, for the line after the previous block, if a record is too long.
    TextBlock next();

private:
    Source source_;
    std::string carried_; // read, but not yet handed out
    char delimiter_ = ',';
};

} // namespace windrow::io
