#include "src/io/json/objects.hpp"

namespace windrow::io {

std::string_view JsonObjects::kept(std::string_view text) {
    return {kept_.emplace_back(text).append(simdjson::SIMDJSON_PADDING, ' ').data(), text.size()};
}

bool JsonObjects::take_line() {
    const std::string_view comment = layout_.separator.comment;
    for (line_ = {}; line_.empty() && !rest_.empty(); ++lines_read_) {
        line_ = rest_.substr(0, rest_.find('\n'));
        line_ = line_.substr(0, has_returns_ ? line_.find('\r') : line_.npos);
        rest_.remove_prefix(line_.size());
        rest_.remove_prefix(first_line(rest_));
        // Joined files each bring their mark, and 'jq --seq' puts a separator before each object.
        consume(line_, byte_order_mark);
        consume(line_, "\x1e");
        const bool is_comment = !comment.empty() && line_.starts_with(comment);
        dropped_comment_ |= is_comment;
        line_ = is_comment || line_ == "\x1a" ? "" : trimmed(line_);
    }
    if (line_.empty()) {
        return false;
    }
    line_ = rest_.size() < simdjson::SIMDJSON_PADDING ? kept(line_) : line_;
    if (line_[0] != '{') {
        refuse("it is no object");
    }
    check_depth();
    return true;
}

void JsonObjects::check_depth() const {
    const auto opens = [](char c) { return c == '{' || c == '['; };
    if (std::ssize(line_) < 2 * std::int64_t{most_json_depth} ||
        std::ranges::count_if(line_, opens) <= most_json_depth) {
        return;
    }
    bool quoted = false;
    for (std::int64_t at = 0, depth = 0; at < std::ssize(line_); at += line_[at] == '\\' ? 2 : 1) {
        const char c = line_[at];
        quoted ^= c == '"';
        depth += quoted ? 0 : int{opens(c)} - int{c == '}' || c == ']'};
        if (depth > most_json_depth) {
            refuse(
                fmt::format("it is nested more than {} deep, which is the limit", most_json_depth));
        }
    }
}

void JsonObjects::refuse(std::string_view why) const {
    throw TextError(lines_read_ - 1, ", '{}', cannot be read as JSON: {}", shown(line_), why)
        .of_one_row();
}

void JsonObjects::refuse(simdjson::error_code error) const {
    switch (error) {
    case simdjson::MEMALLOC:
        throw std::bad_alloc();
    case simdjson::UTF8_ERROR:
        refuse(fmt::format("it {}", not_utf8));
    case simdjson::UNCLOSED_STRING:
    case simdjson::INCOMPLETE_ARRAY_OR_OBJECT:
        refuse("it does not end where its object does");
    case simdjson::UNESCAPED_CHARS:
    case simdjson::STRING_ERROR:
        refuse("a string has a control character or a bad escape");
    default:
        refuse("a quote, a comma, a colon or a bracket is missing or out of place");
    }
}

Cell JsonObjects::cell_of(json::value value, bool counted) {
    static constexpr std::array<char, 9> digits{'0', '1'};
    const std::string_view token = trimmed(value.raw_json_token());
    switch (token[0]) {
    case '"': {
        const std::string_view text = token.substr(1, token.size() - 2);
        return {contains(text, "\\") ? kept(value.get_string()) : text, false, true};
    }
    case '[':
    case '{':
        return {trimmed(simdjson::to_json_string(value).value()), false, true};
    default:
        break;
    }
    // Python writes the last two.
    if (is_digit(token[0]) || token[0] == '-' || token == "NaN" || token == "Infinity") {
        return {token == "NaN" ? "" : token};
    }
    if (token != "null" && token != "true" && token != "false") {
        refuse(fmt::format("{} needs quotes", shown(token)));
    }
    return {token == "null" ? ""
            : counted       ? std::string_view(&digits[token == "true" ? 1 : 0], 1)
                            : token,
            false, token != "null"};
}

} // namespace windrow::io
