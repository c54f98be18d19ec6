// Where a query treats a column as text, which decides how a column of digits or blanks is read.
#pragma once

#include "src/io/survey.hpp"
#include "src/plan/query.hpp"

namespace windrow::cli {

// Sets the `words`, `tested` and `identifiers` of a selection that has its other members.
void find_text_uses(const engine::Query& query, io::Selection& selection);

} // namespace windrow::cli
