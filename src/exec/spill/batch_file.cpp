// A batch is a BatchHead, and then for each column a ColumnHead, the validity bytes and the values.
// Text goes on with the length of each string that its rows have, and then their characters.
#include "src/exec/spill/batch_file.hpp"

#include <fcntl.h>

#include <cstring>
#include <deque>
#include <span>
#include <utility>

namespace windrow::engine {
namespace {

struct BatchHead {
    std::int64_t bytes; // with this
    std::int64_t rows;
    std::int64_t columns;
};

struct ColumnHead {
    Type type;
    bool valid;
    bool text;
    std::uint32_t strings;
};

// Each part starts at a multiple of 8 bytes, so that arrays can be used where they are read to.
constexpr std::size_t padded(std::size_t size) { return (size + 7) / 8 * 8; }

// The strings of some rows. The first is empty, and stands for a missing one.
struct UsedText {
    Buffer<std::uint32_t> positions;
    std::vector<std::uint32_t> lengths{0};
    std::string characters;

    UsedText(const Array& text, std::int64_t rows) : positions(rows) {
        std::vector<std::uint32_t> known(text.strings->size() <= 16 * rows ? text.strings->size()
                                                                           : 0);
        for (std::int64_t row = 0; row < rows; ++row) {
            const std::uint32_t old = text.as<std::uint32_t>()[row];
            std::uint32_t& own = positions[row] = 0;
            if (text.valid && text.validity()[row] == 0) {
                continue;
            }
            std::uint32_t& found = known.empty() ? own : known[old];
            if (found == 0) {
                found = lengths.size();
                lengths.push_back((*text.strings)[old].size());
                characters += (*text.strings)[old];
            }
            own = found;
        }
    }
};

runtime::Bytes take_part(runtime::Bytes& from, std::size_t size) {
    return std::exchange(from, {from, from.get() + padded(size)});
}

std::shared_ptr<Strings> take_strings(runtime::Bytes& from, std::size_t count) {
    auto strings = std::make_shared<Strings>();
    const runtime::Bytes lengths = take_part(from, count * sizeof(std::uint32_t));
    const char* const characters = reinterpret_cast<const char*>(from.get());
    std::size_t size = 0;
    for (const auto length : std::span(reinterpret_cast<std::uint32_t*>(lengths.get()), count)) {
        strings->add({characters + std::exchange(size, size + length), length});
    }
    take_part(from, size);
    return strings;
}

struct Part {
    const void* start;
    std::size_t size;
    std::size_t row_size = 0; // if rows are to be picked from it
};

template <std::int64_t size> void pick(const Part& part, Places rows, std::byte* to) {
    for (const std::int64_t row : rows) {
        to = std::copy_n(static_cast<const std::byte*>(part.start) + row * size, size, to);
    }
}

} // namespace

PackedBatch pack(const Batch& batch, Places picked) {
    const std::int64_t rows = picked.empty() ? batch.rows : std::ssize(picked);
    BatchHead head{0, rows, std::ssize(batch.columns)};
    std::deque<ColumnHead> heads;
    std::deque<UsedText> texts;
    std::vector<Part> parts{{&head, sizeof head}};
    for (const Array& array : batch.columns) {
        const UsedText* const text =
            array.strings && !is_opaque(array)
                ? &texts.emplace_back(picked.empty() ? array : gathered(array, picked), rows)
                : nullptr;
        heads.push_back({array.type, array.valid != nullptr, array.strings != nullptr,
                         static_cast<std::uint32_t>(text != nullptr ? text->lengths.size() : 0)});
        const std::size_t size = ops::size_of(array.type);
        parts.insert(parts.end(), {{&heads.back(), sizeof(ColumnHead)},
                                   {array.valid.get(), std::size_t(array.valid ? rows : 0),
                                    array.valid ? 1U : 0U},
                                   text != nullptr ? Part{text->positions.begin(), rows * size}
                                                   : Part{array.values.get(), rows * size, size}});
        if (text != nullptr) {
            parts.push_back({text->lengths.data(), std::span(text->lengths).size_bytes()});
            parts.push_back({text->characters.data(), text->characters.size()});
        }
    }
    for (const Part& part : parts) {
        head.bytes += static_cast<std::int64_t>(padded(part.size));
    }
    PackedBatch packed{runtime::allocate(head.bytes), head.bytes};
    std::byte* to = packed.bytes.get();
    for (const Part& part : parts) {
        switch (picked.empty() ? 0 : part.row_size) {
        case 1:
            pick<1>(part, picked, to);
            break;
        case 4:
            pick<4>(part, picked, to);
            break;
        case 8:
            pick<8>(part, picked, to);
            break;
        default:
            std::copy_n(static_cast<const std::byte*>(part.start), part.size, to);
        }
        to = std::fill_n(to + part.size, padded(part.size) - part.size, std::byte{});
    }
    return packed;
}

Batch unpack(const PackedBatch& packed) {
    runtime::Bytes rest = packed.bytes;
    BatchHead head{};
    std::memcpy(&head, take_part(rest, sizeof head).get(), sizeof head);
    Batch batch{head.rows, std::vector<Array>(head.columns)};
    for (Array& array : batch.columns) {
        ColumnHead column{};
        std::memcpy(&column, take_part(rest, sizeof column).get(), sizeof column);
        array.type = column.type;
        array.valid = column.valid ? take_part(rest, head.rows) : nullptr;
        array.values = take_part(rest, head.rows * ops::size_of(array.type));
        array.strings = column.text ? take_strings(rest, column.strings) : nullptr;
    }
    return batch;
}

void BatchFile::append(const PackedBatch& packed) {
    file_.write({reinterpret_cast<const char*>(packed.bytes.get()), std::size_t(packed.size)});
    size_ += packed.size;
}

Batch BatchFile::read(std::int64_t& offset) const {
    const PackedBatch packed = read_packed(offset);
    offset += packed.size;
    return unpack(packed);
}

PackedBatch BatchFile::read_packed(std::int64_t offset) const {
    BatchHead head{};
    file_.read_at(offset, &head, sizeof head);
    PackedBatch packed{runtime::allocate(head.bytes), head.bytes};
    file_.read_at(offset, packed.bytes.get(), packed.size);
    return packed;
}

void BatchFile::forget(Span bytes) const {
    fallocate(file_.descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, bytes.lo,
              bytes.size());
}

} // namespace windrow::engine
