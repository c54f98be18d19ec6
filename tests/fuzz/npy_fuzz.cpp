// Any bytes are read as NPY, in every role, or refused with a Failure; and the size of the batches
// does not matter. The input is a header's text, a zero byte, and the data; or, if it starts as NPY
// does, a whole file.
//
// Instrument: src/io/npy/npy_header.cpp src/io/npy/binary_layout.cpp src/io/npy/binary_reader.cpp
// Instrument: src/io/typed/*.cpp src/io/time/iso_time.cpp src/io/strings.cpp
#include <set>

#include "src/io/npy/binary_layout.hpp"
#include "src/io/time/iso_time.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace windrow::fuzzing {
namespace {

using namespace io;

std::string npy_file(std::string_view input) {
    if (input.starts_with('\x93')) {
        return std::string(input);
    }
    const auto length = static_cast<std::uint32_t>(std::min(input.find('\0'), input.size()));
    return std::string("\x93NUMPY\3\0", 8)
        .append(reinterpret_cast<const char*>(&length), sizeof length)
        .append(input.substr(0, length))
        .append(input.substr(std::min<std::size_t>(length + 1, input.size())));
}

std::string cell(const Array& array, std::int64_t row, const ColumnType& type) {
    if (!is_present(array, row)) {
        return "missing";
    }
    if (type.kind == Kind::text) {
        require(is_utf8(text_at(array, row)), "text is UTF-8");
        return std::string(text_at(array, row));
    }
    if (type.kind == Kind::time) {
        std::vector<char> text(IsoTime::longest);
        return {text.data(), IsoTime(type.time).write(text.data(), array.as<std::int64_t>()[row])};
    }
    return ops::visit(array.type, [&]<class T>(T) { return fmt::to_string(array.as<T>()[row]); });
}

// Null if it is refused.
std::optional<std::vector<std::string>> column(Reader& reader, std::size_t field, Role role,
                                               const ReadOptions& options,
                                               std::int64_t batch_rows) try {
    const Request request = settled(reader, field, role, options);
    const ColumnType& type = request.notation.type;
    reader.select({request}, batch_rows, {});
    std::vector<std::string> cells;
    for (bool last = false; !last;) {
        const Delivery delivery = reader.next();
        last = delivery.last;
        if (delivery.batch.rows == 0) {
            continue;
        }
        const Array& array = delivery.batch.columns.at(0);
        require(array.type == type.type, "a column has the type that was announced");
        require(request.role != Role::time || !array.valid, "no time is missing");
        std::set<std::string_view> keys;
        for (std::uint32_t i = 0; array.strings && i < array.strings->size(); ++i) {
            require(keys.insert((*array.strings)[i]).second || request.role != Role::key,
                    "a batch has each key once");
        }
        for (std::int64_t row = 0; row < delivery.batch.rows; ++row) {
            cells.push_back(cell(array, row, type));
        }
    }
    require(std::ssize(cells) == reader.rows(), "all rows are delivered");
    return cells;
} catch (const Failure&) {
    return std::nullopt;
}

void check(std::string_view input) {
    ReadOptions options;
    options.time_unit = 1000;
    std::unique_ptr<Reader> reader;
    try {
        reader = table_reader(binary_table(Source(file_of(npy_file(input)))), options, Format::npy);
    } catch (const Failure&) {
        return;
    }
    for (std::size_t field = 0; field < std::min<std::size_t>(reader->fields().size(), 4);
         ++field) {
        for (const Role role : {Role::value, Role::time, Role::key, Role::copy}) {
            require(column(*reader, field, role, options, 3) ==
                        column(*reader, field, role, options, 4096),
                    "batches do not matter");
        }
    }
}

} // namespace
} // namespace windrow::fuzzing

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    windrow::fuzzing::check({reinterpret_cast<const char*>(data), size});
    return 0;
}
