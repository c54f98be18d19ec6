// gzip and zstd.
#pragma once

#include "src/io/files/source.hpp"

namespace windrow::io {

// What `source` holds, if its first bytes say that it is compressed; else `source` itself.
Source decompressed(Source source);

} // namespace windrow::io
