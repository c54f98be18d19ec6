#include "src/exec/stages/keys.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>

#include "codelets/ops/job.hpp"
#include "src/core/failure.hpp"

namespace windrow::engine {
namespace {

// With many keys each lookup misses the cache, so it is begun this many rows early.
constexpr std::size_t lookahead = 16;
// A table of 2^this slots fits a core's cache.
constexpr int cached_bits = 14;
// From 2^this slots on, a table's memory matters more than its collisions.
constexpr int large_bits = 17;

constexpr std::size_t word_bytes = sizeof(std::uint64_t);
constexpr std::size_t longest_exact = 7; // bytes

// Short text itself, with its length. Longer text gives a hash, which is never one of those.
std::uint64_t word_of(std::string_view text) {
    const std::size_t size = text.size();
    const auto part = [&]<class T>(T bytes, std::size_t at) {
        std::memcpy(&bytes, text.data() + at, sizeof bytes);
        return std::uint64_t{bytes} << 8 * at;
    };
    if (size > longest_exact) {
        return std::hash<std::string_view>()(text) | ops::sign_bit;
    }
    const std::uint64_t bytes =
        size >= 4  ? part(std::uint32_t{}, 0) | part(std::uint32_t{}, size - 4)
        : size > 0 ? part(std::uint8_t{}, 0) | part(std::uint8_t{}, size / 2) |
                         part(std::uint8_t{}, size - 1)
                   : 0;
    return bytes | size << 8 * longest_exact;
}

constexpr auto any_code = [](std::uint32_t /*code*/) { return true; };
constexpr auto no_code = [](std::uint32_t /*code*/) { return false; };

// Passes a column of numbers to `visit` as words that are equal if the keys are, with their
// validity bytes or null. It does so in steps that stay in the cache.
template <class Visit> void for_each_step(const Array& key, std::size_t rows, const Visit& visit) {
    if (key.type == Type::i64 || key.type == Type::u64) {
        visit(0, {key.as<std::uint64_t>(), rows}, key.validity());
        return;
    }
    constexpr std::size_t step = 1024;
    std::array<std::uint64_t, step> words;
    std::array<std::uint8_t, step> numbers;
    for (std::size_t first = 0; first < rows; first += step) {
        const std::size_t count = std::min(step, rows - first);
        const std::uint8_t* const present = key.valid ? key.validity() + first : nullptr;
        ops::visit(key.type, [&]<class T>(T /*type*/) {
            const T* const values = key.as<T>() + first;
            for (std::size_t i = 0; i < count; ++i) {
                words[i] = ops::widen<ops::Domain::integer>(values[i] + T{0}); // -0 is 0
                if constexpr (std::is_floating_point_v<T>) {
                    numbers[i] =
                        (present == nullptr || present[i] != 0) && !std::isnan(values[i]) ? 1 : 0;
                }
            }
        });
        visit(first, {words.data(), count}, ops::is_float(key.type) ? numbers.data() : present);
    }
}

} // namespace

inline std::size_t Dictionary::home(std::uint64_t word) const {
    const std::uint64_t mixed = (word ^ (word >> 31)) * 0x9e3779b97f4a7c15;
    return mixed >> (64 - slot_bits_);
}

// The slot with that word whose code `matches`, or the free one where it belongs.
template <class Matches>
inline Dictionary::Slot& Dictionary::slot_for(std::uint64_t word, const Matches& matches) {
    for (std::size_t place = home(word);; ++place) {
        Slot& slot = slots_[place & (slots_.size() - 1)];
        if (slot.code == none || (slot.word == word && matches(slot.code))) {
            return slot;
        }
    }
}

void Dictionary::grow() {
    ++slot_bits_;
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
        if (slot.code != none) {
            slot_for(slot.word, no_code) = slot;
        }
    }
}

void Dictionary::check_room(std::size_t more) const {
    if (size_ + more > INT32_MAX) {
        throw Failure(Cause::data, "there are more than {} keys", INT32_MAX);
    }
}

[[gnu::noinline]] std::uint32_t Dictionary::add(std::uint64_t word) {
    const std::size_t eighths = roomy_ && slot_bits_ < cached_bits ? 1
                                : slot_bits_ < large_bits          ? 4
                                                                   : 6;
    if (size_ >= slots_.size() / 8 * eighths) {
        grow();
    }
    slot_for(word, no_code) = {word, size_};
    return size_++;
}

inline std::uint32_t Dictionary::code_of(std::string_view text, std::uint64_t word) {
    const auto same = [&](std::uint32_t code) {
        return text.size() <= longest_exact || texts_[code] == text;
    };
    if (const std::uint32_t code = slot_for(word, same).code; code != none) {
        return code;
    }
    texts_.add(text);
    return add(word);
}

void Dictionary::encode(const std::uint64_t* words, const std::uint8_t* valid,
                        std::span<std::uint32_t> codes) {
    check_room(codes.size());
    for (std::size_t i = 0; i < codes.size(); ++i) {
        if (!roomy_ || slot_bits_ > cached_bits) {
            __builtin_prefetch(&slots_[home(words[std::min(i + lookahead, codes.size() - 1)])]);
        }
        const bool missing = valid != nullptr && valid[i] == 0;
        codes[i] = missing ? missing_ : slot_for(words[i], any_code).code;
        if (codes[i] == none) {
            words_.push_back(words[i]);
            codes[i] = missing ? missing_ = size_++ : add(words[i]);
        }
    }
}

void Dictionary::encode(const Array& text, std::span<std::uint32_t> codes) {
    const Strings& strings = *text.strings;
    const auto* const positions = text.as<std::uint32_t>();
    const auto present = [valid = text.validity()](std::size_t i) {
        return valid == nullptr || valid[i] != 0;
    };
    // Rows that share a string need only one search.
    std::vector<std::uint32_t> known(strings.size() <= codes.size() ? strings.size() : 0, none);
    check_room(codes.size());
    const std::uint32_t* const found = known.empty() || text.valid ? nullptr : known.data();
    for (std::size_t i = 0; i < codes.size(); ++i) {
        while (found != nullptr && i + 1 < codes.size() &&
               (codes[i] = found[positions[i]]) != none) {
            ++i;
        }
        if (!present(i)) {
            if (missing_ == none) {
                texts_.add("");
                missing_ = size_++;
            }
            codes[i] = missing_;
            continue;
        }
        std::uint32_t unknown = none;
        std::uint32_t& code = known.empty() ? unknown : known[positions[i]];
        if (code == none) {
            if (i + lookahead < codes.size() && present(i + lookahead)) {
                __builtin_prefetch(&slots_[home(word_of(strings[positions[i + lookahead]]))]);
            }
            code = code_of(strings[positions[i]], word_of(strings[positions[i]]));
        }
        codes[i] = code;
    }
}

void Dictionary::encode(const char* texts, std::size_t length, std::span<std::uint32_t> codes) {
    check_room(codes.size());
    const auto text = [&](std::size_t i) { return std::string_view(texts + i * length, length); };
    std::array<std::uint64_t, lookahead> words{};
    for (std::size_t i = 0; i < codes.size() + lookahead; ++i) {
        std::uint64_t& word = words[i % lookahead];
        if (i >= lookahead) {
            codes[i - lookahead] = code_of(text(i - lookahead), word);
        }
        if (i < codes.size()) {
            __builtin_prefetch(&slots_[home(word = word_of(text(i)))]);
        }
    }
}

std::size_t Dictionary::bytes() const {
    return texts_.bytes() + words_.size() * sizeof(std::uint64_t) + slots_.size() * sizeof(Slot);
}

void Keys::identify(const Array* columns, std::span<std::uint32_t> series) {
    if (columns_.empty() || series.empty()) {
        std::fill(series.begin(), series.end(), 0);
        return;
    }
    for (std::size_t c = 0; c < columns_.size(); ++c) {
        columns_[c].text = columns[c].strings != nullptr;
        columns_[c].type = columns_[c].text ? Type::u32 : ops::widened(columns[c].type);
    }
    if (columns_.size() > 1) {
        identify_tuples(columns, series);
    } else if (columns_[0].text) {
        columns_[0].values.encode(*columns, series);
    } else {
        for_each_step(*columns, series.size(),
                      [&](std::size_t first, std::span<const std::uint64_t> words,
                          const std::uint8_t* valid) {
                          columns_[0].values.encode(words.data(), valid,
                                                    series.subspan(first, words.size()));
                      });
    }
}

void Keys::identify_tuples(const Array* columns, std::span<std::uint32_t> series) {
    const std::size_t flags = columns_.size() * word_bytes;
    const std::size_t length = flags + (columns_.size() + 7) / 8;
    std::vector<std::uint8_t> tuples(series.size() * length);
    for (std::size_t c = 0; c < columns_.size(); ++c) {
        if (columns_[c].text) {
            columns_[c].values.encode(columns[c], series);
        }
        for_each_step(columns_[c].text
                          ? Array::borrow(Type::u32, series.data(), columns[c].validity())
                          : columns[c],
                      series.size(),
                      [&](std::size_t first, std::span<const std::uint64_t> words,
                          const std::uint8_t* valid) {
                          std::uint8_t* tuple = &tuples[first * length];
                          for (std::size_t i = 0; i < words.size(); ++i, tuple += length) {
                              if (valid == nullptr || valid[i] != 0) {
                                  std::memcpy(tuple + c * word_bytes, &words[i], word_bytes);
                              } else {
                                  tuple[flags + c / 8] |= 1U << c % 8;
                              }
                          }
                      });
    }
    tuples_.encode(reinterpret_cast<const char*>(tuples.data()), length, series);
}

std::int64_t Keys::count() const {
    return columns_.empty() ? 1 : (columns_.size() > 1 ? tuples_ : columns_[0].values).size();
}

std::size_t Keys::bytes() const {
    std::size_t bytes = tuples_.bytes();
    for (const Column& column : columns_) {
        bytes += column.values.bytes();
    }
    return bytes;
}

std::optional<std::uint64_t> Keys::word_in(std::size_t column, std::uint32_t series) const {
    if (columns_.size() == 1) {
        const Dictionary& values = columns_[0].values;
        return values.is_missing(series)
                   ? std::nullopt
                   : std::optional(columns_[0].text ? series : values.word(series));
    }
    const char* const tuple = tuples_.text(series).data();
    std::uint64_t word = 0;
    std::memcpy(&word, tuple + column * word_bytes, word_bytes);
    return (tuple[columns_.size() * word_bytes + column / 8] >> column % 8 & 1) != 0
               ? std::nullopt
               : std::optional(word);
}

std::vector<Array> Keys::values_of(std::span<const Entry> series) const {
    std::vector<Array> arrays;
    for (std::size_t c = 0; c < columns_.size(); ++c) {
        const Column& like = columns_[c];
        Array& array = arrays.emplace_back(Array::allocate(like.type, std::ssize(series), true));
        const auto strings = like.text ? std::make_shared<Strings>() : nullptr;
        array.strings = strings;
        for (std::size_t i = 0; i < series.size(); ++i) {
            const Keys& keys = *series[i].keys;
            const std::optional<std::uint64_t> word = keys.word_in(c, series[i].index);
            array.validity()[i] = word ? 1 : 0;
            if (like.text) {
                array.as<std::uint32_t>()[i] =
                    strings->add(word ? keys.columns_[c].values.text(*word) : "");
            } else {
                array.as<std::uint64_t>()[i] =
                    word.value_or(ops::is_float(like.type) ? ops::nan_bits : 0);
            }
        }
    }
    return arrays;
}

std::vector<Array> Keys::values_of(std::span<const std::uint32_t> series) const {
    std::vector<Entry> entries(series.size());
    std::ranges::transform(series, entries.begin(), [this](std::uint32_t index) {
        return Entry{this, index};
    });
    return values_of(entries);
}

void Keys::keep_only(std::span<const std::uint32_t> series) {
    const std::vector<Array> values = values_of(series);
    for (Column& column : columns_) {
        column.values = Dictionary(false);
    }
    tuples_ = Dictionary(false);
    std::vector<std::uint32_t> numbers(series.size());
    identify(values.data(), numbers);
}

void mix_in(const Array& key, std::span<std::uint64_t> hashes) {
    // Unlike the dictionaries' own, or the keys of a shard would crowd in a part of its table.
    const auto mix = [&](std::size_t row, std::uint64_t word) {
        const std::uint64_t half = (hashes[row] ^ word) * 0xff51afd7ed558ccd;
        hashes[row] = (half ^ half >> 32) * 0xc4ceb9fe1a85ec53;
    };
    // No value does this under every seed.
    const auto mix_missing = [&](std::size_t row) {
        mix(row, ~std::uint64_t{0});
        mix(row, 0);
    };
    if (key.strings) {
        for (std::size_t row = 0; row < hashes.size(); ++row) {
            if (key.valid && key.validity()[row] == 0) {
                mix_missing(row);
                continue;
            }
            std::string_view text = (*key.strings)[key.as<std::uint32_t>()[row]];
            for (; text.size() > longest_exact; text.remove_prefix(word_bytes)) {
                std::uint64_t word = 0;
                std::memcpy(&word, text.data(), word_bytes);
                mix(row, word);
            }
            mix(row, word_of(text));
        }
        return;
    }
    for_each_step(
        key, hashes.size(),
        [&](std::size_t first, std::span<const std::uint64_t> words, const std::uint8_t* valid) {
            for (std::size_t i = 0; i < words.size(); ++i) {
                valid == nullptr || valid[i] != 0 ? mix(first + i, words[i])
                                                  : mix_missing(first + i);
            }
        });
}

std::string Keys::describe(std::uint32_t series) const {
    std::string text;
    for (const Array& key : values_of(std::span(&series, 1))) {
        text += text.empty() ? "" : ",";
        if (*key.validity() != 0 && key.strings) {
            text += (*key.strings)[0].substr(0, 80);
        } else if (*key.validity() != 0) {
            ops::visit(key.type,
                       [&]<class T>(T /*type*/) { text += fmt::to_string(*key.as<T>()); });
        }
    }
    std::replace_if(
        text.begin(), text.end(), [](unsigned char c) { return c < ' '; }, '?');
    return text;
}

} // namespace windrow::engine
