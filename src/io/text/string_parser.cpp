// Collects a column of text: keys, each of which is stored once, or copies.
#include <cstring>

#include "src/io/text/column_parser.hpp"
#include "src/io/text/quoting.hpp"

namespace windrow::io {
namespace {

class StringParser final : public ColumnParser {
public:
    using ColumnParser::ColumnParser;

    void add(const ColumnCells& cells) override {
        const bool key = column_.role == Role::key;
        const std::vector<std::string>& markers = options_.missing;
        result_.array.strings = strings_;
        for (std::int64_t row = 0; row < cells.rows; ++row, ++rows_) {
            const Cell& cell = cells[row];
            const bool escaped = cell.quoted && contains_any(cell.text, "\"'");
            std::uint32_t& position = result_.array.as<std::uint32_t>()[rows_];
            if ((cell.text.empty() && !cell.stored) ||
                (key && std::ranges::find(markers, cell.text) != markers.end())) {
                set_missing();
            } else if (const Slot* slot = key && !escaped ? &find(cell.text) : nullptr;
                       slot && slot->size != free) {
                position = slot->position;
            } else if (!is_utf8(cell.text)) {
                refuse(cell.text, not_utf8);
                return;
            } else if (escaped) {
                position = store(unguarded(cell.plain(), layout_.own_quoting), key);
            } else {
                position = store(cell.text, key);
            }
        }
    }

private:
    static constexpr std::uint32_t free = UINT32_MAX;
    struct Slot {
        std::uint64_t start = 0; // the key's first bytes, which are often all of it
        std::uint32_t size = free;
        std::uint32_t position = 0;
    };

    template <class T> static std::uint64_t load(const char* from) {
        T bytes;
        std::memcpy(&bytes, from, sizeof bytes);
        return bytes;
    }

    // Tells apart all keys of the same size up to eight bytes.
    static std::uint64_t start_of(std::string_view key) {
        const char* const first = key.data();
        const std::size_t size = key.size();
        return size == 0   ? 0
               : size >= 8 ? load<std::uint64_t>(first)
               : size >= 4
                   ? load<std::uint32_t>(first) << 32 | load<std::uint32_t>(first + size - 4)
                   : load<std::uint8_t>(first) << 16 | load<std::uint8_t>(first + size / 2) << 8 |
                         load<std::uint8_t>(first + size - 1);
    }

    // The key's slot, or the free one where it belongs.
    Slot& find(std::string_view key) {
        const std::uint64_t start = start_of(key);
        const bool whole = key.size() <= sizeof start;
        constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
        const std::uint64_t hash = whole ? (start ^ start >> 29) * golden_ratio + key.size()
                                         : std::hash<std::string_view>()(key);
        for (std::size_t i = hash >> (64 - bits_);; i = (i + 1) & (slots_.size() - 1)) {
            Slot& slot = slots_[i];
            if (slot.size == free || (slot.start == start && slot.size == key.size() &&
                                      (whole || (*strings_)[slot.position] == key))) {
                return slot;
            }
        }
    }

    std::uint32_t store(std::string_view text, bool key) {
        if (!key) {
            return strings_->add(text);
        }
        if (2 * std::size_t{strings_->size()} >= slots_.size()) {
            slots_.assign(std::size_t{1} << (bits_ += 2), {});
            for (std::uint32_t i = 0; i < strings_->size(); ++i) {
                find((*strings_)[i]) = {start_of((*strings_)[i]),
                                        std::uint32_t((*strings_)[i].size()), i};
            }
        }
        Slot& slot = find(text);
        slot = slot.size != free
                   ? slot
                   : Slot{start_of(text), std::uint32_t(text.size()), strings_->add(text)};
        return slot.position;
    }

    std::shared_ptr<Strings> strings_ = std::make_shared<Strings>();
    int bits_ = 8;
    std::vector<Slot> slots_ =
        std::vector<Slot>(column_.role == Role::key ? std::size_t{1} << bits_ : 0);
};

} // namespace

std::unique_ptr<ColumnParser> string_parser(const Request& column, const Layout& layout,
                                            std::int64_t capacity) {
    return std::make_unique<StringParser>(column, layout, capacity);
}

} // namespace windrow::io
