// Any bytes are read, in every role, or refused with a Failure; and where blocks end does not
// matter.
//
// Instrument: src/io/text/*.cpp src/io/time/*.cpp src/io/evidence.cpp src/io/settle.cpp
// Instrument: src/io/strings.cpp src/io/files/codecs.cpp src/io/files/source.cpp
#include <cstring>
#include <utility>

#include "src/io/text/data_rows.hpp"
#include "src/io/text/text_file.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace windrow::fuzzing {
namespace {

using namespace io;

// Each option is set for a quarter of the inputs.
ReadOptions options_from(std::uint32_t bits) {
    ReadOptions options;
    const auto given = [&]<class T>(T value) {
        return (std::exchange(bits, bits >> 2) & 3) == 3 ? std::optional(value) : std::nullopt;
    };
    options.memory = 1; // the smallest blocks, which are the quickest to get
    options.copies_to = given(Format::npy).value_or(Format::csv);
    options.time_unit = given(std::int64_t{1000});
    options.type = given(Type::i32);
    options.text.decimal = given(',');
    options.text.skip = given(std::int64_t{1});
    options.text.header = given(options.type.has_value());
    options.text.delimiter = given(' ');
    options.text.missing.assign(given(1).value_or(0), "9");
    options.text.strict = given(true).has_value();
    options.text.footer = given(std::int64_t{options.time_unit ? 0 : 2});
    options.text.comment = given(std::string("/"));
    options.text.blank_lines = given(BlankLines::missing);
    options.text.skip_totals = given(true).has_value();
    options.text.encoding = given(std::string("CP1258"));
    options.text.keys.assign(given(1).value_or(0), "1");
    return options;
}

// Every cell with its line, and then the line of the error, if there is one.
std::string transcript(const TextFile& table, std::size_t block_bytes, bool in_bulk) {
    std::string text;
    std::int64_t lines = 0;
    TextBlocks blocks{table.source().fork(), *table.layout(), block_bytes};
    try {
        for (bool last = false; !last;) {
            const TextBlock block = blocks.next();
            DataRows rows(block.text, *table.layout(), false);
            std::vector<Cell> cells(in_bulk ? table.layout()->width() : 0);
            for (std::vector<std::int32_t> starts;
                 in_bulk ? rows.fill(cells, starts) : rows.next(cells);) {
                const std::int64_t line = lines + (in_bulk ? starts.back() : rows.line());
                for (const Cell& cell : cells) {
                    text +=
                        fmt::format("{}:{}:{}:{}", line, cell.quoted, cell.text.size(), cell.text);
                }
                cells.resize(in_bulk ? cells.size() : 0);
            }
            lines += rows.lines_read();
            last = block.last;
        }
    } catch (const TextError& error) {
        text += std::to_string(lines + error.line);
    }
    return text;
}

Source text_of(std::string_view bytes, const ReadOptions& options) {
    return decoded(decompressed(Source(file_of(bytes))), options.text.encoding);
}

void fuzz(std::uint32_t bits, std::string_view bytes) {
    ReadOptions options = options_from(bits);
    const TextFile table(text_of(bytes, options), options);
    require(transcript(table, 8, false) == transcript(table, 8192, true),
            "neither blocks nor the loop for usual rows matter");

    options.text.bad_rows = static_cast<BadRows>(bytes.size() % 3);
    const auto reader = text_reader(text_of(bytes, options), options);
    read_in_every_role(*reader, bytes.size(), options);
}

} // namespace
} // namespace windrow::fuzzing

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    try {
        if (std::uint32_t bits = 0; size >= sizeof bits) {
            std::memcpy(&bits, data, sizeof bits);
            windrow::fuzzing::fuzz(
                bits, {reinterpret_cast<const char*>(data) + sizeof bits, size - sizeof bits});
        }
    } catch (const windrow::Failure& failure) {
        windrow::fuzzing::require(failure.cause() == windrow::Cause::data, "the data is blamed");
    }
    return 0;
}
