// Tells the titles, the header and the units of a table from its data.
#include <set>
#include <utility>

#include "src/io/text/number_spelling.hpp"
#include "src/io/text/sample.hpp"

namespace windrow::io {
namespace {

constexpr std::size_t most_title_rows = 100;
constexpr std::size_t most_unit_rows = 3;

// Lines such as ----+---- and |:--|--:|.
bool is_ruler(const SampleRow& row) {
    return (contains(row.text, "---") || contains(row.text, "===") || contains(row.text, ":-")) &&
           row.text.find_first_not_of("-=+|:,; \t\r\n") == std::string_view::npos;
}

// Such as kg, [m] or m/s.
bool looks_like_unit(const Cell& cell) {
    const std::string_view text = cell.text;
    const bool bracketed = text.size() > 1 && contains("([", text.substr(0, 1)) &&
                           contains(")]", text.substr(text.size() - 1));
    const bool has_sign = contains_any(text, "%/$^\xb0\xb5") || contains(text, "€");
    return bracketed || is_unit(text) || is_among(text, "utc") ||
           (has_sign && !is_digit(text[0]) && text[0] != '#' && !contains_any(text, "01456789") &&
            !is_missing(text));
}

// Whether they have the same width. Empty cells at the end of either do not count.
bool fits(const SampleRow& header, const SampleRow& row) {
    return row.cells.size() >= header.used && row.used <= header.cells.size();
}

bool has_word_above_typed(const SampleRow& upper, const SampleRow& lower) {
    for (std::size_t i = 0; i < upper.used; ++i) {
        if (upper.kinds[i] == CellKind::word && is_typed(lower.kind(i))) {
            return true;
        }
    }
    return false;
}

// A row's numbers, if it has no other typed cell and all are whole.
struct WholeNumbers {
    explicit WholeNumbers(const SampleRow& row) {
        for (const Cell& cell : row.cells) {
            if (std::int32_t n = 0; parse_number(cell.text, n)) {
                step = count == 0 ? 1 : count == 1 ? n - last : n - last == step ? step : 0;
                first = count++ == 0 ? n : first;
                last = n;
                years &= n >= 1800 && n <= 2100;
            }
        }
        count = count == row.typed ? count : 0;
        years &= count > 1;
    }

    std::size_t count = 0;
    std::int64_t first = 0;
    std::int64_t last = 0;
    std::int64_t step = 0; // if they are evenly spaced
    bool years = true;
};

// Whether the numbers of the first row are in order, as names often are, and each lies further
// from the `body` of its column than that is wide. One number must be a year for that.
bool is_set_apart(const SampleRow& row, std::span<const SampleRow> body) {
    std::vector<double> own;
    for (std::size_t i = 1; i < row.used; ++i) {
        std::set<double> below;
        for (const SampleRow& other : body) {
            if (is_typed(other.kind(i))) {
                below.insert(number_in(other.cells[i].text, 0).value_or(0));
            }
        }
        const double x = own.emplace_back(number_in(row.cells[i].text, 0).value_or(0));
        if (row.kinds[i] != CellKind::number || below.size() < 2 ||
            std::abs(2 * x - *below.begin() - *below.rbegin()) <=
                3 * (*below.rbegin() - *below.begin())) {
            return false;
        }
    }
    return own.size() == 1
               ? own[0] >= 1900 && own[0] <= 2100
               : std::ranges::is_sorted(own) || std::is_sorted(own.rbegin(), own.rend());
}

// Names can be numbers or dates: "date,2019,2020", "store,1,2,3", or ",0" from pandas. Such a
// row is a header on two signs: a cell that its column cannot hold, and numbers that look like
// names. On one sign it is in doubt.
void judge_typed_top(const Sample& in, Head& head, std::size_t below) {
    const SampleRow& row = in[head.top];
    const auto body = in.from(below);
    bool misfit =
        row.kind(0) == CellKind::empty && std::ranges::none_of(body, [](const SampleRow& other) {
            return other.typed > 0 && other.kind(0) == CellKind::empty;
        });
    bool word = false;     // above a typed column
    bool alike = false;    // a typed cell is like those of its column
    bool fractions = true; // are all that is below its numbers
    for (std::size_t i = 0; i < std::min(row.used, body[0].cells.size()); ++i) {
        const CellKind kind = row.kinds[i];
        const CellKind column = in.column_kind(i, below);
        const bool quoted =
            row.cells[i].quoted && !body[0].cells[i].quoted && !contains(row.cells[i].text, ",");
        word |= kind == CellKind::word && is_typed(column);
        misfit |= is_typed(kind) && column == CellKind::number && (kind != column || quoted);
        alike |= is_typed(kind) && !quoted && (kind == column || column == CellKind::quantity);
        fractions &= !is_typed(kind) || std::ranges::all_of(body, [&](const SampleRow& other) {
            return !is_typed(other.kind(i)) || contains_any(other.cells[i].text, ".,");
        });
    }
    const WholeNumbers own(row);
    const WholeNumbers next(body[0]);
    const bool labelled = !is_typed(row.kind(0));
    const bool years = own.years && !next.years;
    const bool positions = own.count > 0 && own.first == 0 && own.step == 1;
    const bool goes_on =
        next.count > 0 && (next.step == own.step || (!labelled && next.first == own.first + 1));
    const bool numbered =
        own.step > 0 && !goes_on && own.count > (positions || (labelled && own.first == 1) ? 1 : 2);
    const bool stands_out =
        (own.count > 0 && fractions && (own.count == 1 || own.first != own.last) &&
         (positions || own.count > 1 || body.size() > 2)) ||
        (labelled && is_set_apart(row, body));
    head.has_header = ((word || misfit) && (years || positions || !alike)) ||
                      (years && row.words > 0) ||
                      (word && (row.words > row.typed || (labelled && own.count > 0)));
    if (!head.has_header && (word || misfit || years || numbered || stands_out)) {
        head.doubt = TextError(
            row.line, ", '{}', may be a header or data; say --header or --no-header", row.quoted());
    }
}

// R leaves the first column out of the header. A comma in a number must not pass for that.
bool has_row_names(const Sample& in, std::size_t top) {
    const SampleRow& header = in[top];
    const auto are_one_number = [](const Cell& left, const Cell& right) {
        return number_in(fmt::format("{},{}", left.text, right.text), 0).has_value();
    };
    std::set<std::string_view> names;
    bool quoted = header.cells[0].quoted;
    bool counted = in.separator.mark != ',';
    bool apart = in.separator.mark == '\t';
    for (const SampleRow& row : in.from(top + 1)) {
        if (row.cells.size() != header.cells.size() + 1 ||
            !names.insert(row.cells[0].text).second) {
            return false;
        }
        quoted &= row.cells[0].quoted;
        counted &= row.cells[0].text == std::to_string(names.size());
        apart |= in.separator.mark == ',' && row.typed + 1 >= row.used &&
                 std::ranges::adjacent_find(row.cells, are_one_number) == row.cells.end();
    }
    return std::ranges::any_of(in.from(top + 1),
                               [&](const SampleRow& row) { return !fits(header, row); }) &&
           header.typed == 0 && (quoted || (header.used > 1 && (counted || apart)));
}

// A row of words is no data if it lacks the time, or has a unit or two different words where
// the rows from `typed` on have numbers. One word, however often, may mark missing values.
bool is_no_data(const Sample& in, const SampleRow& row, std::size_t typed) {
    std::set<std::string_view> misfits;
    for (std::size_t i = 0; i < row.cells.size(); ++i) {
        const CellKind column = in.column_kind(i, typed);
        if (is_typed(column) && row.kinds[i] == CellKind::word) {
            misfits.insert(row.cells[i].text);
        }
        if (column == CellKind::time || misfits.size() > 1 ||
            (!misfits.empty() && looks_like_unit({*misfits.begin()}))) {
            return true;
        }
    }
    return false;
}

bool is_units_row(const Sample& in, const SampleRow& row, std::size_t typed) {
    // Where the row has no key either, a dash stands for "no unit".
    const bool keyless =
        row.kind(0) == CellKind::empty && in.column_kind(0, typed) == CellKind::word;
    const bool dashes = std::ranges::all_of(
        row.cells, [](const Cell& cell) { return cell.text.empty() || cell.text == "-"; });
    return is_ruler(row) ||
           (row.typed == 0 && row.used > 0 &&
            ((keyless && (dashes || row.words > 1)) || is_no_data(in, row, typed)));
}

// The table that starts at the row `top`.
Head head_at(const Sample& in, std::size_t top) {
    Head head{top, top};
    const SampleRow& row = in[top];
    const std::size_t below = in.next_typed(top + 1);
    if (in.options.header) {
        head.has_header = *in.options.header;
    } else if (row.typed == 0) {
        head.has_header =
            row.words > 1 || (row.words == 1 && (below == in.size() || !fits(row, in[below]) ||
                                                 has_word_above_typed(row, in[below])));
    } else if (below < in.size()) {
        judge_typed_top(in, head, below);
    }
    head.data += head.has_header ? 1 : 0;
    head.row_names = head.has_header && !in.options.strict && has_row_names(in, top);
    while (head.has_header && !in.options.strict && !head.row_names &&
           head.data < std::min(in.size(), top + 1 + most_unit_rows) &&
           is_units_row(in, in[head.data], below)) {
        ++head.data;
    }
    if (const std::size_t typed = in.next_typed(head.data); typed < in.size()) {
        head.first_typed = typed;
        head.fits = head.has_header && (head.row_names || fits(row, in[typed]));
    }
    return head;
}

// A title or a detail has one or two pieces, and is more often a phrase than a name is.
bool is_title_of(const Sample& in, std::size_t upper, std::size_t lower, std::size_t typed) {
    const SampleRow& above = in[upper];
    const SampleRow& row = in[lower];
    const bool phrase = contains(above.text, " ") && !contains(row.text, " ") &&
                        (row.used == 1 || contains(above.text, ", "));
    const bool detail =
        above.cells[0].text.ends_with(':') ||
        (upper > 0 && in[upper - 1].typed > 0 && !above.after_gap && above.used == 2);
    return row.words >= above.words &&
           (row.after_gap ||
            (row.used <= 2 && (detail || (std::ranges::none_of(row.cells, looks_like_unit) &&
                                          (phrase || is_no_data(in, row, typed))))));
}

// How many of the columns that the query names it has.
std::int64_t named_in(const Sample& in, const SampleRow& row) {
    return std::ranges::count_if(in.options.named, [&](const std::string& name) {
        return std::ranges::any_of(row.cells,
                                   [&](const Cell& cell) { return are_alike(cell.text, name); });
    });
}

// Among the rows of words just above `typed`, the one that names most of its columns.
std::optional<std::size_t> header_above(const Sample& in, std::size_t typed) {
    std::size_t first = typed;
    while (first > 0 && in[first - 1].typed == 0) {
        --first;
    }
    // The header that pandas writes has no name for the index.
    const auto names = [&](const SampleRow& of) {
        return of.words + (of.kind(0) == CellKind::empty && of.words + 1 == of.used);
    };
    std::optional<std::size_t> best;
    for (std::size_t i = first; i < typed; ++i) {
        const SampleRow& row = in[i];
        const bool title = row.used == 1 && in[typed].used > 1 && in[i + 1].after_gap;
        if (title || !fits(row, in[typed]) || is_ruler(row) ||
            (row.words < 2 && !has_word_above_typed(row, in[typed]))) {
            continue;
        }
        const bool units =
            !row.after_gap &&
            std::cmp_equal(std::ranges::count_if(row.cells, looks_like_unit), row.words);
        const bool asked_for = best && in.options.bad_rows != BadRows::error &&
                               named_in(in, row) > named_in(in, in[*best]);
        if (!best || asked_for ||
            (names(row) > names(in[*best]) ? !units || in[*best].used == 1
                                           : !units && is_title_of(in, *best, i, typed))) {
            best = i;
        }
    }
    return best;
}

// The top of the table whose first typed row is `typed`.
std::size_t top_above(const Sample& in, std::size_t typed) {
    if (const auto header = header_above(in, typed)) {
        return *header;
    }
    // Above are titles, data with nothing but gaps, or a header that does not fit.
    std::size_t top = typed;
    for (std::size_t i = typed; i-- > 0;) {
        const SampleRow& row = in[i];
        const bool phrase =
            contains(row.cells[0].text, " ") && !contains_any(row.cells[0].text, ",;|\t");
        if ((row.used == 1 && row.words == 1 && (in[i + 1].after_gap || phrase)) || is_ruler(row)) {
            break;
        }
        top = row.used > 0 || i == 0 ? i : top;
        if (row.words > 0 && !fits(row, in[typed])) {
            break;
        }
    }
    return top;
}

// Whether the row `header` begins another table, and is neither a bad row nor a repetition.
bool starts_table(const Sample& in, const Head& first, std::size_t header) {
    const SampleRow& top = in[first.top];
    const SampleRow& row = in[header];
    const std::size_t typed = in.next_typed(header);
    const std::size_t unnamed = row.kind(0) == CellKind::empty ? 1 : 0;
    const std::size_t name = top.kind(0) == CellKind::time && row.used > 1 ? 1 : 0; // as in sar
    if ((fits(top, row) && row.cells[name].text == top.cells[name].text) ||
        row.words + unnamed < std::max(row.used, in[typed].used)) {
        return false;
    }
    const bool other_width = !fits(top, in[typed]) || top.used < row.used;
    const bool labels =
        top.used + row.used > 2 && std::all_of(&top, &row, [](const SampleRow& above) {
            return !is_typed(above.kind(0)) || above.used == 1;
        });
    const bool other_kinds = (row.used > 1 && is_typed(in.column_kind(0, typed))) ||
                             (is_typed(top.kind(1)) && in.column_kind(1, typed) != top.kind(1));
    return labels ? other_width || other_kinds || row.after_gap : other_width && row.after_gap;
}

// Whether the first of two tables is only details, such as "Latitude,47.5", of the second.
bool are_details(const Sample& in, const Head& first, std::size_t header) {
    const SampleRow& top = in[first.top];
    if (named_in(in, top) != named_in(in, in[header])) {
        return named_in(in, top) < named_in(in, in[header]);
    }
    const auto lower = in.from(header + 1);
    const auto has_label = [](const SampleRow& row) {
        return label_of(row.cells[0].text) != Label::none;
    };
    if (2 * std::ranges::count_if(lower, has_label) >= std::ssize(lower)) {
        return false;
    }
    const auto upper = in.from(first.data).first(header - std::min(first.data, header));
    if (upper.size() < 2 || lower.size() >= 3 * upper.size() || top.cells[0].text.ends_with(':') ||
        (top.typed > 0 && top.used <= 2) ||
        (upper[0].kind(0) == CellKind::word && in.column_kind(0, header + 1) == CellKind::time)) {
        return true;
    }
    // In a table, some column holds one kind of value, and it is not a place's coordinates.
    for (std::size_t i = 0; i < top.used; ++i) {
        const CellKind kind = upper[0].kind(i);
        if (is_typed(kind) && std::ranges::all_of(upper, [&](const SampleRow& row) {
                return row.used <= top.used &&
                       (row.kind(i) == kind || row.kind(i) < CellKind::word) &&
                       !is_among(row.cells[0].text, "lat|latitude|elevation|altitude");
            })) {
            return false;
        }
    }
    return true;
}

} // namespace

Head find_head(const Sample& in) {
    // A title may have a date in it.
    const bool banner = in.size() > 2 && in[0].typed > 0 && in[0].words > in[0].typed + 1 &&
                        in[1].after_gap && !fits(in[0], in[1]);
    const std::size_t typed = in.next_typed(banner ? 1 : 0);
    if (in.options.skip || typed == in.size()) {
        const auto found = std::ranges::find_if(in.rows, [&](const SampleRow& row) {
            return in.options.skip ? row.used > 0 : row.words > 1;
        });
        return head_at(in,
                       found == in.rows.end() || in.options.strict ? 0 : found - in.rows.begin());
    }
    Head head = head_at(in, banner && typed == 1 ? 1 : top_above(in, typed));
    for (std::size_t row = typed + 2; row < std::min(in.size(), most_title_rows); ++row) {
        const auto header =
            in[row].typed > 0 && in[row - 1].typed == 0 ? header_above(in, row) : std::nullopt;
        if (!header || !starts_table(in, head, *header)) {
            continue;
        }
        if (are_details(in, head, *header)) {
            head = head_at(in, *header);
        } else if (!in.options.footer && !head.doubt &&
                   (in.options.bad_rows == BadRows::error || in[*header].after_gap)) {
            const SampleRow& second = in[*header];
            const auto below = std::ranges::count_if(in.from(*header), &SampleRow::used);
            head.doubt =
                TextError(second.line,
                          ", '{}', starts a second table; say --footer {} to read the "
                          "first, or --skip {} for the second",
                          second.quoted(), in.complete ? std::to_string(below) : "N", second.line);
        }
    }
    return head;
}

} // namespace windrow::io
