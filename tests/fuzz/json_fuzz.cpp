// Any bytes are read as JSON, in every role, or refused with a Failure.
//
// Instrument: src/io/json/json_rows.cpp src/io/json/json_source.cpp src/io/json/members.cpp
// Instrument: src/io/json/objects.cpp src/io/text/column_parser.cpp src/io/text/text_file.cpp
// Instrument: src/io/text/parse_block.cpp src/io/text/text_reader.cpp
#include "src/io/json/json_source.hpp"
#include "tests/fuzz/fuzzing.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace windrow;
    try {
        io::Source source(fuzzing::file_of({reinterpret_cast<const char*>(data), size}));
        const bool items = io::json_shape(source) == io::JsonShape::items;
        io::ReadOptions options;
        options.format = items ? io::Format::json : io::Format::jsonl;
        options.memory = 1;
        options.copies_to = size % 2 == 0 ? io::Format::jsonl : io::Format::npy;
        options.text.decimal = '.';
        options.text.all_members = true;
        options.text.bad_rows = static_cast<io::BadRows>(size % 3);
        const auto reader = io::text_reader(items ? io::item_lines(source) : source, options);
        if (!reader->fields().empty()) {
            fuzzing::read_in_every_role(*reader, size, options);
        }
    } catch (const Failure& failure) {
        fuzzing::require(failure.cause() == Cause::data, "the data is blamed");
    }
    return 0;
}
