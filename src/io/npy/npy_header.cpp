#include "src/io/npy/npy_header.hpp"

#include <charconv>
#include <utility>

#include "src/io/reader.hpp"
#include "src/io/strings.hpp"

namespace windrow::io {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

// A Python literal: a word or number, a string, or a list, tuple or dictionary of them.
struct Literal {
    std::string text;
    std::vector<Literal> items; // a dictionary alternates keys and values
    char opener = 0;
};

class HeaderParser {
public:
    HeaderParser(std::string_view text, const std::string& file) : rest_(text), file_(file) {}

    BinaryLayout layout() {
        const Literal header = literal(0);
        const Literal& shape = entry(header, "shape");
        if (shape.opener != '(' || shape.items.size() > 2) {
            throw Failure(Cause::data,
                          "{} has {} dimensions; windrow reads one (a column) or two (a table)",
                          file_, shape.items.size());
        }
        layout_.rows = shape.items.empty() ? 1 : count(shape.items[0].text);
        const Literal& type = entry(header, "descr");
        if (type.opener == '[') {
            if (shape.items.size() == 2 && count(shape.items[1].text) != 1) {
                throw Failure(Cause::data, "{} is a structured array of two dimensions", file_);
            }
            add_fields(type, "");
        } else {
            const std::int64_t columns = shape.items.size() == 2 ? count(shape.items[1].text) : 1;
            const Element each = element(type.text);
            for (std::int64_t i = 0; i < columns; ++i) {
                add_field(default_name(i, columns), each);
            }
            layout_.by_column = columns > 1 && flag(entry(header, "fortran_order").text);
        }
        if (layout_.fields.empty() || layout_.record_bytes == 0) {
            throw Failure(Cause::data, "{} has no columns", file_);
        }
        if (*layout_.rows >= ops::endless / layout_.record_bytes) {
            throw damaged("its shape is larger than any file");
        }
        return layout_;
    }

private:
    Failure damaged(std::string_view why) const {
        return {Cause::data, "{} has a damaged NPY header: {}", file_, why};
    }

    char peek() {
        rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n,:"), rest_.size()));
        if (rest_.empty()) {
            throw damaged("it ends too early");
        }
        return rest_.front();
    }

    Literal literal(int depth) {
        Literal result{{}, {}, peek()};
        if (const auto kind = std::string_view("([{").find(result.opener); kind != npos) {
            if (depth > 32) {
                throw damaged("it is nested too deeply");
            }
            for (rest_.remove_prefix(1); peek() != ")]}"[kind];) {
                result.items.push_back(literal(depth + 1));
            }
            rest_.remove_prefix(1);
        } else if (result.opener == '\'' || result.opener == '"') {
            result.text = quoted();
        } else {
            result.text = rest_.substr(0, rest_.find_first_of(" \t\n,:()[]{}'\""));
            if (result.text.empty()) {
                throw damaged("its brackets do not match");
            }
            rest_.remove_prefix(result.text.size());
            // Python 2 wrote u'name'.
            return result.text == "u" && rest_.starts_with('\'') ? literal(depth) : result;
        }
        return result;
    }

    std::string quoted() {
        std::string text;
        const char quote = rest_.front();
        for (rest_.remove_prefix(1); !rest_.starts_with(quote);) {
            const char c = character();
            text += c == '\\' ? escaped() : std::string(1, c);
        }
        rest_.remove_prefix(1);
        return text;
    }

    char character() {
        if (rest_.empty()) {
            throw damaged("a string has no end");
        }
        return std::exchange(rest_, rest_.substr(1)).front();
    }

    std::string escaped() {
        const char letter = character();
        const std::size_t control = std::string_view("nrt").find(letter);
        const std::size_t size = std::string_view("xuU").find(letter);
        if (size == npos) {
            return {control != npos ? "\n\r\t"[control] : letter};
        }
        const std::string_view digits = rest_.substr(0, 2U << size);
        std::uint32_t point = 0;
        const bool whole =
            std::from_chars(digits.begin(), digits.end(), point, 16).ptr == digits.end();
        const auto text = from_utf32({reinterpret_cast<const char*>(&point), sizeof point});
        if (!whole || !text) {
            throw damaged("a string has a wrong escape");
        }
        rest_.remove_prefix(digits.size());
        return *text;
    }

    const Literal& entry(const Literal& dictionary, std::string_view key) const {
        for (std::size_t i = 0; i + 1 < dictionary.items.size(); i += 2) {
            if (dictionary.items[i].text == key) {
                return dictionary.items[i + 1];
            }
        }
        throw damaged(fmt::format("it has no '{}'", key));
    }

    bool flag(std::string_view text) const {
        if (text != "True" && text != "False") {
            throw damaged(fmt::format("'{}' is neither True nor False", shown(text)));
        }
        return text == "True";
    }

    std::int64_t count(std::string_view text) const {
        std::int64_t value = -1;
        const char* const end = std::from_chars(text.begin(), text.end(), value).ptr;
        if (value < 0 || (end != text.end() && std::string_view(end, text.end()) != "L")) {
            throw damaged(fmt::format("'{}' is not a size", shown(text)));
        }
        return value;
    }

    Element element(std::string_view text) const {
        Element result{0, 0, text.starts_with('>')};
        if (text.size() > 64) {
            throw damaged(fmt::format("'{}' is not a dtype", shown(text)));
        }
        text.remove_prefix(std::min(text.find_first_not_of("<>|="), text.size()));
        if (text.starts_with('O')) {
            throw Failure(Cause::data,
                          "{} holds Python objects; save it with a dtype of numbers, times or "
                          "fixed-width strings",
                          file_);
        }
        if (text.empty()) {
            throw damaged("a dtype is empty");
        }
        result.kind = text.front();
        result.size =
            std::min<std::int64_t>(count(text.substr(1, text.find('[') - 1)), max_record_bytes + 1);
        result.size *= result.kind == 'U' ? 4 : 1;
        if (const std::size_t open = text.find('['); open != npos) {
            result.unit = text.substr(open + 1, text.size() - open - 2);
        }
        return result;
    }

    // Nested fields are named "outer.inner", and the elements of a subarray "name[i]".
    void add_fields(const Literal& list, const std::string& prefix) {
        for (const Literal& field : list.items) {
            if (field.items.size() < 2) {
                throw damaged("a field has no name or no dtype");
            }
            const Literal& label = field.items[0]; // a name, or (title, name)
            const std::string name =
                prefix + (label.items.empty() ? label : label.items.back()).text;
            std::int64_t copies = 1;
            for (std::size_t i = 0; field.items.size() > 2 && i < field.items[2].items.size();
                 ++i) {
                const std::int64_t size = count(field.items[2].items[i].text);
                copies = std::min<std::int64_t>(
                    copies * std::min<std::int64_t>(size, max_columns + 1), max_columns + 1);
            }
            for (std::int64_t i = 0; i < copies; ++i) {
                const std::string full =
                    field.items.size() > 2 ? fmt::format("{}[{}]", name, i) : name;
                spend(full.size());
                if (field.items[1].opener == '[') {
                    add_fields(field.items[1], full + ".");
                } else {
                    add_field(full, element(field.items[1].text));
                }
            }
        }
    }

    // Subarrays of subarrays could otherwise make a short header describe endless names.
    void spend(std::size_t name_bytes) {
        if ((name_bytes_ += name_bytes + 1) > max_record_bytes) {
            throw damaged("it describes too many fields");
        }
    }

    void add_field(const std::string& name, const Element& type) {
        const bool padding = type.kind == 'V' && (name.empty() || name.ends_with('.'));
        if (!padding) {
            layout_.fields.push_back({name, type, layout_.record_bytes});
        }
        layout_.record_bytes += type.size;
        if (layout_.fields.size() > max_columns ||
            layout_.record_bytes > static_cast<std::int64_t>(max_record_bytes)) {
            throw Failure(Cause::data,
                          "{} has more than {} columns or {} MiB in a row; rows are the first axis",
                          file_, max_columns, max_record_bytes >> 20);
        }
    }

    static constexpr auto npos = std::string_view::npos;

    std::string_view rest_;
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

bool looks_like_npy(Source& source) { return source.starts_with(magic); }

BinaryLayout read_npy_header(Source& source) {
    if (!magic.starts_with(source.peek(magic.size()).substr(0, magic.size()))) {
        throw Failure(Cause::data, "{} is not an NPY file; --from names its real format",
                      source.name());
    }
    const int version = static_cast<unsigned char>(read_exactly(source, 8)[magic.size()]);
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
    return HeaderParser(text.value_or(""), source.name()).layout();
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
    const std::size_t preamble = magic.size() + 2 + length_bytes;
    text.resize((preamble + text.size()) / 64 * 64 + 63 - preamble, ' ');
    text += '\n';
    const auto length = static_cast<std::uint32_t>(text.size());
    return std::string(magic) + version + '\0' +
           std::string(reinterpret_cast<const char*>(&length), length_bytes) + text;
}

} // namespace windrow::io
