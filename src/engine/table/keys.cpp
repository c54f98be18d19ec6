#include "src/engine/table/keys.hpp"

#include <algorithm>
#include <array>

#include "codelets/ops/job.hpp"
#include "src/runtime/failure.hpp"

namespace windrow::engine {
namespace {

using Pair = std::array<std::uint32_t, 2>;

template <class T> std::string_view bytes_in(const T& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <class T> T value_in(std::string_view bytes) {
    T value;
    std::memcpy(&value, bytes.data(), sizeof value);
    return value;
}

} // namespace

std::uint32_t Dictionary::code_of(std::string_view bytes) {
    if (entries_.size() >= slots_.size() / 2) {
        grow();
    }
    const auto hash = static_cast<std::uint32_t>(std::hash<std::string_view>()(bytes));
    for (std::size_t place = hash;; ++place) {
        Slot& slot = slots_[place & (slots_.size() - 1)];
        if (slot.count == 0) {
            slot = {hash, entries_.add(bytes) + 1};
        } else if (slot.hash != hash || entries_[slot.count - 1] != bytes) {
            continue;
        }
        return slot.count - 1;
    }
}

void Dictionary::grow() {
    if (entries_.size() >= INT32_MAX) {
        throw Failure(Cause::data, "there are more than {} keys", INT32_MAX);
    }
    std::vector<Slot> larger(std::max<std::size_t>(2 * slots_.size(), 64));
    for (const Slot& slot : slots_) {
        std::size_t place = slot.hash;
        while (slot.count != 0 && larger[place & (larger.size() - 1)].count != 0) {
            ++place;
        }
        if (slot.count != 0) {
            larger[place & (larger.size() - 1)] = slot;
        }
    }
    slots_ = std::move(larger);
}

void Keys::encode(Column& column, const Array& array, std::span<std::uint32_t> codes) {
    column.text = array.strings != nullptr;
    column.type = column.text ? Type::u32 : ops::widened(array.type);
    const std::uint8_t* const valid = array.validity();
    if (column.text) {
        constexpr std::uint32_t unknown = UINT32_MAX;
        std::vector<std::uint32_t> known(array.strings->size(), unknown);
        std::string entry = "=";
        for (std::size_t i = 0; i < codes.size(); ++i) {
            if (valid != nullptr && valid[i] == 0) {
                codes[i] = column.values.code_of({});
                continue;
            }
            const std::uint32_t local = array.as<std::uint32_t>()[i];
            if (known[local] == unknown) {
                entry.resize(1);
                known[local] = column.values.code_of(entry.append((*array.strings)[local]));
            }
            codes[i] = known[local];
        }
        return;
    }
    ops::visit(array.type, [&]<class T>(T /*type*/) {
        std::array<char, 1 + sizeof(std::uint64_t)> entry{'='};
        for (std::size_t i = 0; i < codes.size(); ++i) {
            const T value = array.as<T>()[i] + T{0}; // -0 is 0
            const std::uint64_t word = ops::widen<ops::Domain::integer>(value);
            std::memcpy(&entry[1], &word, sizeof word);
            const bool missing = (valid != nullptr && valid[i] == 0) || value != value;
            codes[i] = column.values.code_of(missing ? std::string_view() : bytes_in(entry));
        }
    });
}

void Keys::identify(const Array* columns, std::span<std::uint32_t> series) {
    if (columns_.empty() || series.empty()) {
        std::fill(series.begin(), series.end(), 0);
        return;
    }
    encode(columns_[0], columns[0], series);
    std::vector<std::uint32_t> codes(columns_.size() > 1 ? series.size() : 0);
    for (std::size_t c = 1; c < columns_.size(); ++c) {
        encode(columns_[c], columns[c], codes);
        for (std::size_t i = 0; i < series.size(); ++i) {
            series[i] = columns_[c].pairs.code_of(bytes_in(Pair{series[i], codes[i]}));
        }
    }
}

std::int64_t Keys::count() const {
    if (columns_.empty()) {
        return 1;
    }
    return (columns_.size() > 1 ? columns_.back().pairs : columns_[0].values).entries().size();
}

std::size_t Keys::bytes() const {
    std::size_t bytes = 0;
    for (const Column& column : columns_) {
        bytes += column.values.bytes() + column.pairs.bytes();
    }
    return bytes;
}

std::string_view Keys::entry(std::size_t column, std::uint32_t series) const {
    for (std::size_t c = columns_.size() - 1; c > 0 && c >= column; --c) {
        series = value_in<Pair>(columns_[c].pairs.entries()[series])[c == column ? 1 : 0];
    }
    return columns_[column].values.entries()[series];
}

std::vector<Array> Keys::values_of(Places series) const {
    std::vector<Array> arrays;
    for (std::size_t c = 0; c < columns_.size(); ++c) {
        const Column& column = columns_[c];
        Array& array = arrays.emplace_back(Array::allocate(column.type, std::ssize(series), true));
        const auto strings = column.text ? std::make_shared<Strings>() : nullptr;
        array.strings = strings;
        for (std::size_t i = 0; i < series.size(); ++i) {
            const std::string_view found = entry(c, static_cast<std::uint32_t>(series[i]));
            array.validity()[i] = found.empty() ? 0 : 1;
            if (column.text) {
                array.as<std::uint32_t>()[i] = strings->add(found.substr(found.empty() ? 0 : 1));
            } else {
                const std::uint64_t none = ops::is_float(column.type) ? ops::nan_bits : 0;
                array.as<std::uint64_t>()[i] =
                    found.empty() ? none : value_in<std::uint64_t>(found.substr(1));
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
