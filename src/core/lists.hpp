#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace windrow {

// Gives at least one item. "\," is a comma inside one.
inline std::vector<std::string> split_at_commas(std::string_view list) {
    std::vector<std::string> items(1);
    for (std::size_t i = 0; i < list.size(); ++i) {
        if (list[i] == ',') {
            items.emplace_back();
        } else {
            i += list.substr(i).starts_with("\\,") ? 1 : 0;
            items.back() += list[i];
        }
    }
    return items;
}

} // namespace windrow
