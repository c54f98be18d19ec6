// What every output format provides.
#pragma once

#include <algorithm>
#include <span>
#include <utility>

#include "src/io/column.hpp"
#include "src/io/files/output_file.hpp"
#include "src/io/format.hpp"

namespace windrow::io {

struct OutputColumn {
    std::string name;
    Type type = Type::f64;
    // An integer column that may have gaps, or whose later batches may be of a wider type.
    bool unsettled = false;
    Kind kind = Kind::number;
    TimeStyle time = {};
    ArrowType arrow = {};
    bool is_json = false;

    bool may_widen() const { return unsettled && kind == Kind::number && !ops::is_float(type); }
    // Takes on the type of a batch's numbers, unless that would go back from floats to integers.
    // Returns whether that is a change.
    bool widen(Type next) {
        const bool allowed = kind == Kind::number && (ops::is_float(next) || !ops::is_float(type));
        return allowed && std::exchange(type, next) != next;
    }
};

// For one of several writers that each write a stretch of one text, NPY or raw output.
struct Coauthors {
    std::int64_t place = 0; // of its stretch among them
    // Where its rows go in a draft that they all share, which needs records of a fixed size.
    // Without this, a later one's file holds just its own bytes.
    std::optional<std::int64_t> first_row;
    // Replace each number by the greatest, or the sum, of all the writers'. finish() calls these.
    std::function<void(std::span<std::int64_t>)> most = [](std::span<std::int64_t> /*own*/) {};
    std::function<void(std::span<std::int64_t>)> sum = [](std::span<std::int64_t> /*own*/) {};

    bool first() const { return place == 0; }
};

class Writer {
public:
    virtual ~Writer() = default;

    // A missing value has validity 0. In a float column without validity bytes it is NaN; text
    // needs them to tell a missing float from an undefined one.
    virtual void write(Batch batch) = 0;
    // Passes on what has been written, as far as the format allows.
    virtual void flush() {}
    // Completes the output. The caller then commits the file.
    virtual void finish() = 0;
};

// Only text allows two columns of one name. The output is compressed if its name says so.
// `memory` bounds the bytes that the writer holds, apart from the batches that it is working on and
// a row that is larger. Writers take less if they have no use for it.
std::unique_ptr<Writer> make_writer(const OutputFile& output, Format format,
                                    std::vector<OutputColumn> columns, const Notice& notice,
                                    std::size_t memory = std::size_t{256} << 20,
                                    const Coauthors& coauthors = {});

std::unique_ptr<Writer> text_writer(const OutputFile& output,
                                    const std::vector<OutputColumn>& columns, char delimiter,
                                    std::size_t memory, const Coauthors& coauthors);
std::unique_ptr<Writer> aligned_writer(const OutputFile& output, std::vector<OutputColumn> columns);
std::unique_ptr<Writer> json_writer(const OutputFile& output,
                                    const std::vector<OutputColumn>& columns, bool in_array,
                                    std::size_t memory);
// Around the writer that `make` gives. If that only `appends`, it compresses as the rows come.
using MakeWriter = std::function<std::unique_ptr<Writer>(const OutputFile&)>;
std::unique_ptr<Writer> compressing_writer(const OutputFile& output, Compression how, bool appends,
                                           const MakeWriter& make);
// Records of all columns, after an NPY header if `npy`.
std::unique_ptr<Writer> binary_writer(const OutputFile& output, std::vector<OutputColumn> columns,
                                      bool npy, Coauthors coauthors, const Notice& notice);

} // namespace windrow::io
