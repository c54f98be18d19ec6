// What every output format provides.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "src/io/column.hpp"
#include "src/io/format.hpp"
#include "src/io/output_file.hpp"

namespace windrow::io {

struct OutputColumn {
    std::string name;
    Type type = Type::f64;
    // An integer column that may have gaps, or whose later batches may be of a wider type.
    bool unsettled = false;
    Kind kind = Kind::number;
    TimeStyle time = {};
};

bool may_change_type(const std::vector<OutputColumn>& columns);

class Writer {
public:
    virtual ~Writer() = default;

    // A missing value has validity 0. In a float column without validity bytes it is NaN.
    virtual void write(Batch batch) = 0;
    // Passes on what has been written, as far as the format allows.
    virtual void flush() = 0;
    // Completes the output. The caller then commits the file.
    virtual void finish() = 0;
};

// Text tells a missing float from an undefined one, so it needs their validity bytes.
constexpr bool is_text(Format format) { return format == Format::csv || format == Format::tsv; }

// Only text allows two columns of one name.
// `memory` bounds the bytes that the writer holds, apart from the batches that it is working on and
// a row that is larger. Writers take less if they have no use for it.
std::unique_ptr<Writer> make_writer(const OutputFile& output, Format format,
                                    std::vector<OutputColumn> columns,
                                    std::size_t memory = std::size_t{256} << 20);

std::unique_ptr<Writer> text_writer(const OutputFile& output, std::vector<OutputColumn> columns,
                                    char delimiter, std::size_t memory);
// Records of all columns, after an NPY header if `npy`.
std::unique_ptr<Writer> binary_writer(const OutputFile& output, std::vector<OutputColumn> columns,
                                      bool npy);

} // namespace windrow::io
