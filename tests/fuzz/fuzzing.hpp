// What fuzz targets share.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <set>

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

inline void check_text(const Array& array, std::int64_t rows, io::Role role) {
    std::set<std::string_view> distinct;
    for (std::uint32_t i = 0; i < array.strings->size(); ++i) {
        require(io::is_utf8((*array.strings)[i]), "text is UTF-8");
        require(distinct.insert((*array.strings)[i]).second || role != io::Role::key,
                "keys differ");
    }
    for (std::int64_t row = 0; row < rows; ++row) {
        require((array.valid && array.validity()[row] == 0) ||
                    array.as<std::uint32_t>()[row] < array.strings->size(),
                "a row's text exists");
    }
}

inline void read_as(io::Reader& reader, std::size_t field, io::Role role,
                    const io::ReadOptions& options) {
    const io::Request request = settled(reader, field, role, options);
    const Type type = request.notation.type.type;
    reader.select({request}, 4096, {});
    for (bool last = false; !last;) {
        const io::Delivery delivery = reader.next();
        const Array& array = delivery.batch.columns.at(0);
        require(array.type == type, "a file's columns keep their type");
        if (array.strings) {
            check_text(array, delivery.batch.rows, role);
        }
        last = delivery.last;
    }
}

// One of its columns, by `choice`.
inline void read_in_every_role(io::Reader& reader, std::size_t choice,
                               const io::ReadOptions& options) {
    for (const io::Role role :
         {io::Role::value, io::Role::time, io::Role::clock, io::Role::key, io::Role::copy}) {
        try {
            read_as(reader, choice % reader.fields().size(), role, options);
        } catch (const Failure& failure) {
            require(io::contains(failure.what(), "input"), "an error names the file");
        }
    }
}

} // namespace windrow::fuzzing
