// The one symbol that the Arrow module exports.
#include <arrow/config.h>

#include "src/io/arrow/parts.hpp"

namespace io = windrow::io;

const io::ArrowModule windrow_arrow_module{[] { return arrow::GetBuildInfo().version_string; },
                                           [](const io::ArrowInput& input) {
                                               return input.container == io::Container::parquet
                                                          ? io::parquet_table(input)
                                                          : io::ipc_table(input);
                                           },
                                           io::make_encoder};
