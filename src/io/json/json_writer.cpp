// Writes an object for each row: as JSON Lines, or in one array.
#include <nlohmann/json.hpp>

#include "src/io/text/line_writer.hpp"

namespace windrow::io {
namespace {

constexpr std::size_t longest_escape = std::string_view("\\u001f").size();

char* write_string(char* to, std::string_view text) {
    if (std::ranges::any_of(text,
                            [](unsigned char c) { return c < ' ' || c == '"' || c == '\\'; })) {
        return std::ranges::copy(nlohmann::json(text).dump(), to).out;
    }
    return std::fill_n(std::ranges::copy(text, std::fill_n(to, 1, '"')).out, 1, '"');
}

// JSON has no way to write the others.
bool is_finite(const Array& column, std::int64_t row) {
    return ops::visit(column.type, [&]<class T>(T /*type*/) {
        return std::isfinite(static_cast<double>(column.as<T>()[row]));
    });
}

struct JsonLines {
    struct Member {
        std::string start; // all that comes before its value
        Kind kind;
        bool is_json;
    };

    std::vector<Member> members;
    std::string_view end;

    char* operator()(char* to, const std::vector<Array>& arrays, Span rows, IsoTime* clocks) const {
        for (std::int64_t row = rows.lo; row < rows.hi; ++row) {
            const Array* array = arrays.data();
            IsoTime* clock = clocks;
            for (const auto& [start, kind, is_json] : members) {
                to = std::ranges::copy(start, to).out;
                if (!is_present(*array, row) || !is_finite(*array, row)) {
                    to = std::copy_n("null", 4, to);
                } else if (is_json) {
                    to = std::ranges::copy(text_at(*array, row), to).out;
                } else if (kind == Kind::time) {
                    to = clock->write(std::fill_n(to, 1, '"'), array->as<std::int64_t>()[row]);
                    *to++ = '"';
                } else {
                    to = kind == Kind::number ? write_number(to, *array, row)
                                              : write_string(to, text_at(*array, row));
                }
                clock += kind == Kind::time ? 1 : 0;
                ++array;
            }
            to = std::ranges::copy(end, to).out;
        }
        return to;
    }
};

// In an array, each object brings the comma before it.
LineFormat json_format(const std::vector<OutputColumn>& columns, bool in_array) {
    JsonLines lines{{}, in_array ? "}" : "}\n"};
    std::size_t frame_bytes = lines.end.size();
    for (const OutputColumn& column : columns) {
        const char* const before = !lines.members.empty() ? "," : in_array ? ",\n{" : "{";
        lines.members.push_back(
            {before + nlohmann::json(column.name).dump() + ":", column.kind, column.is_json});
        frame_bytes += lines.members.back().start.size();
    }
    return {lines, frame_bytes, longest_escape};
}

class JsonWriter final : public LineWriter {
public:
    JsonWriter(const File& file, const std::vector<OutputColumn>& columns, bool in_array,
               std::size_t memory)
        : LineWriter(columns, memory, json_format(columns, in_array)), file_(file),
          in_array_(in_array) {}

    void finish() override {
        flush();
        file_.write(!in_array_ ? "" : begun_ ? "\n]\n" : "[]\n");
    }

private:
    void put(std::string_view text) override {
        if (in_array_ && !std::exchange(begun_, true)) {
            file_.write("[");
            text.remove_prefix(1);
        }
        file_.write(text);
    }

    const File& file_;
    bool in_array_;
    bool begun_ = false;
};

} // namespace

std::unique_ptr<Writer> json_writer(const OutputFile& output,
                                    const std::vector<OutputColumn>& columns, bool in_array,
                                    std::size_t memory) {
    return std::make_unique<JsonWriter>(output.file(), columns, in_array, memory);
}

} // namespace windrow::io
