// The lines of some JSON Lines, each of which simdjson parses as it is walked.
#pragma once

#include <deque>

#define SIMDJSON_DEVELOPMENT_CHECKS 0 // they would abort on some bad input
#include <simdjson.h>

#include "src/io/text/layout.hpp"

namespace windrow::io {

namespace json = simdjson::ondemand;

constexpr int most_json_depth = 128;

// Eight bytes can be read from the start of each text that it gives, for as long as it lives.
class JsonObjects {
public:
    JsonObjects(std::string_view text, const Layout& layout) : rest_(text), layout_(layout) {}

    // Passes the next object to `visit`, which must walk all its members. Returns false at the end.
    // Throws a TextError for a bad line, and can then go on.
    template <class Visit> bool next(const Visit& visit) {
        if (!take_line()) {
            return false;
        }
        try {
            json::document document = parser_.iterate(line_.data(), line_.size(),
                                                      line_.size() + simdjson::SIMDJSON_PADDING);
            visit(json::object(document));
            if (document.current_location().error() != simdjson::OUT_OF_BOUNDS) {
                refuse("something follows its object");
            }
        } catch (const simdjson::simdjson_error& error) {
            refuse(error.error());
        }
        return true;
    }

    // Of the latest object, without blanks around it.
    std::string_view line() const { return line_; }
    std::int64_t lines_read() const { return lines_read_; }
    bool dropped_comment() const { return dropped_comment_; }

    std::string_view key_of(json::field& member) {
        const char* const start = member.key().raw();
        const char* end = start;
        while (*end != '"' && *end != '\\') {
            ++end;
        }
        return *end == '"' ? std::string_view(start, end) : member.unescaped_key().value();
    }
    // A string is `stored`, and null is empty. An array or an object is its own text, and so are
    // true and false unless they are to be `counted`.
    Cell cell_of(json::value value, bool counted);

private:
    bool take_line();
    void check_depth() const;
    [[noreturn]] void refuse(std::string_view why) const;
    [[noreturn]] void refuse(simdjson::error_code error) const;
    std::string_view kept(std::string_view text);

    std::string_view rest_;
    const Layout& layout_;
    bool has_returns_ = contains(rest_, "\r");
    std::string_view line_;
    std::int64_t lines_read_ = 0;
    bool dropped_comment_ = false;
    std::deque<std::string> kept_;
    json::parser parser_;
};

inline bool holds_object(json::value& value) { return value.raw_json_token()[0] == '{'; }

} // namespace windrow::io
