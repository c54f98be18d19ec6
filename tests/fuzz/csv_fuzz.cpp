// Any bytes are read, in every role, or refused with a Failure; and where blocks end does not
// matter.
//
// Instrument: src/io/*_parser.cpp src/io/*_rows.cpp src/io/*_spelling.cpp src/io/text/records.cpp
// Instrument: src/io/text/text_blocks.cpp src/io/text/text_pass.cpp src/io/text/text_reader.cpp
// src/io/text/footer.cpp Instrument: src/io/text/text_table.cpp src/io/text/dialect.cpp
// src/io/text/separators.cpp src/io/table_*.cpp Instrument: src/io/text/conventions.cpp
// src/io/text/column_plans.cpp src/io/files/encoding.cpp src/io/files/source.cpp Instrument:
// src/io/files/compression.cpp
#include <set>

#include "src/io/files/compression.hpp"
#include "src/io/files/encoding.hpp"
#include "src/io/text/text_reader.hpp"
#include "src/io/text/text_table.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace windrow::fuzzing {
namespace {

using namespace io;

ReadOptions options_from(std::uint8_t bits) {
    ReadOptions options;
    const auto bit = [&](int i) { return (bits >> i & 1) != 0; };
    options.memory = 1; // the smallest blocks, which are the quickest to get
    options.typed_copies = bit(0);
    options.time_unit = bit(1) ? std::optional<std::int64_t>(1000) : std::nullopt;
    options.type = bit(2) ? std::optional(Type::i32) : std::nullopt;
    options.text.decimal = bit(3) ? std::optional(',') : std::nullopt;
    options.text.skip = bit(4) ? std::optional<std::int64_t>(1) : std::nullopt;
    options.text.header = bit(5) ? std::optional(bit(0)) : std::nullopt;
    options.text.delimiter = bit(6) ? std::optional(' ') : std::nullopt;
    options.text.missing.assign(bit(7) ? 1 : 0, "9");
    return options;
}

void check_text(const Array& array, std::int64_t rows, Role role) {
    std::set<std::string_view> distinct;
    for (std::uint32_t i = 0; i < array.strings->size(); ++i) {
        require(is_utf8((*array.strings)[i]), "text is UTF-8");
        require(distinct.insert((*array.strings)[i]).second || role != Role::key, "keys differ");
    }
    for (std::int64_t row = 0; row < rows; ++row) {
        require((array.valid && array.validity()[row] == 0) ||
                    array.as<std::uint32_t>()[row] < array.strings->size(),
                "a row's text exists");
    }
}

void read_as(Reader& reader, Request request) {
    if (request.role == Role::value) {
        reader.survey({request.field});
    }
    const Type type = request.role == Role::value ? reader.fields()[request.field].values.type
                                                  : reader.prepare(request).type;
    reader.select({request}, 4096);
    for (bool last = false; !last;) {
        const Delivery delivery = reader.next();
        const Array& array = delivery.batch.columns.at(0);
        require(array.type == type, "a file's columns keep their type");
        if (array.strings) {
            check_text(array, delivery.batch.rows, request.role);
        }
        last = delivery.last;
    }
}

// Every cell with its line, and then the line of the error, if there is one.
std::string transcript(const TextTable& table, std::size_t block_bytes) {
    std::string text;
    std::int64_t lines = 0;
    TextBlocks blocks(table.source().fork(), table.dialect(), block_bytes);
    try {
        for (bool last = false; !last;) {
            const TextBlock block = blocks.next();
            DataRows rows(block.text, table.dialect(), false);
            for (std::vector<Cell> cells; rows.next(cells); cells.clear()) {
                for (const Cell& cell : cells) {
                    text +=
                        fmt::format("{}:{}:{}", lines + rows.line(), cell.text.size(), cell.text);
                }
            }
            lines += rows.lines_read();
            last = block.last;
        }
    } catch (const TextError& error) {
        text += std::to_string(lines + error.line);
    }
    return text;
}

void fuzz(std::uint8_t bits, std::string_view bytes) {
    const ReadOptions options = options_from(bits);
    const TextTable table(decompressed(Source(file_of(bytes))), options);
    require(transcript(table, 8) == transcript(table, 8192), "blocks do not matter");

    const auto reader = text_reader(decompressed(Source(file_of(bytes))), options);
    for (const Role role : {Role::value, Role::time, Role::key, Role::copy}) {
        try {
            read_as(*reader, {bytes.size() % reader->fields().size(), role});
        } catch (const Failure& failure) {
            require(contains(failure.what(), "input"), "an error names the file");
        }
    }
}

} // namespace
} // namespace windrow::fuzzing

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    try {
        if (size > 0) {
            windrow::fuzzing::fuzz(data[0], {reinterpret_cast<const char*>(data) + 1, size - 1});
        }
    } catch (const windrow::Failure& failure) {
        windrow::fuzzing::require(failure.cause() == windrow::Cause::data, "the data is blamed");
    }
    return 0;
}
