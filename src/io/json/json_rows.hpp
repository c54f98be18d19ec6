// Gives JSON Lines as the cells of a text table, with a column for each request.
#pragma once

#include "src/io/text/data_rows.hpp"

namespace windrow::io {

// It keeps the references.
std::unique_ptr<RowSplitter> json_rows(std::string_view text, const Layout& layout,
                                       const std::vector<Request>& requests);

} // namespace windrow::io
