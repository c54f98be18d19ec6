// The header of NumPy's .npy format, versions 1 to 3.
#include <charconv>
#include <utility>

#include <nlohmann/json.hpp>

#include "src/io/npy/binary_layout.hpp"
#include "src/io/strings.hpp"

namespace windrow::io {
namespace {

using Json = nlohmann::json;

// `otherwise` says what is wrong with a file, in the words that follow its name.
template <class... Values>
void demand(bool holds, fmt::format_string<Values...> otherwise, Values&&... values) {
    if (!holds) {
        throw std::invalid_argument(fmt::format(otherwise, std::forward<Values>(values)...));
    }
}

// Consumes a Python string, from after its opening `quote`, and spells it as JSON does.
std::string json_string(std::string_view& python, std::string_view quote) {
    std::string json = "\"";
    while (!python.empty() && !consume(python, quote)) {
        if (consume(python, "\\x")) {
            json += "\\u00";
        } else if (consume(python, "\\'")) {
            json += '\'';
        } else if (consume(python, "\\U")) {
            std::uint32_t point = UINT32_MAX;
            const std::string_view digits = python.substr(0, 8);
            python = {std::from_chars(digits.begin(), digits.end(), point, 16).ptr, python.end()};
            json += from_utf32({reinterpret_cast<char*>(&point), sizeof point}).value_or("\xff");
        } else {
            const std::string_view same = python.substr(0, python[0] == '\\' ? 2 : 1);
            json += same == "\"" ? "\\\"" : same;
            python.remove_prefix(same.size());
        }
    }
    return json + '"';
}

// The header is a Python literal. Python 2 wrote u'name' and 5L.
std::string as_json(std::string_view python) {
    std::string json;
    for (int depth = 0; !python.empty();) {
        const std::string_view sign = python.substr(0, 1);
        python.remove_prefix(1);
        if (contains("'\"", sign)) {
            json += json_string(python, sign);
        } else if (contains("([{", sign)) {
            json += sign == "(" ? "[" : sign;
            demand(++depth <= 32, "has a damaged NPY header: it is nested too deeply");
        } else if (contains(")]}", sign)) {
            json.resize(json.find_last_not_of(", \t\n") + 1);
            json += sign == ")" ? "]" : sign;
            --depth;
        } else if (sign != "L" && !(sign == "u" && contains_any(python.substr(0, 1), "'\""))) {
            json += lower(sign[0]); // as in True
        }
    }
    return json;
}

std::int64_t extent(const Json& size, std::uint64_t most) {
    demand(size.is_number_unsigned(), "has a damaged NPY header: a shape holds more than sizes");
    return std::min(size.get<std::uint64_t>(), most);
}

// From a dtype such as "<f8" or "<M8[ns]".
Element element_of(std::string_view dtype) {
    const auto text = dtype.substr(std::min(dtype.find_first_not_of("<>|="), dtype.size()));
    demand(!text.starts_with('O'),
           "holds Python objects; save it with a dtype of numbers, times or fixed-width strings");
    std::int64_t size = -1;
    const char* const digits = text.begin() + (text.empty() ? 0 : 1);
    const std::string_view unit(std::from_chars(digits, text.end(), size).ptr, text.end());
    demand(size >= 0 && dtype.size() <= 64 && (unit.empty() || unit.starts_with('[')),
           "has a damaged NPY header: '{}' is not a dtype", shown(dtype));
    size = std::min<std::int64_t>(size, max_record_bytes + 1) * (text[0] == 'U' ? 4 : 1);
    return {text[0], size, dtype.starts_with('>'),
            std::string(unit.empty() ? unit : unit.substr(1, unit.size() - 2))};
}

void add_field(BinaryLayout& layout, const std::string& name, const Json& dtype) {
    layout.add(name, element_of(dtype.get_ref<const std::string&>()));
    if (layout.fields.back().element.kind == 'V' && (name.empty() || name.ends_with('.'))) {
        layout.fields.pop_back(); // padding
    }
    demand(layout.fields.size() <= max_columns &&
               std::cmp_less_equal(layout.stride, max_record_bytes),
           "has more than {} columns or {} MiB in a row; rows are the first axis", max_columns,
           max_record_bytes >> 20);
}

// A field is a label, a dtype and perhaps a shape. Nested fields are named "outer.inner", and the
// elements of a subarray "name[i]". Subarrays of subarrays could make a short header describe
// endless names, so `name_bytes` counts them.
void add_fields(BinaryLayout& layout, const Json& list, const std::string& prefix,
                std::size_t& name_bytes) {
    for (const Json& field : list) {
        const Json& label = field.at(0); // a name, or (title, name)
        const auto name = prefix + (label.is_array() ? label.at(1) : label).get<std::string>();
        std::int64_t copies = 1;
        for (std::size_t i = 0; field.size() > 2 && i < field[2].size(); ++i) {
            copies *= extent(field[2].at(i), max_columns + 1);
            copies = std::min<std::int64_t>(copies, max_columns + 1);
        }
        for (std::int64_t i = 0; i < copies; ++i) {
            const std::string full = field.size() > 2 ? fmt::format("{}[{}]", name, i) : name;
            name_bytes += full.size() + 1;
            demand(name_bytes <= max_record_bytes,
                   "has a damaged NPY header: it describes too many fields");
            field.at(1).is_array() ? add_fields(layout, field[1], full + ".", name_bytes)
                                   : add_field(layout, full, field[1]);
        }
    }
}

BinaryLayout layout_of(const Json& header) {
    const auto& shape = header.at("shape").get_ref<const Json::array_t&>();
    demand(shape.size() <= 2, "has {} dimensions; windrow reads one (a column) or two (a table)",
           shape.size());
    const std::int64_t rows = shape.empty() ? 1 : extent(shape[0], ops::endless);
    const std::int64_t columns = shape.size() == 2 ? extent(shape[1], ops::endless) : 1;
    BinaryLayout layout{{}, 0, rows};
    if (const Json& type = header.at("descr"); type.is_array()) {
        demand(columns == 1, "is a structured array of two dimensions");
        std::size_t name_bytes = 0;
        add_fields(layout, type, "", name_bytes);
    } else {
        for (std::int64_t i = 0; i < columns; ++i) {
            add_field(layout, default_name(i, columns), type);
        }
        layout.by_column = columns > 1 && header.at("fortran_order").get<bool>();
    }
    demand(!layout.fields.empty() && layout.stride > 0, "has no columns");
    demand(rows < ops::endless / layout.stride,
           "has a damaged NPY header: its shape is larger than any file");
    return layout;
}

std::string read_exactly(Source& source, std::size_t count) {
    std::string bytes(count, '\0');
    demand(source.read(bytes.data(), count) == count,
           "is truncated: it ends inside its NPY header");
    return bytes;
}

std::string python_string(std::string_view text) {
    std::string quoted = "'";
    for (const char c : text) {
        const auto byte = static_cast<unsigned char>(c);
        quoted += byte < 0x20 ? fmt::format("\\x{:02x}", byte)
                              : std::string(c == '\'' || c == '\\' ? "\\" : "") + c;
    }
    return quoted + "'";
}

} // namespace

BinaryLayout read_npy_header(Source& source) try {
    demand(npy_magic.starts_with(source.peek(npy_magic.size()).substr(0, npy_magic.size())),
           "is not an NPY file; --from names its real format");
    const int version = static_cast<unsigned char>(read_exactly(source, 8)[npy_magic.size()]);
    demand(version >= 1 && version <= 3, "has the unknown NPY version {}", version);
    std::uint32_t length = 0;
    read_exactly(source, version == 1 ? 2 : 4)
        .copy(reinterpret_cast<char*>(&length), sizeof length);
    demand(length <= max_record_bytes, "claims an NPY header of {} bytes; the limit is {} MiB",
           length, max_record_bytes >> 20);
    Converter to_utf8(version == 3 ? "UTF-8" : "ISO-8859-1", "UTF-8");
    return layout_of(Json::parse(as_json(to_utf8(read_exactly(source, length)).value_or(""))));
} catch (const std::invalid_argument& bad) {
    throw Failure(Cause::data, "{} {}", source.name(), bad.what());
} catch (const Json::exception&) {
    throw Failure(Cause::data,
                  "{} has a damaged NPY header: it is no dictionary of 'descr', "
                  "'fortran_order' and 'shape'",
                  source.name());
}

std::string npy_header(const std::vector<BinaryField>& fields, std::int64_t rows) {
    std::vector<std::string> described;
    described.reserve(fields.size());
    for (const BinaryField& field : fields) {
        described.push_back(
            fmt::format("({}, '{}')", python_string(field.name), field.element.description()));
    }
    const std::string type = fields.size() == 1 ? "'" + fields[0].element.description() + "'"
                                                : fmt::format("[{}]", fmt::join(described, ", "));
    std::string text = fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': {:<23}", type,
                                   fmt::format("({},), }}", rows));
    const bool ascii = std::ranges::all_of(text, [](char c) { return (c & 0x80) == 0; });
    const char version = !ascii ? '\3' : text.size() > 65'000 ? '\2' : '\1';
    const std::size_t length_bytes = version == 1 ? 2 : 4;
    const std::size_t preamble = npy_magic.size() + 2 + length_bytes;
    text.resize((preamble + text.size()) / 64 * 64 + 63 - preamble, ' ');
    text += '\n';
    const auto length = static_cast<std::uint32_t>(text.size());
    return std::string(npy_magic) + version + '\0' +
           std::string(reinterpret_cast<const char*>(&length), length_bytes) + text;
}

} // namespace windrow::io
