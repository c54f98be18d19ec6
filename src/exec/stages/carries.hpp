// A summary and a carry of the same whole blocks hold the same nodes, in different layouts.
#pragma once

#include "src/exec/task.hpp"

namespace windrow::engine {

// Both block until the summary's handle is free.
runtime::Handle summary_of_carry(const codelets::Arguments& arguments, Span rows,
                                 const runtime::Bytes& carry);
runtime::Bytes carry_of_summary(const codelets::Arguments& arguments, Span rows,
                                const runtime::Handle& summary);

} // namespace windrow::engine
