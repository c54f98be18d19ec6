#include "src/io/writer.hpp"

#include <set>

#include "src/io/text.hpp"

namespace windrow::io {

std::unique_ptr<Writer> make_writer(const OutputFile& output, Format format,
                                    std::vector<OutputColumn> columns, std::size_t memory) {
    if (is_text(format)) {
        return text_writer(output, std::move(columns), format == Format::tsv ? '\t' : ',', memory);
    }
    std::set<std::string_view> names;
    for (const OutputColumn& column : columns) {
        if (format != Format::bin && !names.insert(column.name).second) {
            throw Failure(Cause::usage, "{} cannot hold two columns named '{}'; write CSV instead",
                          output.file().name(), shown(column.name));
        }
    }
    return binary_writer(output, std::move(columns), format == Format::npy);
}

} // namespace windrow::io
