// What the element types are called, in options and messages.
#pragma once

#include <array>
#include <string_view>

#include "codelets/ops/basics.hpp"

namespace windrow::ops {

#define WINDROW_NAME(name, T) std::string_view(#name),
inline constexpr std::array type_names { WINDROW_TYPES(WINDROW_NAME) };
#undef WINDROW_NAME

constexpr std::string_view name_of(Type type) {
    return type_names.at(static_cast<std::size_t>(type));
}

} // namespace windrow::ops
