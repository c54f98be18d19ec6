// Values as bytes, between processes of one build. A struct that is not plain bytes ties its
// `members()`.
#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

namespace windrow {

// Calls `bytes(address, size)` for each part of `value`, which may overwrite it.
template <class Value, class Bytes> void visit_bytes(Value& value, const Bytes& bytes) {
    if constexpr (std::is_trivially_copyable_v<Value>) {
        bytes(&value, sizeof value);
    } else if constexpr (requires { value.members(); }) {
        std::apply([&](auto&... member) { (visit_bytes(member, bytes), ...); }, value.members());
    } else {
        std::size_t size = value.size();
        bytes(&size, sizeof size);
        value.resize(size);
        for (auto& element : value) {
            visit_bytes(element, bytes);
        }
    }
}

template <class Value> std::string packed(Value value) {
    std::string text;
    visit_bytes(value, [&](const void* from, std::size_t size) {
        text.append(static_cast<const char*>(from), size);
    });
    return text;
}

template <class Value> Value unpacked(std::string_view text) {
    Value value{};
    visit_bytes(value, [&](void* to, std::size_t size) {
        text = text.substr(text.copy(static_cast<char*>(to), size));
    });
    return value;
}

} // namespace windrow
