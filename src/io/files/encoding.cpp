// The character encoding of a text file.
#include "src/io/files/source.hpp"
#include "src/io/strings.hpp"

namespace windrow::io {
namespace {

using namespace std::string_view_literals;

class ToUtf8 final : public Decoder {
public:
    ToUtf8(std::string file, const std::string& encoding)
        : file_(std::move(file)), encoding_(encoding), converter_(encoding, "UTF-8") {}

    std::size_t convert(std::string_view& input, std::span<char> output) override {
        std::span<char> room = output;
        const bool valid = converter_.advance(input, room);
        line_ += std::count(output.data(), room.data(), '\n');
        if (!valid) {
            throw Failure(Cause::data, "{} line {} is not valid {}; check --encoding", file_, line_,
                          encoding_);
        }
        return output.size() - room.size();
    }

    std::size_t finish(std::string_view left, std::span<char> output) override {
        if (!left.empty()) {
            throw Failure(Cause::data, "{} is truncated: it ends inside a {} character", file_,
                          encoding_);
        }
        std::span<char> room = output;
        converter_.flush(room);
        return output.size() - room.size();
    }

private:
    std::string file_;
    std::string encoding_;
    Converter converter_;
    std::int64_t line_ = 1;
};

} // namespace

Source decoded(Source source, const std::optional<std::string>& encoding) {
    std::string name = encoding.value_or("UTF-8");
    for (const auto& [mark, declared] : {std::pair{byte_order_mark, "UTF-8"},
                                         {"\xff\xfe"sv, "UTF-16LE"},
                                         {"\xfe\xff"sv, "UTF-16BE"},
                                         {"\xff\xfe\0\0"sv, "UTF-32LE"},
                                         {"\0\0\xfe\xff"sv, "UTF-32BE"}}) {
        name = source.starts_with(mark) ? declared : name;
    }
    if (!is_among(name, "utf-8|utf8")) {
        auto make = [file = source.name(), name] { return std::make_unique<ToUtf8>(file, name); };
        source = Source(std::move(source), std::move(make));
    }
    while (source.starts_with(byte_order_mark)) {
        source.skip(byte_order_mark.size());
    }
    return source;
}

void require_text(std::string_view start, const std::string& file) {
    for (const auto& [magic, what] :
         {std::pair{"PK\x03\x04"sv, "a zip archive or a workbook; unpack it or save it as CSV"},
          {"\xd0\xcf\x11\xe0"sv, "an Excel workbook; save it as CSV"},
          {"\xfd\x37zXZ"sv, "compressed with xz; pipe it through xzcat"},
          {"\x93NUMPY"sv, "an NPY file, not text; say --from npy"},
          {"BZh91AY"sv, "compressed with bzip2; pipe it through bzcat"}}) {
        if (start.starts_with(magic)) {
            throw Failure(Cause::data, "{} is {}", file, what);
        }
    }
    // Some exports pad their fields with zeros, but none does so in the first line.
    start = start.substr(0, 4096);
    const std::size_t controls =
        std::ranges::count_if(start, [](unsigned char c) { return c > 0 && c < '\t'; });
    if (start.find('\0') < start.find_first_of("\r\n") ||
        (contains(start, "\0"sv) && 100 * controls > start.size())) {
        throw Failure(Cause::data,
                      "{} is not text; for UTF-16 without a byte order mark, say --encoding "
                      "utf-16le or utf-16be, and for raw numbers --from bin and their --type",
                      file);
    }
}

} // namespace windrow::io
