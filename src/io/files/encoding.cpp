#include "src/io/files/encoding.hpp"

#include <iconv.h>

#include <array>
#include <cerrno>

#include "src/io/files/code_points.hpp"
#include "src/io/strings.hpp"

namespace windrow::io {
namespace {

using namespace std::string_view_literals;

class ToUtf8 final : public Decoder {
public:
    ToUtf8(std::string file, const char* encoding)
        : file_(std::move(file)), encoding_(encoding), converter_(iconv_open("UTF-8", encoding)) {
        if (reinterpret_cast<std::intptr_t>(converter_) == -1) {
            throw Failure(Cause::system, "cannot read {}: this system's iconv lacks {}", file_,
                          encoding_);
        }
    }
    ~ToUtf8() override { iconv_close(converter_); }
    ToUtf8(const ToUtf8&) = delete;
    ToUtf8& operator=(const ToUtf8&) = delete;

    std::size_t convert(std::string_view& input, std::span<char> output) override {
        char* from = const_cast<char*>(input.data());
        char* to = output.data();
        std::size_t left = input.size();
        std::size_t room = output.size();
        const bool invalid =
            left > 0 && iconv(converter_, &from, &left, &to, &room) == SIZE_MAX && errno == EILSEQ;
        line_ += std::count(output.data(), to, '\n');
        if (invalid) {
            throw Failure(Cause::data, "{} line {} is not valid {}", file_, line_, encoding_);
        }
        input = {from, left};
        return output.size() - room;
    }

    void finish(std::string_view left) override {
        if (!left.empty()) {
            throw Failure(Cause::data, "{} is truncated: it ends inside a {} character", file_,
                          encoding_);
        }
    }

private:
    std::string file_;
    const char* encoding_;
    iconv_t converter_;
    std::int64_t line_ = 1;
};

// Null for one byte per ASCII character.
const char* wide_encoding(Source& source) {
    for (const auto& [mark, name] : {std::pair{"\xff\xfe\0\0"sv, "UTF-32LE"},
                                     {"\0\0\xfe\xff"sv, "UTF-32BE"},
                                     {"\xff\xfe"sv, "UTF-16LE"},
                                     {"\xfe\xff"sv, "UTF-16BE"}}) {
        if (source.starts_with(mark)) {
            return name;
        }
    }
    // Without a mark, UTF-16 shows by the zero half of its digits and separators.
    constexpr std::size_t enough = 1024;
    source.peek(contains(source.peek(2), "\0"sv) ? 4 : 2);
    const std::string_view start = source.peek(enough, Clock::now()).substr(0, enough);
    std::array<std::size_t, 2> zeros{};
    for (std::size_t i = 0; i < start.size(); ++i) {
        zeros[i % 2] += start[i] == '\0' ? 1 : 0;
    }
    const auto [fewer, more] = std::minmax(zeros[0], zeros[1]);
    if (more < 2 || 8 * more <= start.size() || 4 * fewer >= more) {
        return nullptr;
    }
    return zeros[0] == more ? "UTF-16BE" : "UTF-16LE";
}

} // namespace

Source narrowed(Source source) {
    if (const char* const encoding = wide_encoding(source)) {
        auto make = [file = source.name(), encoding] {
            return std::make_unique<ToUtf8>(file, encoding);
        };
        source = Source(std::move(source), std::move(make));
    }
    while (source.starts_with(byte_order_mark)) {
        source.skip(byte_order_mark.size());
    }
    return source;
}

bool is_utf8(std::string_view text) {
    while (!text.empty()) {
        const std::size_t had = text.size();
        if (static_cast<unsigned char>(text[0]) < 0x80) {
            text.remove_prefix(1);
        } else if (take_code_point(text); text.size() + 1 == had) {
            return false;
        }
    }
    return true;
}

std::string as_utf8(std::string_view text) {
    // Where Windows-1252 differs from Latin-1. Unlike iconv, this takes its five unassigned bytes.
    constexpr std::u32string_view from_0x80 = U"€\u0081‚ƒ„…†‡ˆ‰Š‹Œ\u008dŽ\u008f"
                                              U"\u0090‘’“”•–—˜™š›œ\u009džŸ";
    if (is_utf8(text)) {
        return std::string(text);
    }
    std::string result;
    for (const char c : text) {
        const auto byte = static_cast<unsigned char>(c);
        append_code_point(result, byte >= 0x80 && byte < 0xa0 ? from_0x80[byte - 0x80] : byte);
    }
    return result;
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
    const std::size_t controls = std::count_if(start.begin(), start.end(),
                                               [](unsigned char c) { return c > 0 && c < '\t'; });
    if (start.find('\0') < start.find_first_of("\r\n") ||
        (contains(start, "\0"sv) && 100 * controls > start.size())) {
        throw Failure(Cause::data,
                      "{} is not text; for raw numbers, say --from bin and give their --type",
                      file);
    }
}

} // namespace windrow::io
