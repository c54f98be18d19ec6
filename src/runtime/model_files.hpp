// Whether StarPU can read a calibration file. It has no way to say no but to abort.
#pragma once

#include <string>

namespace windrow::runtime {

// `extension`, such as .config, says which it is. One that StarPU does not read may hold anything.
bool is_bus_file(const std::string& extension, const std::string& text);

// A performance model, from the folder that is named after its format's `version`.
bool is_model_file(const std::string& version, const std::string& text);

} // namespace windrow::runtime
