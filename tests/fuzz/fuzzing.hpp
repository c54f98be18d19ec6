// What fuzz targets share.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "src/io/reader.hpp"
#include "src/io/strings.hpp"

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

// A column as the survey of a run with just this file would settle it.
inline io::Request settled(io::Reader& reader, std::size_t field, io::Role role,
                           const io::ReadOptions& options) {
    const io::Request told{field, role, io::told_notation(role, options)};
    std::vector<io::Witness> files{{"input", reader.survey({told}).at(0), told}};
    if (role == io::Role::value && !files[0].evidence.not_numeric.empty()) {
        throw Failure(Cause::data, "the input's column is not numeric");
    }
    io::InputColumn column{role, "column"};
    io::settle(column, files, options, {});
    return files[0].request;
}

} // namespace windrow::fuzzing
