// The one exception type that windrow throws on purpose.
#pragma once

#include <stdexcept>
#include <string>

#include <fmt/format.h>

namespace windrow {

enum class Cause {
    usage,     // the request is wrong, whatever the data
    handle,    // a StarPU handle of the host program cannot be used
    data,      // the input is wrong
    overflow,  // an integer result does not fit
    cancelled, // the host program asked to stop
    memory,    // the query needs more than its budget
    room,      // the host program's results are too short
    system,    // files or devices failed
};

class Failure : public std::runtime_error {
public:
    template <class... Values>
    Failure(Cause cause, fmt::format_string<Values...> message, Values&&... values)
        : std::runtime_error(fmt::format(message, std::forward<Values>(values)...)), cause_(cause) {
    }

    Cause cause() const { return cause_; }

private:
    Cause cause_;
};

} // namespace windrow
