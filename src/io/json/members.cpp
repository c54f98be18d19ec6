#include "src/io/json/members.hpp"

#include <unordered_map>

#include "src/core/failure.hpp"
#include "src/io/json/objects.hpp"

namespace windrow::io {
namespace {

class MemberFinder {
public:
    MemberFinder(std::string_view text, const Layout& layout)
        : objects_(text, layout), options_(layout.options) {}

    FoundMembers run(std::string_view text) {
        for (bool more = true; more;) {
            const std::size_t had = found_.members.size();
            try {
                more = objects_.next([&](json::object object) { walk(object, 0); });
            } catch (const TextError& error) {
                found_.error = found_.error.value_or(error);
                for (; found_.members.size() > had; found_.members.pop_back()) {
                    places_.erase(found_.members.back().name);
                }
            }
        }
        found_.lines = objects_.lines_read();
        // The last lines are copies, which go with the parser.
        for (FoundMember& member : found_.members) {
            const bool copied =
                member.object.data() < text.begin() || member.object.data() > text.end();
            member.object = copied && !member.object.empty()
                                ? text.substr(text.rfind(member.object), member.object.size())
                                : member.object;
        }
        return std::move(found_);
    }

private:
    void walk(json::object object, std::size_t prefix) {
        for (json::field field : object) {
            path_.resize(prefix);
            path_ += objects_.key_of(field);
            if (holds_object(field.value())) {
                walk(field.value(), path_.append(".").size());
                continue;
            }
            std::vector<FoundMember>& members = found_.members;
            // Members mostly come in one order.
            if (++latest_ >= members.size() || members[latest_].name != path_) {
                latest_ = places_.try_emplace(path_, members.size()).first->second;
                members.insert(members.end(), latest_ == members.size() ? 1 : 0, {path_});
            }
            if (members[latest_].kind == CellKind::empty) {
                const Cell cell = objects_.cell_of(field.value(), true);
                members[latest_] = {path_, kind_of(cell.bare(), options_),
                                    objects_.lines_read() - 1, objects_.line()};
            }
        }
    }

    JsonObjects objects_;
    const TextOptions& options_;
    FoundMembers found_;
    std::unordered_map<std::string, std::size_t> places_;
    std::string path_;
    std::size_t latest_ = 0;
};

} // namespace

FoundMembers members_in(std::string_view text, const Layout& layout) {
    return MemberFinder(text, layout).run(text);
}

bool add_member(Layout& layout, const FoundMember& member) {
    const auto [place, added] = layout.members.try_emplace(member.name, layout.width());
    if (added && layout.width() == max_columns) {
        throw TextError(member.line, " brings the members to more than {}, which is the limit",
                        max_columns);
    }
    if (added) {
        layout.names.push_back(member.name);
        layout.kinds.push_back(CellKind::empty);
        layout.keys.push_back(false);
    }
    CellKind& kind = layout.kinds[place->second];
    return kind == CellKind::empty && (kind = member.kind) != CellKind::empty;
}

Layout json_layout(std::string_view text, const ReadOptions& options) {
    if (options.text.decimal == ',' || options.text.footer > 0) {
        throw Failure(Cause::usage, "JSON has neither decimal commas nor a footer");
    }
    Layout layout{.options = options.text, .is_json = true};
    layout.options.footer = 0;
    layout.separator.comment = options.text.comment ? std::string_view(*options.text.comment) : "";
    layout.head_lines = options.text.skip.value_or(0);
    layout.head_bytes = first_lines(text, layout.head_lines);
    layout.drops_head = layout.head_lines > 0;
    text.remove_prefix(layout.head_bytes);
    const FoundMembers found = members_in(text.substr(0, first_lines(text, sample_rows)), layout);
    if (found.error && options.text.bad_rows == BadRows::error) {
        throw TextError(layout.head_lines + found.error->line, "{}", found.error->what)
            .of_one_row();
    }
    for (const FoundMember& member : found.members) {
        add_member(layout, member);
    }
    layout.has_data = !layout.names.empty();
    return layout;
}

std::vector<std::string> lacking_members(const Layout& layout) {
    std::vector<std::string> lacking = layout.options.needed;
    for (std::size_t field = 0; field < layout.width(); ++field) {
        std::erase_if(lacking, [&](const std::string& name) {
            return layout.kinds[field] != CellKind::empty &&
                   (are_alike(name, layout.names[field]) || name == std::to_string(field + 1));
        });
    }
    return lacking;
}

} // namespace windrow::io
