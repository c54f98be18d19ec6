// Calls into the library: their options, their errors, and what the interpreter does meanwhile.
#pragma once

#include <functional>
#include <string>

#include <nanobind/nanobind.h>
#include <windrow/windrow.h>

namespace windrow::python {

namespace nb = nanobind;

// Raises the exception that suits a status of this thread's latest call, unless it is WINDROW_OK.
void check(windrow_status status);

// The options that Python code may choose.
struct Options : windrow_options {
    Options() : windrow_options WINDROW_OPTIONS_INIT { device = WINDROW_DEVICE_CPU; }
};

using CancelFlag = volatile int;

// Makes a call that blocks, without the GIL, and checks its status. `cancel` must be the flag in
// its options. If it `may_last`, signal handlers run meanwhile, and one that raises cancels it.
void call_blocking(CancelFlag& cancel, bool may_last, const std::function<windrow_status()>& call);

// Has StarPU stay, asleep, once a call has started it.
void open_session();
// For the interpreter's exit. Cancels other threads' calls, and has their later ones end them.
void close_session();

} // namespace windrow::python
