#include "src/io/writer.hpp"

#include <algorithm>

#include "src/io/arrow/arrow_files.hpp"

namespace windrow::io {

bool may_change_type(const std::vector<OutputColumn>& columns) {
    return std::ranges::any_of(columns, [](const OutputColumn& column) {
        return column.unsettled && column.kind == Kind::number && !ops::is_float(column.type);
    });
}

std::unique_ptr<Writer> make_writer(const OutputFile& output, Format format,
                                    std::vector<OutputColumn> columns, const Notice& notice,
                                    std::size_t memory, const Coauthors& coauthors) {
    if (is_text(format)) {
        return text_writer(output, std::move(columns), format == Format::tsv ? '\t' : ',', memory,
                           coauthors);
    }
    if (needs_arrow(format)) {
        return arrow_writer(output, std::move(columns), container_for(format));
    }
    return binary_writer(output, std::move(columns), format == Format::npy, coauthors, notice);
}

} // namespace windrow::io
