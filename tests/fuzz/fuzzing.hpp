// What fuzz targets share.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "src/io/files/file.hpp"

namespace windrow::fuzzing {

inline void require(bool holds, const char* what) {
    if (!holds) {
        std::fprintf(stderr, "not true: %s\n", what);
        std::abort();
    }
}

// A regular file that holds `bytes`.
inline io::File file_of(std::string_view bytes) {
    io::File file(memfd_create("fuzz", MFD_CLOEXEC), "input");
    file.write_at(0, bytes);
    return file;
}

} // namespace windrow::fuzzing
