// The header of NumPy's .npy format, versions 1 to 3.
#include <charconv>

#include <nlohmann/json.hpp>

#include "src/io/npy/binary_layout.hpp"
#include "src/io/strings.hpp"

namespace windrow::io {
namespace {

using Json = nlohmann::json;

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

class HeaderParser {
public:
    explicit HeaderParser(const std::string& file) : file_(file) {}

    BinaryLayout layout(std::string_view text) try {
        const Json header = Json::parse(as_json(text));
        const auto& shape = header.at("shape").get_ref<const Json::array_t&>();
        if (shape.size() > 2) {
            throw Failure(Cause::data,
                          "{} has {} dimensions; windrow reads one (a column) or two (a table)",
                          file_, shape.size());
        }
        const std::int64_t rows = shape.empty() ? 1 : count(shape[0], ops::endless);
        const std::int64_t columns = shape.size() == 2 ? count(shape[1], ops::endless) : 1;
        if (const Json& type = header.at("descr"); !type.is_array()) {
            for (std::int64_t i = 0; i < columns; ++i) {
                add_field(default_name(i, columns), type);
            }
            layout_.by_column = columns > 1 && header.at("fortran_order").get<bool>();
        } else if (columns == 1) {
            add_fields(type, "");
        } else {
            throw Failure(Cause::data, "{} is a structured array of two dimensions", file_);
        }
        if (layout_.fields.empty() || layout_.stride == 0) {
            throw Failure(Cause::data, "{} has no columns", file_);
        }
        if (rows >= ops::endless / layout_.stride) {
            throw damaged("its shape is larger than any file");
        }
        layout_.rows = rows;
        return layout_;
    } catch (const Json::exception&) {
        throw damaged("it is no dictionary of 'descr', 'fortran_order' and 'shape'");
    }

private:
    Failure damaged(std::string_view why) const {
        return {Cause::data, "{} has a damaged NPY header: {}", file_, why};
    }

    // The header is a Python literal. Python 2 wrote u'name' and 5L.
    std::string as_json(std::string_view python) const {
        std::string json;
        for (int depth = 0; !python.empty();) {
            const std::string_view sign = python.substr(0, 1);
            python.remove_prefix(1);
            if (contains("'\"", sign)) {
                json += json_string(python, sign);
            } else if (contains("([{", sign)) {
                json += sign == "(" ? "[" : sign;
                if (++depth > 32) {
                    throw damaged("it is nested too deeply");
                }
            } else if (contains(")]}", sign)) {
                json.resize(json.find_last_not_of(", \t\n") + 1);
                json += sign == ")" ? "]" : sign;
                --depth;
            } else if (sign != "L" && !(sign == "u" && python.find_first_of("'\"") == 0)) {
                json += lower(sign[0]); // as in True
            }
        }
        return json;
    }

    std::int64_t count(const Json& size, std::uint64_t most) const {
        if (!size.is_number_unsigned()) {
            throw damaged("a shape holds something other than sizes");
        }
        return std::min(size.get<std::uint64_t>(), most);
    }

    // Such as "<f8" or "<M8[ns]".
    Element element(std::string_view dtype) const {
        const auto text = dtype.substr(std::min(dtype.find_first_not_of("<>|="), dtype.size()));
        if (text.starts_with('O')) {
            throw Failure(Cause::data,
                          "{} holds Python objects; save it with a dtype of numbers, times or "
                          "fixed-width strings",
                          file_);
        }
        std::int64_t size = -1;
        const std::string_view unit(
            text.empty() ? text.end() : std::from_chars(text.begin() + 1, text.end(), size).ptr,
            text.end());
        if (size < 0 || dtype.size() > 64 || !(unit.empty() || unit.starts_with('['))) {
            throw damaged(fmt::format("'{}' is not a dtype", shown(dtype)));
        }
        size = std::min<std::int64_t>(size, max_record_bytes + 1) * (text[0] == 'U' ? 4 : 1);
        return {text[0], size, dtype.starts_with('>'),
                std::string(unit.empty() ? unit : unit.substr(1, unit.size() - 2))};
    }

    // A field is a label, a dtype and perhaps a shape. Nested fields are named "outer.inner", and
    // the elements of a subarray "name[i]".
    void add_fields(const Json& list, const std::string& prefix) {
        for (const Json& field : list) {
            const Json& label = field.at(0); // a name, or (title, name)
            const std::string name =
                prefix + (label.is_array() ? label.at(1) : label).get_ref<const std::string&>();
            std::int64_t copies = 1;
            for (std::size_t i = 0; field.size() > 2 && i < field[2].size(); ++i) {
                copies = std::min<std::int64_t>(copies * count(field[2].at(i), max_columns + 1),
                                                max_columns + 1);
            }
            for (std::int64_t i = 0; i < copies; ++i) {
                const std::string full = field.size() > 2 ? fmt::format("{}[{}]", name, i) : name;
                // Subarrays of subarrays could otherwise make a short header describe endless
                // names.
                if ((name_bytes_ += full.size() + 1) > max_record_bytes) {
                    throw damaged("it describes too many fields");
                }
                field.at(1).is_array() ? add_fields(field[1], full + ".")
                                       : add_field(full, field[1]);
            }
        }
    }

    void add_field(const std::string& name, const Json& dtype) {
        const Element type = element(dtype.get_ref<const std::string&>());
        layout_.add(name, type);
        if (type.kind == 'V' && (name.empty() || name.ends_with('.'))) {
            layout_.fields.pop_back(); // padding
        }
        if (layout_.fields.size() > max_columns ||
            layout_.stride > static_cast<std::int64_t>(max_record_bytes)) {
            throw Failure(Cause::data,
                          "{} has more than {} columns or {} MiB in a row; rows are the first axis",
                          file_, max_columns, max_record_bytes >> 20);
        }
    }

    const std::string& file_;
    BinaryLayout layout_;
    std::size_t name_bytes_ = 0;
};

std::string read_exactly(Source& source, std::size_t count) {
    std::string bytes(count, '\0');
    if (source.read(bytes.data(), count) < count) {
        throw Failure(Cause::data, "{} is truncated: it ends inside its NPY header", source.name());
    }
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

BinaryLayout read_npy_header(Source& source) {
    if (!npy_magic.starts_with(source.peek(npy_magic.size()).substr(0, npy_magic.size()))) {
        throw Failure(Cause::data, "{} is not an NPY file; --from names its real format",
                      source.name());
    }
    const int version = static_cast<unsigned char>(read_exactly(source, 8)[npy_magic.size()]);
    if (version < 1 || version > 3) {
        throw Failure(Cause::data, "{} has the unknown NPY version {}", source.name(), version);
    }
    std::uint32_t length = 0;
    read_exactly(source, version == 1 ? 2 : 4)
        .copy(reinterpret_cast<char*>(&length), sizeof length);
    if (length > max_record_bytes) {
        throw Failure(Cause::data, "{} claims an NPY header of {} bytes; the limit is {} MiB",
                      source.name(), length, max_record_bytes >> 20);
    }
    const auto text =
        Converter(version == 3 ? "UTF-8" : "ISO-8859-1", "UTF-8")(read_exactly(source, length));
    return HeaderParser(source.name()).layout(text.value_or(""));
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
