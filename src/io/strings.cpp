#include "src/io/strings.hpp"

#include <iconv.h>

#include <cerrno>

#include "src/core/failure.hpp"

namespace windrow::io {

std::string shown(std::string_view text, std::size_t most_bytes) {
    const bool readable = is_utf8(text);
    std::string result;
    for (const char c : text) {
        const auto byte = static_cast<unsigned char>(c);
        if (result.size() >= most_bytes && (!readable || starts_character(c))) {
            return result + "...";
        }
        const bool plain = byte >= 0x20 && byte != 0x7f && (readable || byte < 0x80);
        result += plain ? std::string(1, c) : fmt::format("\\x{:02x}", byte);
    }
    return result;
}

Converter::Converter(const std::string& from, const std::string& to)
    : state_(nullptr, iconv_close) {
    auto* const state = iconv_open(to.c_str(), from.c_str());
    if (reinterpret_cast<std::intptr_t>(state) == -1) {
        throw Failure(Cause::usage,
                      "iconv cannot turn '{}' into {}; 'iconv -l' lists the names for "
                      "--encoding",
                      from, to);
    }
    state_.reset(state);
}

bool Converter::advance(std::string_view& input, std::span<char>& output, bool last) {
    char* from = const_cast<char*>(input.data());
    char* to = output.data();
    std::size_t left = input.size();
    std::size_t room = output.size();
    const bool invalid =
        left > 0 && iconv(state_.get(), &from, &left, &to, &room) == SIZE_MAX && errno == EILSEQ;
    if (last && left == 0) {
        iconv(state_.get(), nullptr, nullptr, &to, &room);
    }
    input = {from, left};
    output = {to, room};
    return !invalid;
}

std::optional<std::string> Converter::operator()(std::string_view text) {
    std::string result(4 * text.size(), '\0');
    std::span<char> room = result;
    advance(text, room, true);
    result.resize(result.size() - room.size());
    return text.empty() ? std::optional(std::move(result)) : std::nullopt;
}

std::optional<std::string> to_utf32(std::string_view utf8) {
    thread_local Converter converter("UTF-8", "UTF-32LE");
    return converter(utf8);
}

std::optional<std::string> from_utf32(std::string_view utf32) {
    thread_local Converter converter("UTF-32LE", "UTF-8");
    return converter(utf32);
}

} // namespace windrow::io
