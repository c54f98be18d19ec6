// Collects a column of text: keys, each of which is stored once, or copies.
#include <cstring>

#include "src/io/text/column_parser.hpp"
#include "src/io/text/number_spelling.hpp"

namespace windrow::io {
namespace {

class StringParser : public ColumnParser {
public:
    explicit StringParser(std::int64_t capacity) : capacity_(capacity) {
        result_.array = Array::allocate(Type::u32, capacity);
        result_.array.strings = strings_;
    }

protected:
    void set(std::uint32_t position) { result_.array.as<std::uint32_t>()[rows_] = position; }

    std::shared_ptr<Strings> strings_ = std::make_shared<Strings>();
    std::int64_t capacity_;
};

class KeyParser final : public StringParser {
public:
    KeyParser(const TextOptions& options, std::int64_t capacity)
        : StringParser(capacity), markers_(options.missing) {}

    void add(const ColumnCells& cells) override {
        for (std::int64_t row = 0; row < cells.rows; ++row, ++rows_) {
            const Cell& cell = cells[row];
            if (cell.text.empty() ||
                std::find(markers_.begin(), markers_.end(), cell.text) != markers_.end()) {
                set_missing(capacity_);
            } else if (const Slot& slot = find(cell.text);
                       slot.size > 0 && !(cell.quoted && contains(cell.text, "\""))) {
                set(slot.position);
            } else {
                set(cell.is_plain() ? insert(cell.text) : insert(cell.plain()));
            }
        }
    }

private:
    struct Slot {
        std::uint64_t start = 0; // the key's first bytes, which are often all of it
        std::uint32_t size = 0;  // 0 in a free slot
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
        return size >= 8 ? load<std::uint64_t>(first)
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
            if (slot.size == 0 || (slot.start == start && slot.size == key.size() &&
                                   (whole || (*strings_)[slot.position] == key))) {
                return slot;
            }
        }
    }

    std::uint32_t insert(std::string_view key) {
        if (2 * std::size_t{strings_->size()} >= slots_.size()) {
            bits_ += 2;
            slots_.assign(std::size_t{1} << bits_, {});
            for (std::uint32_t i = 0; i < strings_->size(); ++i) {
                fill(find((*strings_)[i]), (*strings_)[i], i);
            }
        }
        Slot& slot = find(key);
        if (slot.size == 0) {
            fill(slot, key, strings_->add(key));
        }
        return slot.position;
    }

    static void fill(Slot& slot, std::string_view key, std::uint32_t position) {
        slot = {start_of(key), static_cast<std::uint32_t>(key.size()), position};
    }

    const std::vector<std::string>& markers_;
    int bits_ = 8;
    std::vector<Slot> slots_ = std::vector<Slot>(std::size_t{1} << bits_);
};

class CopyParser final : public StringParser {
public:
    CopyParser(const ColumnPlan& plan, std::int64_t capacity)
        : StringParser(capacity), decimal_(plan.numeric ? plan.convention.decimal : '.') {}

    void add(const ColumnCells& cells) override {
        for (std::int64_t row = 0; row < cells.rows; ++row, ++rows_) {
            const Cell& cell = cells[row];
            if (cell.text.empty()) {
                set_missing(capacity_);
            } else if (const std::optional<std::string> number = with_point(cell.text)) {
                set(strings_->add(*number));
            } else {
                set(cell.is_plain() ? strings_->add(cell.text) : strings_->add(cell.plain()));
            }
        }
    }

private:
    // Null for a cell that is not known to have a decimal comma, or to be among such.
    std::optional<std::string> with_point(std::string_view cell) const {
        if (decimal_ == '.' ||
            (decimal_ == 0 && (!contains(cell, ",") || plain_number(cell, '.')))) {
            return std::nullopt;
        }
        return plain_number(cell, ',');
    }

    char decimal_;
};

} // namespace

std::unique_ptr<ColumnParser> string_parser(const ColumnPlan& plan, const TextOptions& options,
                                            std::int64_t capacity) {
    if (plan.form == ColumnPlan::Form::key) {
        return std::make_unique<KeyParser>(options, capacity);
    }
    return std::make_unique<CopyParser>(plan, capacity);
}

} // namespace windrow::io
