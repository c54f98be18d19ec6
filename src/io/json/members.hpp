// Which columns some JSON Lines have. A member of a nested object is named outer.inner.
#pragma once

#include "src/io/text/layout.hpp"

namespace windrow::io {

struct FoundMember {
    std::string name;
    // Of its first value other than null; empty if it has none.
    CellKind kind = CellKind::empty;
    std::int64_t line = 0;
    std::string_view object = {};
};

struct FoundMembers {
    std::vector<FoundMember> members; // in the order of their first appearance
    std::int64_t lines = 0;
    std::optional<TextError> error = {}; // the first; bad lines are passed over
};
FoundMembers members_in(std::string_view text, const Layout& layout);

// Gives the layout that column, unless it has it. Returns whether its kind was unknown until now.
// Throws TextError.
bool add_member(Layout& layout, const FoundMember& member);

// As find_layout, for the first rows.
Layout json_layout(std::string_view text, const ReadOptions& options);

// Those of TextOptions::needed for which the layout has no column with a value.
std::vector<std::string> lacking_members(const Layout& layout);

} // namespace windrow::io
