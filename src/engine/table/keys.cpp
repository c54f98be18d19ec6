#include "src/engine/table/keys.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "codelets/ops/job.hpp"
#include "src/core/failure.hpp"

namespace windrow::engine {
namespace {

// With many keys each lookup misses the cache, so it is begun this many rows early.
constexpr std::size_t lookahead = 16;

} // namespace

std::size_t Dictionary::home(std::uint64_t word) const {
    const std::uint64_t mixed = (word ^ (word >> 31)) * 0x9e3779b97f4a7c15;
    return mixed >> (64 - slot_bits_);
}

// The slot of a value, or the free one where it belongs.
Dictionary::Slot& Dictionary::slot_for(std::uint64_t word) {
    for (std::size_t place = home(word);; ++place) {
        Slot& slot = slots_[place & (slots_.size() - 1)];
        if (slot.code == none || slot.word == word) {
            return slot;
        }
    }
}

void Dictionary::grow() {
    ++slot_bits_;
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
        if (slot.code != none) {
            slot_for(slot.word) = slot;
        }
    }
}

void Dictionary::check_room(std::size_t more) const {
    if (size_ + more > INT32_MAX) {
        throw Failure(Cause::data, "there are more than {} keys", INT32_MAX);
    }
}

std::uint32_t Dictionary::missing_code() {
    missing_ = missing_ == none ? size_++ : missing_;
    return missing_;
}

[[gnu::flatten]] void Dictionary::encode(const std::uint64_t* words, const std::uint8_t* valid,
                                         std::span<std::uint32_t> codes) {
    check_room(codes.size());
    for (std::size_t i = 0; i < codes.size(); ++i) {
        __builtin_prefetch(&slots_[home(words[std::min(i + lookahead, codes.size() - 1)])]);
        if (valid != nullptr && valid[i] == 0) {
            codes[i] = missing_code();
        } else {
            if (size_ > slots_.size() / 2) {
                grow();
            }
            Slot& slot = slot_for(words[i]);
            slot = slot.code == none ? Slot{words[i], size_++} : slot;
            codes[i] = slot.code;
        }
        if (words_.size() < size_) {
            words_.push_back(words[i]);
        }
    }
}

void Dictionary::encode(const Array& text, std::span<std::uint32_t> codes) {
    const Strings& strings = *text.strings;
    const auto* const positions = text.as<std::uint32_t>();
    const auto present = [&](std::size_t i) { return !text.valid || text.validity()[i] != 0; };
    std::vector<std::uint32_t> known(strings.size(), none);
    check_room(known.size());
    for (std::size_t i = 0; i < codes.size(); ++i) {
        if (!present(i)) {
            codes[i] = missing_ = missing_ == none ? texts_.add("") : missing_;
            continue;
        }
        std::uint32_t& code = known[positions[i]];
        if (code == none) {
            if (i + lookahead < codes.size() && present(i + lookahead)) {
                texts_.prefetch(strings[positions[i + lookahead]]);
            }
            code = texts_.insert(strings[positions[i]]);
        }
        codes[i] = code;
    }
    size_ = texts_.size();
}

std::size_t Dictionary::bytes() const {
    return texts_.bytes() + words_.size() * sizeof(std::uint64_t) + slots_.size() * sizeof(Slot);
}

void Keys::encode(Column& column, const Array& array, std::span<std::uint32_t> codes) {
    column.text = array.strings != nullptr;
    column.type = column.text ? Type::u32 : ops::widened(array.type);
    if (column.text) {
        column.values.encode(array, codes);
        return;
    }
    constexpr std::size_t step = 2048; // rows that stay in the cache
    std::vector<std::uint64_t> words(std::min(step, codes.size()));
    std::vector<std::uint8_t> valid(words.size());
    for (std::size_t first = 0; first < codes.size(); first += step) {
        const std::size_t count = std::min(step, codes.size() - first);
        ops::visit(array.type, [&]<class T>(T /*type*/) {
            const T* const values = array.as<T>() + first;
            const std::uint8_t* const present = array.valid ? array.validity() + first : nullptr;
            for (std::size_t i = 0; i < count; ++i) {
                const T value = values[i] + T{0}; // -0 is 0
                words[i] = ops::widen<ops::Domain::integer>(value);
                valid[i] = (present == nullptr || present[i] != 0) && !std::isnan(value) ? 1 : 0;
            }
        });
        column.values.encode(words.data(), valid.data(), codes.subspan(first, count));
    }
}

void Keys::identify(const Array* columns, std::span<std::uint32_t> series) {
    if (columns_.empty() || series.empty()) {
        std::fill(series.begin(), series.end(), 0);
        return;
    }
    encode(columns_[0], columns[0], series);
    for (std::size_t c = 1; c < columns_.size(); ++c) {
        std::vector<std::uint64_t> pairs(series.begin(), series.end());
        encode(columns_[c], columns[c], series);
        for (std::size_t i = 0; i < series.size(); ++i) {
            pairs[i] = pairs[i] << 32 | series[i];
        }
        columns_[c].pairs.encode(pairs.data(), nullptr, series);
    }
}

std::int64_t Keys::count() const {
    if (columns_.empty()) {
        return 1;
    }
    return (columns_.size() > 1 ? columns_.back().pairs : columns_[0].values).size();
}

std::size_t Keys::bytes() const {
    std::size_t bytes = 0;
    for (const Column& column : columns_) {
        bytes += column.values.bytes() + column.pairs.bytes();
    }
    return bytes;
}

std::uint32_t Keys::code_in(std::size_t column, std::uint32_t series) const {
    for (std::size_t c = columns_.size() - 1; c > 0 && c >= column; --c) {
        series =
            static_cast<std::uint32_t>(columns_[c].pairs.word(series) >> (c == column ? 0 : 32));
    }
    return series;
}

std::vector<Array> Keys::values_of(Places series) const {
    std::vector<Array> arrays;
    for (std::size_t c = 0; c < columns_.size(); ++c) {
        const Column& column = columns_[c];
        Array& array = arrays.emplace_back(Array::allocate(column.type, std::ssize(series), true));
        const auto strings = column.text ? std::make_shared<Strings>() : nullptr;
        array.strings = strings;
        for (std::size_t i = 0; i < series.size(); ++i) {
            const std::uint32_t code = code_in(c, static_cast<std::uint32_t>(series[i]));
            const bool missing = column.values.is_missing(code);
            array.validity()[i] = missing ? 0 : 1;
            if (column.text) {
                array.as<std::uint32_t>()[i] = strings->add(column.values.text(code));
            } else {
                const std::uint64_t none = ops::is_float(column.type) ? ops::nan_bits : 0;
                array.as<std::uint64_t>()[i] = missing ? none : column.values.word(code);
            }
        }
    }
    return arrays;
}

std::string Keys::describe(std::int64_t series) const {
    std::string text;
    for (const Array& key : values_of({&series, 1})) {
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
