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
inline File file_of(std::string_view bytes) {
    File file(memfd_create("fuzz", MFD_CLOEXEC), "input");
    file.write_at(0, bytes);
    return file;
}

// A column as the survey of a run with just this file would settle it.
inline io::Request settled(io::Reader& reader, std::size_t field, io::Role role,
                           const io::ReadOptions& options) {
    const io::Request told{field, role, io::told_notation(role, options)};
    io::InputColumn column{field, role, "column", "column"};
    column.files = {{"input", reader.survey({told}).at(0), told}};
    if (role == io::Role::value && !column.files[0].evidence.not_numeric.empty()) {
        throw Failure(Cause::data, "the input's column is not numeric");
    }
    io::settle(column, options, {});
    return column.files[0].request;
}

} // namespace windrow::fuzzing
