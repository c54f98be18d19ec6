#include "src/io/records.hpp"

#include <algorithm>

namespace windrow::io {
namespace {

constexpr auto npos = std::string_view::npos;

// The position of the quote that closes the field opened at `open`, or npos.
std::size_t closing_quote(std::string_view text, std::size_t open) {
    std::size_t quote = text.find('"', open + 1);
    while (quote != npos && quote + 1 < text.size() && text[quote + 1] == '"') {
        quote = text.find('"', quote + 2);
    }
    return quote;
}

bool opens_field(std::string_view text, std::size_t quote, char delimiter) {
    while (quote > 0 && text[quote - 1] == ' ' && delimiter != ' ') {
        --quote;
    }
    return quote == 0 || text[quote - 1] == delimiter || text[quote - 1] == '\n';
}

} // namespace

std::string Cell::unescaped() const {
    std::string plain;
    for (std::size_t i = 0; i < text.size(); i += quoted && text[i] == '"' ? 2 : 1) {
        plain += text[i];
    }
    return plain;
}

bool Records::next(std::vector<Cell>& cells) {
    cells.clear();
    line_ = lines_read_;
    while (next_ != end_) {
        const char* const start = next_;
        while (next_ != end_ && *next_ == ' ' && delimiter_ != ' ') {
            ++next_;
        }
        if (next_ != end_ && *next_ == '"') {
            cells.push_back(quoted_cell());
        } else {
            while (next_ != end_ && *next_ != delimiter_ && *next_ != '\n') {
                ++next_;
            }
            cells.push_back({trimmed({start, next_})});
        }
        if (next_ != end_ && *next_++ == delimiter_) {
            if (next_ == end_) {
                cells.emplace_back();
            }
            continue;
        }
        ++lines_read_;
        if (cells.size() > 1 || cells[0].quoted || !cells[0].text.empty()) {
            break;
        }
        cells.clear();
        line_ = lines_read_;
    }
    return !cells.empty();
}

Cell Records::quoted_cell() {
    const std::size_t close = closing_quote(rest(), 0);
    if (close == npos) {
        throw TextError{lines_read_, ": a quote is opened here and never closed"};
    }
    const Cell cell{{next_ + 1, close - 1}, true};
    const std::int64_t first_line = lines_read_;
    lines_read_ += std::count(cell.text.begin(), cell.text.end(), '\n');
    for (next_ += close + 1; next_ != end_ && *next_ != delimiter_ && *next_ != '\n'; ++next_) {
        if (!is_blank(*next_)) {
            throw TextError{first_line,
                            fmt::format(": text follows the quoted field \"{}\"; a quote "
                                        "inside a field must be doubled",
                                        shown(cell.text))};
        }
    }
    return cell;
}

std::size_t complete_records(std::string_view text, char delimiter) {
    std::size_t complete = 0;
    for (std::size_t outside = 0;;) { // where the text after the latest quoted field starts
        std::size_t quote = text.find('"', outside);
        while (quote != npos && !opens_field(text, quote, delimiter)) {
            quote = text.find('"', quote + 1);
        }
        if (const std::size_t end = text.substr(outside, quote - outside).rfind('\n');
            end != npos) {
            complete = outside + end + 1;
        }
        if (quote == npos || (quote = closing_quote(text, quote)) == npos) {
            return complete;
        }
        outside = quote + 1;
    }
}

std::size_t without_empty_rows(std::string_view text, char delimiter) {
    const std::string empty{delimiter, ' ', '\t', '\r', '\n'};
    const std::size_t last = text.find_last_not_of(empty);
    return last == npos ? 0 : std::min(text.find('\n', last), text.size() - 1) + 1;
}

} // namespace windrow::io
