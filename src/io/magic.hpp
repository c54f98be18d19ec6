// Recognises a format by its first bytes.
#pragma once

#include "src/io/source.hpp"

namespace windrow::io {

// Waits for a further byte of a pipe only while the answer depends on it.
inline bool starts_with(Source& source, std::string_view magic) {
    for (std::size_t count = 1; count <= magic.size(); ++count) {
        if (!source.peek(count).starts_with(magic.substr(0, count))) {
            return false;
        }
    }
    return true;
}

} // namespace windrow::io
