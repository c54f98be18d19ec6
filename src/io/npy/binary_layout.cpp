#include "src/io/npy/binary_layout.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <limits>

#include "src/io/strings.hpp"

namespace windrow::io {
namespace {

static_assert(std::endian::native == std::endian::little, "raw files are little-endian");

struct Half {
    std::uint16_t bits;

    explicit operator float() const {
        // The same fields in a float, whose exponent has a bias that is greater by 112.
        const std::uint32_t moved = (bits & 0x8000U) << 16 | (bits & 0x7fffU) << 13;
        const bool finite = (bits & 0x7c00) != 0x7c00;
        return std::bit_cast<float>(finite ? moved : moved | 0x7f800000) * 0x1p112F;
    }
};

struct Flag {
    std::uint8_t byte;

    explicit operator std::int32_t() const { return byte != 0 ? 1 : 0; }
};

template <class Stored, class Value>
void decode_as(bool swap, const char* from, std::int64_t stride, std::int64_t rows,
               const Array& to) {
    auto* const values = to.as<Value>();
    for (std::int64_t i = 0; i < rows; ++i, from += stride) {
        std::array<char, sizeof(Stored)> bytes{};
        std::copy_n(from, bytes.size(), bytes.begin());
        if (swap) {
            std::reverse(bytes.begin(), bytes.end());
        }
        // NOLINTNEXTLINE(bugprone-signed-char-misuse): these are numbers, not characters
        values[i] = static_cast<Value>(std::bit_cast<Stored>(bytes));
    }
}

struct Encoding {
    char kind;
    std::int64_t size;
    Type type;
    void (*decode)(bool, const char*, std::int64_t, std::int64_t, const Array&);
};

constexpr std::array<Encoding, 14> encodings{{
    {'i', 4, Type::i32, decode_as<std::int32_t, std::int32_t>},
    {'u', 4, Type::u32, decode_as<std::uint32_t, std::uint32_t>},
    {'i', 8, Type::i64, decode_as<std::int64_t, std::int64_t>},
    {'u', 8, Type::u64, decode_as<std::uint64_t, std::uint64_t>},
    {'f', 4, Type::f32, decode_as<float, float>},
    {'f', 8, Type::f64, decode_as<double, double>},
    {'b', 1, Type::i32, decode_as<Flag, std::int32_t>},
    {'i', 1, Type::i32, decode_as<std::int8_t, std::int32_t>},
    {'u', 1, Type::u32, decode_as<std::uint8_t, std::uint32_t>},
    {'i', 2, Type::i32, decode_as<std::int16_t, std::int32_t>},
    {'u', 2, Type::u32, decode_as<std::uint16_t, std::uint32_t>},
    {'f', 2, Type::f32, decode_as<Half, float>},
    {'m', 8, Type::i64, decode_as<std::int64_t, std::int64_t>},
    {'M', 8, Type::i64, decode_as<std::int64_t, std::int64_t>},
}};

const Encoding* encoding_of(const Element& element) {
    const auto* const found = std::ranges::find_if(
        encodings, [&](const auto& e) { return e.kind == element.kind && e.size == element.size; });
    return found != encodings.end() ? found : nullptr;
}

bool is_text(const Element& element) { return element.kind == 'S' || element.kind == 'U'; }
bool has_nat(const Element& element) { return element.kind == 'm' || element.kind == 'M'; }

struct Unit {
    std::string_view name;
    TimeScale scale;
    std::int64_t ticks_per_second = 1'000'000;
};

constexpr std::array<Unit, 13> units{{
    {"Y", {12, 1, true}},
    {"M", {1, 1, true}},
    {"W", {7 * seconds_per_day * 1'000'000}},
    {"D", {seconds_per_day * 1'000'000}},
    {"h", {3'600'000'000}},
    {"m", {60'000'000}},
    {"s", {1'000'000}},
    {"ms", {1000}},
    {"us", {1}},
    {"ns", {1}, nanoseconds_per_second},
    {"ps", {1, 1000}, nanoseconds_per_second},
    {"fs", {1, 1'000'000}, nanoseconds_per_second},
    {"as", {1, 1'000'000'000}, nanoseconds_per_second},
}};

// A name, perhaps after a multiple.
std::optional<Unit> unit_named(std::string_view text) {
    std::int64_t multiple = 1;
    const auto [name, error] = std::from_chars(text.begin(), text.end(), multiple);
    for (Unit unit : units) {
        if (unit.name == std::string_view(name, text.end()) && multiple > 0 &&
            error != std::errc::result_out_of_range &&
            !__builtin_mul_overflow(unit.scale.factor, multiple, &unit.scale.factor)) {
            return unit;
        }
    }
    return std::nullopt;
}

Array decode_text(const Element& element, const char* first, std::int64_t stride,
                  std::int64_t rows) {
    Array array = Array::allocate(Type::u32, rows, true);
    const auto strings = std::make_shared<Strings>();
    const bool wide = element.kind == 'U';
    const std::size_t width = wide ? sizeof(char32_t) : 1;
    for (std::int64_t i = 0; i < rows; ++i, first += stride) {
        std::string text(first, element.size);
        for (auto point = text.begin(); element.big_endian && point != text.end(); point += width) {
            std::reverse(point, point + width);
        }
        text.resize(ops::divide_up(text.find_last_not_of('\0') + 1, width) * width);
        // What is not Unicode stays something that is not UTF-8.
        array.as<std::uint32_t>()[i] =
            strings->add(wide ? from_utf32(text).value_or("\xff") : text);
        array.validity()[i] = text.empty() ? 0 : 1;
    }
    array.strings = strings;
    return array;
}

} // namespace

Element Element::of(Type type) {
    const Encoding& first = *std::ranges::find(encodings, type, &Encoding::type);
    return {first.kind, first.size};
}

std::optional<Type> Element::native() const {
    const Encoding* const encoding = encoding_of(*this);
    return encoding && *this == of(encoding->type) ? std::optional(encoding->type) : std::nullopt;
}

std::string Element::description() const {
    return fmt::format("{}{}{}{}", big_endian ? '>' : '<', kind, kind == 'U' ? size / 4 : size,
                       unit.empty() ? "" : "[" + unit + "]");
}

StoredField stored_field(const BinaryField& field) {
    const Element& element = field.element;
    StoredField stored{{field.name}};
    Evidence& evidence = stored.evidence;
    evidence.not_numeric = "its dtype, " + shown(element.description()) + ", is not a number";
    evidence.nullable = has_nat(element) || is_text(element);
    stored.bytes = element.kind == 'S';
    const Encoding* const encoding = encoding_of(element);
    const std::optional<Unit> unit = unit_named(element.unit);
    if (is_text(element)) {
        evidence.stored = {Kind::text, Type::u32};
    } else if (encoding && element.kind != 'M') {
        evidence.stored = {Kind::number, encoding->type};
        evidence.not_numeric.clear();
    } else if (encoding && unit) {
        const bool dates = unit->scale.months ||
                           unit->scale.factor % (seconds_per_day * unit->ticks_per_second) == 0;
        evidence.stored = {
            Kind::time, Type::i64, {unit->ticks_per_second, Origin::wall, {}, dates}};
        stored.scale = unit->scale;
    }
    if (element.kind == 'm' && unit &&
        (unit->scale.months || unit->scale.divisor > 1 ||
         __builtin_mul_overflow(unit->scale.factor, nanoseconds_per_second / unit->ticks_per_second,
                                &evidence.duration_unit))) {
        evidence.duration_unit =
            -1 - static_cast<std::int64_t>(std::hash<std::string>()(element.unit) >> 2);
    }
    return stored;
}

Array decode(const Element& element, const void* from, std::int64_t stride, std::int64_t rows) {
    const auto* const first = static_cast<const char*>(from);
    if (is_text(element)) {
        return decode_text(element, first, stride, rows);
    }
    const Encoding& encoding = *encoding_of(element);
    Array array = Array::allocate(encoding.type, rows);
    encoding.decode(element.big_endian, first, stride, rows, array);
    for (std::int64_t i = 0, times = has_nat(element) ? rows : 0; i < times; ++i) {
        if (array.as<std::int64_t>()[i] == std::numeric_limits<std::int64_t>::min()) {
            array.add_validity(rows, rows);
            array.validity()[i] = 0;
        }
    }
    return array;
}

} // namespace windrow::io
