// What the name of an aggregate, with its argument, means.
#pragma once

#include "src/plan/query.hpp"
#include "src/runtime/array.hpp"

namespace windrow::engine {

struct Named {
    codelets::Aggregate aggregate;
    std::string argument;
    bool follows_time = false; // its half-life is a duration
};

// For `text` such as mean, p99.9 or corr:x, on values of `type`. Throws a usage Failure.
Named look_up(const Query& query, const std::string& text, Type type);

} // namespace windrow::engine
