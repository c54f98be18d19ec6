#include "src/api/arrow/export.hpp"

namespace windrow::api {
namespace {

// What an ArrowSchema or an ArrowArray points to. A consumer may have moved children away.
template <class Struct> struct Held {
    std::vector<Struct> children;
    std::vector<Struct*> child_pointers = {};
    std::array<std::string, 2> texts = {};
    std::array<runtime::Bytes, 3> buffers = {};
    std::array<const void*, 3> buffer_pointers = {};

    // Makes `to` the owner of one with so many children.
    static Held& attach(Struct& to, std::size_t count) {
        std::unique_ptr<Held> made(new Held{std::vector<Struct>(count)});
        for (Struct& child : made->children) {
            made->child_pointers.push_back(&child);
        }
        to.n_children = static_cast<std::int64_t>(count);
        to.children = made->child_pointers.data();
        to.private_data = made.release();
        to.release = [](Struct* own) {
            const std::unique_ptr<Held> held(static_cast<Held*>(own->private_data));
            for (Struct& child : held->children) {
                child.release != nullptr ? child.release(&child) : void();
            }
            own->release = nullptr;
        };
        return *static_cast<Held*>(to.private_data);
    }
};

void describe(ArrowSchema& to, std::string format, std::string name, std::size_t children) {
    auto& texts =
        Held<ArrowSchema>::attach(to, children).texts = {std::move(format), std::move(name)};
    to.format = texts[0].c_str();
    to.name = texts[1].c_str();
    to.flags = children == 0 ? ARROW_FLAG_NULLABLE : 0;
}

std::string format_of(const windrow_plan& plan, windrow_type type) {
    constexpr std::string_view letters = "iIlLfgU"; // from WINDROW_I32 to WINDROW_TEXT
    return type == WINDROW_TIME ? time_format(plan.bound->query.clock())
                                : std::string{letters.at(type - WINDROW_I32)};
}

bool has_value(const Array& array, std::int64_t row) {
    return !array.valid || array.validity()[row] != 0;
}

// Null if every row has a value.
runtime::Bytes bitmap_of(std::span<const Batch> pieces, std::size_t column, ArrowArray& to) {
    for (const auto& [rows, columns] : pieces) {
        const std::uint8_t* const flags = columns[column].validity();
        to.null_count += flags != nullptr ? std::count(flags, flags + rows, 0) : 0;
    }
    if (to.null_count == 0) {
        return nullptr;
    }
    const std::int64_t words = to.length / 64 + 1;
    runtime::Bytes bitmap = runtime::allocate_for_caller(words * sizeof(std::uint64_t));
    auto* const bits = reinterpret_cast<std::uint64_t*>(bitmap.get());
    std::uint64_t word = 0;
    std::uint64_t place = 0;
    for (const auto& [rows, columns] : pieces) {
        const Array& array = columns[column];
        for (std::int64_t row = 0; row < rows; ++row) {
            word |= std::uint64_t{has_value(array, row)} << place % 64;
            if (++place % 64 == 0) {
                bits[place / 64 - 1] = std::exchange(word, 0);
            }
        }
    }
    bits[words - 1] = word;
    return bitmap;
}

runtime::Bytes values_of(std::span<const Batch> pieces, std::size_t column, Type type,
                         std::int64_t length) {
    const Array all{type, runtime::allocate_for_caller(length * ops::size_of(type)), nullptr};
    std::int64_t place = 0;
    for (const auto& [rows, columns] : pieces) {
        copy_rows({columns[column].type, columns[column].values, nullptr}, 0, rows, all, place);
        place += rows;
    }
    return all.values;
}

// Its offsets, and its bytes.
std::pair<runtime::Bytes, runtime::Bytes> text_of(std::span<const Batch> pieces, std::size_t column,
                                                  std::int64_t length) {
    const auto for_each_text = [&](const auto& visit) {
        for (const auto& [rows, columns] : pieces) {
            const Array& array = columns[column];
            for (std::int64_t row = 0; row < rows; ++row) {
                visit(has_value(array, row) ? (*array.strings)[array.as<std::uint32_t>()[row]]
                                            : "");
            }
        }
    };
    runtime::Bytes offsets = runtime::allocate_for_caller((length + 1) * sizeof(std::int64_t));
    auto* offset = reinterpret_cast<std::int64_t*>(offsets.get());
    *offset = 0;
    for_each_text([&](std::string_view text) {
        offset[1] = *offset + std::ssize(text);
        ++offset;
    });
    runtime::Bytes bytes = runtime::allocate_for_caller(*offset);
    auto* next = reinterpret_cast<char*>(bytes.get());
    for_each_text([&](std::string_view text) { next = std::ranges::copy(text, next).out; });
    return {std::move(offsets), std::move(bytes)};
}

} // namespace

ArrowSchema result_schema(const windrow_plan& plan) {
    ArrowSchema schema{};
    describe(schema, "+s", "", plan.results.size());
    try {
        for (std::size_t i = 0; i < plan.results.size(); ++i) {
            describe(*schema.children[i], format_of(plan, plan.results[i].type),
                     plan.results[i].name, 0);
        }
    } catch (...) {
        schema.release(&schema);
        throw;
    }
    return schema;
}

Batch allocate_results(const windrow_plan& plan, std::int64_t rows) {
    Batch batch{rows, {}};
    for (const windrow_field& field : plan.results) {
        const Type type = type_of(field);
        batch.columns.push_back({type, runtime::allocate_for_caller(rows * ops::size_of(type)),
                                 runtime::allocate(rows)});
    }
    return batch;
}

ExportedResults::ExportedResults(const windrow_plan& plan, std::vector<Batch> pieces, bool keeps)
    : plan_(plan), pieces_(std::move(pieces)), keeps_(keeps) {
    array_.buffers = Held<ArrowArray>::attach(array_, plan.results.size()).buffer_pointers.data();
    array_.n_buffers = 1;
    std::ranges::for_each(pieces_, [&](const Batch& piece) { array_.length += piece.rows; });
}

ExportedResults::~ExportedResults() {
    if (array_.release != nullptr) {
        array_.release(&array_);
    }
}

void ExportedResults::fill(std::size_t column) const {
    ArrowArray& to = *array_.children[column];
    Held<ArrowArray>& held = Held<ArrowArray>::attach(to, 0);
    const windrow_field& field = plan_.results[column];
    to.length = rows();
    to.n_buffers = field.type == WINDROW_TEXT ? 3 : 2;
    to.buffers = held.buffer_pointers.data();
    held.buffers[0] = bitmap_of(pieces_, column, to);
    if (field.type == WINDROW_TEXT) {
        std::tie(held.buffers[1], held.buffers[2]) = text_of(pieces_, column, rows());
    } else {
        held.buffers[1] = keeps_ ? pieces_.front().columns[column].values
                                 : values_of(pieces_, column, type_of(field), rows());
    }
    std::ranges::transform(held.buffers, held.buffer_pointers.begin(), &runtime::Bytes::get);
}

} // namespace windrow::api
