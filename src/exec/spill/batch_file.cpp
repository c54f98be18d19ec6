// A batch is a BatchHead, and then for each column a ColumnHead, the validity bytes and the values.
// Text has the length of each row in place of its value, and then their characters.
#include "src/exec/spill/batch_file.hpp"

#include <cstring>
#include <span>
#include <utility>

namespace windrow::engine {
namespace {

struct BatchHead {
    std::int64_t bytes; // that follow
    std::int64_t rows;
    std::int64_t columns;
};

struct ColumnHead {
    Type type;
    bool valid;
    bool strings;
    bool opaque;
};

// Each part starts at a multiple of 8 bytes, so that arrays can be used where they are read to.
constexpr std::size_t padded(std::size_t size) { return (size + 7) / 8 * 8; }

void put_part(std::string& to, const void* part, std::size_t size) {
    to.append(static_cast<const char*>(part), size).resize(padded(to.size()));
}

void put_text(std::string& to, const Array& text, std::int64_t rows) {
    const std::size_t lengths = to.size();
    to.resize(lengths + padded(rows * sizeof(std::uint32_t)));
    for (std::int64_t row = 0; row < rows; ++row) {
        if (!text.valid || text.validity()[row] != 0) {
            const std::string_view own = (*text.strings)[text.as<std::uint32_t>()[row]];
            const auto length = static_cast<std::uint32_t>(own.size());
            std::memcpy(&to[lengths + row * sizeof length], &length, sizeof length);
            to += own;
        }
    }
    to.resize(padded(to.size()));
}

runtime::Bytes take_part(runtime::Bytes& from, std::size_t size) {
    return std::exchange(from, {from, from.get() + padded(size)});
}

// Turns the lengths in `text` into positions.
void take_text(runtime::Bytes& from, Array& text, std::int64_t rows) {
    const auto strings = std::make_shared<Strings>();
    const char* const characters = reinterpret_cast<const char*>(from.get());
    std::size_t size = 0;
    for (std::uint32_t& value : std::span(text.as<std::uint32_t>(), rows)) {
        value = strings->add({characters + std::exchange(size, size + value), value});
    }
    take_part(from, size);
    text.strings = strings;
}

} // namespace

void BatchFile::append(const Batch& batch) {
    std::string bytes(sizeof(BatchHead), '\0');
    for (const Array& array : batch.columns) {
        const ColumnHead head{array.type, array.valid != nullptr, array.strings != nullptr,
                              is_opaque(array)};
        put_part(bytes, &head, sizeof head);
        if (head.valid) {
            put_part(bytes, array.valid.get(), batch.rows);
        }
        head.strings && !head.opaque
            ? put_text(bytes, array, batch.rows)
            : put_part(bytes, array.values.get(), batch.rows * ops::size_of(array.type));
    }
    const BatchHead head{std::ssize(bytes) - std::int64_t{sizeof head}, batch.rows,
                         std::ssize(batch.columns)};
    std::memcpy(bytes.data(), &head, sizeof head);
    file_.write(bytes);
    size_ += std::ssize(bytes);
}

Batch BatchFile::read(std::int64_t& offset) const {
    BatchHead head{};
    file_.read_at(offset, &head, sizeof head);
    offset += sizeof head;
    runtime::Bytes rest = runtime::allocate(head.bytes);
    file_.read_at(std::exchange(offset, offset + head.bytes), rest.get(), head.bytes);
    Batch batch{head.rows, std::vector<Array>(head.columns)};
    for (Array& array : batch.columns) {
        ColumnHead column{};
        std::memcpy(&column, take_part(rest, sizeof column).get(), sizeof column);
        array.type = column.type;
        array.valid = column.valid ? take_part(rest, head.rows) : nullptr;
        array.values = take_part(rest, head.rows * ops::size_of(array.type));
        if (column.strings) {
            take_text(rest, array, column.opaque ? 0 : head.rows);
        }
    }
    return batch;
}

} // namespace windrow::engine
