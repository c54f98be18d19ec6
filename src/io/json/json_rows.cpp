#include "src/io/json/json_rows.hpp"

#include <map>

#include "src/io/json/objects.hpp"

namespace windrow::io {
namespace {

// The members that matter in an object whose path is some prefix. A dot in a name may be part of a
// key, or lead into an object, so both readings are entered.
struct Level {
    struct Member {
        std::string_view key;
        std::vector<std::size_t> columns = {}; // that it fills
        Level* inside = nullptr;
    };

    // Members mostly come in one order, so the search begins after the last that was found.
    const Member* find(std::string_view key) {
        for (std::size_t tried = 0; tried < members.size(); ++tried) {
            const Member& member = members[next];
            next = next + 1 < members.size() ? next + 1 : 0;
            // Keys are so short that a loop is faster than memcmp.
            if (std::ranges::equal(member.key, key)) {
                return &member;
            }
        }
        return nullptr;
    }

    Member& enter(std::string_view key) {
        const auto [place, added] = places.try_emplace(key, members.size());
        return added ? members.emplace_back(Member{key}) : members[place->second];
    }

    std::vector<Member> members;
    std::map<std::string_view, std::size_t> places;
    std::size_t next = 0;
};

class JsonRows final : public RowSplitter {
public:
    JsonRows(std::string_view text, const Layout& layout, const std::vector<Request>& requests)
        : objects_(text, layout), requests_(requests), notes_new_(layout.notes_new_members) {
        for (std::size_t field = 0; notes_new_ && field < layout.width(); ++field) {
            enter(layout.names[field], {});
        }
        for (std::size_t i = 0; i < requests.size(); ++i) {
            enter(layout.names[requests[i].field], i);
        }
    }

    bool fill(std::span<Cell> cells, std::vector<std::int32_t>& lines) override {
        for (Level& top = levels_[""]; !cells.empty(); cells = cells.subspan(width())) {
            std::fill_n(cells.begin(), width(), Cell{});
            if (!objects_.next([&](json::object object) { walk(object, top, cells.data()); })) {
                return false;
            }
            lines.push_back(static_cast<std::int32_t>(objects_.lines_read() - 1));
        }
        return true;
    }

    std::size_t width() const override { return std::max<std::size_t>(requests_.size(), 1); }
    std::size_t column_of(std::size_t request, std::size_t /*field*/) const override {
        return request;
    }
    bool is_padded() const override { return true; }
    std::int64_t lines_read() const override { return objects_.lines_read(); }
    bool dropped() const override { return remark_ || objects_.dropped_comment(); }

private:
    void enter(std::string_view name, std::optional<std::size_t> column) {
        std::vector<std::size_t> starts{0}; // of its parts
        for (std::size_t at = 0; at < name.size(); ++at) {
            starts.insert(starts.end(), name[at] == '.' && starts.size() <= most_json_depth,
                          at + 1);
        }
        for (auto start = starts.begin(); start != starts.end(); ++start) {
            Level& level = levels_[name.substr(0, *start)];
            for (auto end = start + 1; end != starts.end(); ++end) {
                level.enter(name.substr(*start, *end - 1 - *start)).inside =
                    &levels_[name.substr(0, *end)];
            }
            std::vector<std::size_t>& columns = level.enter(name.substr(*start)).columns;
            columns.insert(columns.end(), column ? 1 : 0, column.value_or(0));
        }
    }

    [[gnu::flatten]] void walk(json::object object, Level& level, Cell* row) {
        for (json::field field : object) {
            const std::string_view key = objects_.key_of(field);
            const Level::Member* const member = level.find(key);
            if (member == nullptr) {
                note_new(key);
            } else if (member->inside != nullptr && holds_object(field.value())) {
                walk(field.value(), *member->inside, row);
            } else if (!member->columns.empty()) {
                put(field.value(), member->columns, row);
            }
        }
    }

    void put(json::value value, const std::vector<std::size_t>& columns, Cell* row) {
        const std::string_view token = value.raw_json_token();
        const Cell cell = objects_.cell_of(value, false);
        for (const std::size_t i : columns) {
            const Request& request = requests_[i];
            row[i] = request.role == Role::value && (token[0] == 't' || token[0] == 'f')
                         ? objects_.cell_of(value, true)
                     : request.notation.type.is_json && token[0] == '"' ? Cell{trimmed(token)}
                                                                        : cell;
        }
    }

    void note_new(std::string_view key) {
        if (notes_new_ && !remark_) {
            remark_ = TextError(objects_.lines_read() - 1,
                                " has a member, '{}', that is left out, as it comes too late in a "
                                "pipe; name it with -c, or read a file",
                                shown(key));
        }
    }

    JsonObjects objects_;
    const std::vector<Request>& requests_;
    bool notes_new_;
    std::map<std::string_view, Level> levels_; // by prefix, with its last dot
};

} // namespace

std::unique_ptr<RowSplitter> json_rows(std::string_view text, const Layout& layout,
                                       const std::vector<Request>& requests) {
    return std::make_unique<JsonRows>(text, layout, requests);
}

} // namespace windrow::io
