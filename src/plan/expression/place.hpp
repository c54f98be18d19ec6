// Where a part of a query is written, for messages.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace windrow::engine {

struct Place {
    std::shared_ptr<const std::string> text = {}; // null for what no expression has written
    std::size_t at = 0;

    // Throws a usage Failure with a caret under the place.
    [[noreturn]] void refuse(std::string_view reason, std::string_view kind = "error") const;
};

// "; did you mean 'price'?" with the nearest of `known`, or nothing if all are far.
std::string suggestion(std::string_view name, std::span<const std::string> known);

} // namespace windrow::engine
