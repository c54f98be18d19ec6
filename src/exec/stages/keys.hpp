// Numbers the distinct keys of a table, in the order of their first appearance.
#pragma once

#include "src/runtime/arrange.hpp"

namespace windrow::engine {

// Numbers distinct values from 0: either all words, or all text. The missing value is one of them.
class Dictionary {
public:
    // A `roomy` table stays nearly empty while it is small, as each collision costs a branch that
    // is hard to predict.
    explicit Dictionary(bool roomy) : roomy_(roomy) {}

    // All take one code for each row. `valid` may be null.
    void encode(const std::uint64_t* words, const std::uint8_t* valid,
                std::span<std::uint32_t> codes);
    void encode(const Array& text, std::span<std::uint32_t> codes);
    // Texts of one length, back to back.
    void encode(const char* texts, std::size_t length, std::span<std::uint32_t> codes);

    std::uint32_t size() const { return size_; }
    std::size_t bytes() const;
    bool is_missing(std::uint32_t code) const { return code == missing_; }
    std::uint64_t word(std::uint32_t code) const { return words_[code]; }
    std::string_view text(std::uint32_t code) const { return texts_[code]; }

private:
    static constexpr std::uint32_t none = UINT32_MAX;

    // For text, `word` is as word_of gives it.
    struct [[gnu::packed]] Slot {
        std::uint64_t word = 0;
        std::uint32_t code = none;
    };

    std::size_t home(std::uint64_t word) const;
    template <class Matches> Slot& slot_for(std::uint64_t word, const Matches& matches);
    std::uint32_t add(std::uint64_t word);
    std::uint32_t code_of(std::string_view text, std::uint64_t word);
    void grow();
    void check_room(std::size_t more) const;

    bool roomy_;
    std::vector<std::uint64_t> words_;
    Strings texts_;
    int slot_bits_ = roomy_ ? 6 : 3;
    std::vector<Slot> slots_ = std::vector<Slot>(std::size_t{1} << slot_bits_);
    std::uint32_t size_ = 0;
    std::uint32_t missing_ = none;
};

class Keys {
public:
    // `roomy` is as for a Dictionary.
    Keys(std::size_t columns, bool roomy)
        : columns_(columns, {Dictionary(roomy)}), tuples_(roomy && columns > 1) {}

    // Finds the series of each row. A key column is text, integers or floats, and stays that.
    void identify(const Array* columns, std::span<std::uint32_t> series);

    // Without key columns there is one, also before the first row.
    std::int64_t count() const;
    std::size_t bytes() const;

    // A series of these or of other Keys, whose columns are of the same kinds.
    struct Entry {
        const Keys* keys;
        std::uint32_t index;
    };
    // A column for each key. Numbers come 64 bits wide.
    std::vector<Array> values_of(std::span<const Entry> series) const;
    // The same, for some of its own.
    std::vector<Array> values_of(std::span<const std::uint32_t> series) const;
    // Forgets the others, and numbers these from 0.
    void keep_only(std::span<const std::uint32_t> series);
    // For messages.
    std::string describe(std::uint32_t series) const;

private:
    struct Column {
        Dictionary values;
        Type type = Type::i64;
        bool text = false;
    };

    void identify_tuples(const Array* columns, std::span<std::uint32_t> series);
    // Of a series in a column: a number's word or a text's code, or null if it is missing.
    std::optional<std::uint64_t> word_in(std::size_t column, std::uint32_t series) const;

    std::vector<Column> columns_;
    // Several columns as one text: a word for each, and then a bit for each that is missing. Of
    // those only text has a dictionary, and its code is its word.
    Dictionary tuples_;
};

// Changes each row's hash by its value in a key column. The upper bits are the best mixed.
void mix_in(const Array& key, std::span<std::uint64_t> hashes);

} // namespace windrow::engine
