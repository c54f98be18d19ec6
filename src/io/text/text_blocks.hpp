// Cuts the data of a text input into blocks of whole records.
#pragma once

#include "src/io/files/source.hpp"
#include "src/io/text/dialect.hpp"
#include "src/runtime/memory.hpp"

namespace windrow::io {

struct TextBlock {
    runtime::Bytes memory;
    std::string_view text;
    bool last = false;
    bool stalled = false;
    std::optional<double> share = {};
    std::string footer = {}; // in the last block: the first total or note that was left out
};

TextError record_too_long();

class TextBlocks {
public:
    // `source` is at the start of a record.
    TextBlocks(Source source, const Dialect& dialect, std::size_t block_bytes)
        : source_(std::move(source)), dialect_(dialect), block_bytes_(block_bytes) {}

    const Source& source() const { return source_; }

    // Throws TextError, for the line after the previous block, if a record is too long.
    TextBlock next();

private:
    Source source_;
    const Dialect& dialect_;
    std::size_t block_bytes_;
    std::string carried_;   // read, but not yet handed out
    bool after_cr_ = false; // the previous block may have ended in half a CRLF
};

} // namespace windrow::io
