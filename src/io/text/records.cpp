#include "src/io/text/records.hpp"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <bit>

#include "src/io/notation.hpp"

namespace windrow::io {
namespace {

constexpr auto npos = std::string_view::npos;

const char* after_line_end(const char* next, const char* end) {
    return next == end ? end : next + (*next == '\r' && end - next > 1 && next[1] == '\n' ? 2 : 1);
}

constexpr bool is_padding(char c, char mark) { return (c == ' ' || c == '\t') && c != mark; }

// The position of the quote that closes the field opened at `open`, or npos.
std::size_t closing_quote(std::string_view text, std::size_t open) {
    std::size_t quote = text.find('"', open + 1);
    while (quote != npos && quote + 1 < text.size() && text[quote + 1] == '"') {
        quote = text.find('"', quote + 2);
    }
    return quote;
}

bool opens_field(std::string_view text, std::size_t quote, Separator separator) {
    const bool aligned = separator.mark == Separator::blanks;
    std::size_t start = quote;
    while (start > 0 && is_padding(text[start - 1], aligned ? Separator::none : separator.mark)) {
        --start;
    }
    if (start == 0 || is_line_end(text[start - 1])) {
        return true;
    }
    if (!aligned) {
        return text[start - 1] == separator.mark;
    }
    const std::string_view gap = text.substr(start, quote - start);
    return !gap.empty() && (gap != " " || separator.joins != Separator::Joins::everything);
}

// 2031-05-14 or 14/05/2031, and then 8:00 or 08:00.
bool are_date_and_clock(std::string_view date, std::string_view clock) {
    const auto is_date_sign = [](char c) { return c == '-' || c == '/' || c == '.'; };
    const std::size_t hour = clock.find_first_not_of("0123456789");
    return is_digit(date[0]) && std::ranges::count_if(date, is_date_sign) == 2 &&
           (hour == 1 || hour == 2) && clock[hour] == ':';
}

} // namespace

inline void Stops::scan(const char* from) {
    window_ = from;
    bits_ = 0;
#ifdef __SSE2__
    if (end_ - from >= window_bytes) {
#pragma GCC unroll 4
        for (int i = 0; i < window_bytes; i += 16) {
            const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + i));
            const auto equal = [&](char c) { return _mm_cmpeq_epi8(bytes, _mm_set1_epi8(c)); };
            const unsigned found = _mm_movemask_epi8(equal(mark_) | equal('\n') | equal('\r'));
            bits_ |= std::uint64_t{found} << i;
        }
        return;
    }
#endif
    for (int i = 0; i < window_bytes && i <= end_ - from; ++i) {
        const bool stop = from + i == end_ || from[i] == mark_ || is_line_end(from[i]);
        bits_ |= static_cast<std::uint64_t>(stop) << i;
    }
}

inline const char* Stops::next(const char* from) {
    for (;;) {
        while (bits_ == 0) {
            scan(window_ == nullptr ? from : std::max(from, window_ + window_bytes));
        }
        const char* const stop = window_ + std::countr_zero(bits_);
        bits_ &= bits_ - 1;
        if (stop >= from) {
            return stop;
        }
    }
}

std::string Cell::plain() const {
    std::string result;
    for (std::size_t i = 0; i < text.size(); i += quoted && text[i] == '"' ? 2 : 1) {
        result += text[i];
    }
    return result;
}

std::size_t Records::next(std::vector<Cell>& cells) {
    for (; !separator_.comment.empty() && rest().starts_with(separator_.comment); ++lines_read_) {
        next_ += first_line(rest());
    }
    if (next_ == end_) {
        return 0;
    }
    const std::size_t had = cells.size();
    line_ = lines_read_;
    start_ = next_;
    if (separator_.mark == Separator::blanks) {
        read_aligned(cells);
        cells.resize(std::max(cells.size(), had + 1));
    } else {
        read_delimited(cells);
    }
    next_ = after_line_end(next_, end_);
    ++lines_read_;
    return cells.size() - had;
}

void Records::skip_line() {
    next_ = start_ + first_line({start_, end_});
    lines_read_ = line_ + 1;
    stops_ = {end_, separator_.mark};
}

[[gnu::flatten]] std::size_t Records::next_usual(std::span<Cell> cells, std::size_t width,
                                                 const ByteSet& suspect) {
    if (next_ == end_ || separator_.mark == Separator::blanks) {
        return 0;
    }
    const char* const end = end_;
    const char* start = next_;
    const char* record = start;
    const int comment = separator_.comment.empty() ? -256 : separator_.comment[0];
    Stops stops = stops_; // in registers
    const auto byte = [](char c) { return static_cast<unsigned char>(c); };
    const auto read = [&](Cell& cell, bool last) {
        const char* const stop = stops.next(start);
        if (end - stop < 2 || is_line_end(*stop) != last) {
            return false;
        }
        cell = {{start, stop}};
        if (start != stop && (byte(*start) <= '"' || byte(stop[-1]) <= ' ')) {
            if (*start != '"' || std::find(start + 1, stop, '"') != stop - 1) {
                return false;
            }
            cell = {{start + 1, stop - 1}, true};
        }
        start = stop + (last && *stop == '\r' && stop[1] == '\n' ? 2 : 1);
        return true;
    };
    std::size_t rows = 0;
    for (Cell* row = cells.data(); row != cells.data() + cells.size(); row += width) {
        std::size_t count = 0;
        while (count + 1 < width && read(row[count], false)) {
            ++count;
        }
        if (count + 1 < width || !read(row[count], true) || row->text.empty() ||
            suspect[byte(row->text[0])] || *record == comment) {
            stops = {end, separator_.mark};
            break;
        }
        record = start;
        ++rows;
    }
    next_ = record;
    stops_ = stops;
    lines_read_ += static_cast<std::int64_t>(rows);
    line_ = rows > 0 ? lines_read_ - 1 : line_;
    return rows;
}

inline void Records::read_delimited(std::vector<Cell>& cells) {
    const char* const end = end_;
    const char* start = next_;
    Stops stops = stops_; // in registers
    for (std::size_t count = 0; count < max_columns; ++count) {
        const char* stop = stops.next(start);
        Cell& cell = cells.emplace_back();
        cell.text = {start, stop};
        // Blanks and the quote come before all digits and letters.
        if (start != stop && (*start <= '"' || stop[-1] <= ' ')) {
            cell.text = trimmed(cell.text);
            if (cell.text.starts_with('"')) {
                next_ = cell.text.data();
                cell = quoted_cell();
                stop = next_ == stop ? stop : stops.next(next_);
            }
        }
        if (stop == end || is_line_end(*stop)) {
            next_ = stop;
            stops_ = stops;
            return;
        }
        start = stop + 1;
    }
    throw TextError(line_, " has more than {} columns", max_columns);
}

void Records::read_aligned(std::vector<Cell>& cells) {
    for (std::size_t count = 0; count <= max_columns; ++count) {
        while (next_ != end_ && is_padding(*next_, Separator::none)) {
            ++next_;
        }
        if (next_ == end_ || is_line_end(*next_)) {
            return;
        }
        if (*next_ == '"') {
            cells.push_back(quoted_cell());
        } else {
            const char* const stop = end_of_aligned_cell();
            cells.push_back({{next_, stop}});
            next_ = stop;
        }
    }
    throw TextError(line_, " has more than {} columns", max_columns);
}

const char* Records::end_of_aligned_cell() const {
    const auto ends_word = [](char c) { return is_blank(c) || c == '\n'; };
    const char* stop = std::find_if(next_, end_, ends_word);
    for (bool first = true; end_ - stop > 1 && *stop == ' ' && !ends_word(stop[1]); first = false) {
        const std::string_view word(stop + 1, std::find_if(stop + 1, end_, ends_word));
        // The time of a web server's log: [14/May/2031:08:00:00 +0200].
        const bool bracketed = first && *next_ == '[' && word.ends_with(']') && word[0] != '"';
        const bool clock =
            separator_.joins == Separator::Joins::date_and_clock &&
            (first ? are_date_and_clock({next_, stop}, word) : is_among(word, "am|pm|utc"));
        if (!bracketed && !clock && separator_.joins != Separator::Joins::everything) {
            break;
        }
        stop = word.end();
    }
    return stop;
}

Cell Records::quoted_cell() {
    const std::size_t close = closing_quote(rest(), 0);
    if (close == npos) {
        throw TextError{lines_read_, ": a quote is opened here and never closed"}.of_one_row();
    }
    const Cell cell{{next_ + 1, close - 1}, true};
    const std::int64_t opened = lines_read_;
    const char* const stop = next_ + close;
    for (const char* at = next_; (at = std::find_if(at, stop, is_line_end)) < stop; ++lines_read_) {
        at = after_line_end(at, end_);
    }
    const bool aligned = separator_.mark == Separator::blanks;
    next_ = stop + 1;
    while (!aligned && next_ != end_ && is_padding(*next_, separator_.mark)) {
        ++next_;
    }
    if (next_ != end_ && *next_ != separator_.mark && !is_line_end(*next_) && *next_ != '\t') {
        throw TextError(opened,
                        ": text follows the quoted field \"{}\"; a quote inside a field must be "
                        "doubled. If the line is no data, see --comment",
                        shown(cell.text))
            .of_one_row();
    }
    return cell;
}

Record first_record(std::string_view text, Separator separator) {
    Records records(text, separator);
    std::vector<Cell> cells;
    try {
        records.next(cells);
        return {cells, {text.begin(), records.rest().begin()}, records.lines_read()};
    } catch (const TextError&) {
        const std::string_view line = text.substr(0, first_line(text));
        return cells.size() < max_columns ? Record{{{line}}, line} : throw;
    }
}

std::int64_t count_line_ends(std::string_view text) {
    // Pieces of a fixed length, whose count fits a byte, become vector code.
    constexpr std::size_t piece = 128;
    std::int64_t count = 1;
    for (; text.size() > piece; text.remove_prefix(piece)) {
        std::uint8_t ends = 0;
        for (std::size_t i = 0; i < piece; ++i) {
            ends += static_cast<std::uint8_t>(text[i] == '\n') |
                    (static_cast<std::uint8_t>(text[i] == '\r') &
                     static_cast<std::uint8_t>(text[i + 1] != '\n'));
        }
        count += ends;
    }
    return count + std::ranges::count_if(text, is_line_end);
}

std::size_t first_line(std::string_view text) {
    return after_line_end(std::ranges::find_if(text, is_line_end), text.end()) - text.begin();
}

std::size_t first_lines(std::string_view text, std::int64_t count) {
    std::size_t length = 0;
    for (; count > 0 && length < text.size(); --count) {
        length += first_line(text.substr(length));
    }
    return length;
}

std::size_t complete_lines(std::string_view text) {
    return text.rend() - std::find_if(text.rbegin(), text.rend(), is_line_end);
}

std::size_t last_record(std::string_view text, Separator separator) {
    text.remove_suffix(text.ends_with("\r\n") ? 2 : is_line_end(text.back()) ? 1 : 0);
    const std::size_t line = complete_lines(text);
    const bool closes_field = std::count(text.begin() + line, text.end(), '"') % 2 != 0;
    return closes_field ? complete_records(text, separator) : line;
}

std::size_t complete_records(std::string_view text, Separator separator) {
    std::size_t complete = 0;
    for (std::size_t outside = 0;;) { // where the text after the latest quoted field starts
        std::size_t quote = text.find('"', outside);
        const auto in_comment = [&] {
            const std::size_t line =
                outside + complete_lines(text.substr(outside, quote - outside));
            return (line == 0 || line > outside) &&
                   text.substr(line).starts_with(separator.comment);
        };
        while (quote != npos && (!opens_field(text, quote, separator) ||
                                 (!separator.comment.empty() && in_comment()))) {
            quote = text.find('"', quote + 1);
        }
        if (const std::size_t lines = complete_lines(text.substr(outside, quote - outside))) {
            complete = outside + lines;
        }
        if (quote == npos || (quote = closing_quote(text, quote)) == npos) {
            return complete;
        }
        outside = quote + 1;
    }
}

} // namespace windrow::io
