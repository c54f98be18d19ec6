// The data files in a folder.
#pragma once

#include <vector>

#include "src/io/format.hpp"

namespace windrow::io {

// With those of its folders, in natural order. `notice` hears of others that may hold data. Throws
// a Failure if there is none.
std::vector<std::string> data_files(const std::string& folder, const Notice& notice);

} // namespace windrow::io
