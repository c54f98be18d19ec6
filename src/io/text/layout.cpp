#include "src/io/text/layout.hpp"

#include <tuple>

#include "src/io/text/quoting.hpp"
#include "src/io/text/sample.hpp"

namespace windrow::io {
namespace {

// The sample under one separator, with the measures by which it is compared to others.
struct Reading : Sample {
    explicit Reading(Sample sample)
        : Sample(std::move(sample)), head(rows.empty() ? Head{} : find_head(*this)) {
        width = rows.empty() ? 0 : rows[head.first_typed.value_or(head.top)].cells.size();
        for (const SampleRow& row : from(head.data)) {
            data_rows += row.used > 0 ? 1 : 0;
            typed_rows += row.cells.size() == width && row.typed == width ? 1 : 0;
            for (std::size_t k = 0; row.cells.size() == width && k < width; ++k) {
                typed_bytes += is_typed(row.kinds[k]) ? row.cells[k].text.size() + 1 : 0;
            }
        }
    }

    bool has_names() const { return head.fits && width > 1; }
    // A line of single words above rows of its width, whatever those hold.
    bool is_regular() const {
        return width > 1 && rows[0].words == width &&
               std::ranges::none_of(
                   rows[0].cells,
                   [](const Cell& cell) { return contains_any(cell.text, " ,;|\t"); }) &&
               std::ranges::all_of(rows,
                                   [&](const auto& row) { return row.cells.size() == width; });
    }
    bool mostly_typed() const { return 2 * typed_rows > data_rows; }

    Head head;
    std::size_t width = 0;
    std::size_t data_rows = 0;
    std::size_t typed_rows = 0;  // with nothing but numbers and times
    std::size_t typed_bytes = 0; // the right separator breaks none of them, and joins none
};

// Spaces also occur inside fields, so it takes more to believe in them.
bool is_better(const Reading& aligned, const Reading& delimited) {
    if (aligned.width < 2 || aligned.typed_bytes == 0) {
        return false;
    }
    const bool single = delimited.width == 1;
    if (single && delimited.head.fits && delimited.mostly_typed()) {
        return aligned.has_names() && aligned.typed_bytes >= delimited.typed_bytes;
    }
    return delimited.typed_bytes == 0 ||
           ((aligned.has_names() || aligned.mostly_typed()) &&
            aligned.typed_bytes + (single ? 1 : 0) > delimited.typed_bytes);
}

// One name above numbers such as 1,5 or 1,002.5, whose commas separate nothing.
bool is_one_column(const Reading& single, const Reading& commas, const TextOptions& options) {
    if (single.rows.empty() || !single.mostly_typed() || !single.head.has_header) {
        return single.mostly_typed() && options.decimal == ',';
    }
    const SampleRow& top = single.rows[single.head.top];
    if (contains_any(top.cells[0].text, ",;|\t") && !top.cells[0].quoted) {
        return false;
    }
    if (commas.width != 2 || commas.typed_rows < commas.data_rows || options.decimal ||
        options.header || options.skip) {
        return true;
    }
    if (!single.rows[single.head.data].after_gap && contains(top.cells[0].text, " ")) {
        throw TextError(top.line,
                        " may name one column with decimal commas, or be a title above two "
                        "columns; say --decimal , or --skip {}",
                        top.line + top.lines);
    }
    return !single.rows[single.head.data].after_gap;
}

// The best is that under which the header fits the rows, and most bytes are numbers and times.
Reading best_reading(std::string_view text, std::int64_t line, bool whole,
                     const TextOptions& options, std::string_view comment) {
    using enum Separator::Joins;
    const auto best_of = [&](std::string_view marks, std::initializer_list<Separator::Joins> ways) {
        const auto rank = [](const Reading& of) {
            const bool aligned = of.separator.mark == Separator::blanks;
            return std::tuple(of.width > 1,
                              of.has_names() && (aligned || !of[of.head.data].after_gap),
                              of.typed_bytes, of.has_names(), aligned ? 0 : of.width);
        };
        std::optional<Reading> best;
        for (const char mark : marks) {
            for (const Separator::Joins joins : ways) {
                if (best && mark != Separator::blanks && !contains(text, {&mark, 1})) {
                    continue;
                }
                Reading other(Sample(text, line, whole, {mark, joins, comment}, options));
                if (!best || (other.width > 1 && rank(other) > rank(*best))) {
                    best.emplace(std::move(other));
                }
            }
        }
        return best.value();
    };
    const auto aligned = [&] { return best_of(" ", {date_and_clock, nothing, everything}); };
    if (options.delimiter) {
        return *options.delimiter == Separator::blanks
                   ? aligned()
                   : best_of({&*options.delimiter, 1}, {nothing});
    }
    for (const char* const mark : {",", "\t"}) {
        if (Reading reading = best_of(mark, {nothing}); reading.is_regular()) {
            return reading;
        }
    }
    Reading best = best_of(",\t;|", {nothing});
    if (best.has_names()) {
        return best;
    }
    if (Reading spaced = aligned(); is_better(spaced, best)) {
        return spaced;
    }
    Reading single = best_of({&Separator::none, 1}, {nothing});
    return best.separator.mark == ',' && is_one_column(single, best, options) ? single : best;
}

// Excel's "sep=;".
std::optional<char> declared_separator(std::string_view line) {
    line = line.substr(0, line.find_first_of("\r\n"));
    const bool quoted = consume(line, "\"");
    if (line.size() < 5 || !equal_ignoring_case(line.substr(0, 4), "sep=") || line[4] == '"' ||
        (line.size() > 5 && line[5] != (quoted ? '"' : line[4]))) {
        return std::nullopt;
    }
    return line[4];
}

// The header, or the comment in which numpy.savetxt and gnuplot put the names.
std::vector<Cell> name_cells(const Reading& reading, const TextOptions& options) {
    const SampleRow& top = reading.rows[reading.head.top];
    std::vector<Cell> cells = top.cells;
    if (reading.head.has_header) {
        cells.insert(cells.begin(), reading.head.row_names ? 1 : 0, Cell{});
        return cells;
    }
    const Sample comment(top.comment, 0, false, reading.separator, options);
    if (options.header == false || cells.size() < 2 || comment.rows.empty() ||
        comment.rows[0].typed > 0 || comment.rows[0].cells.size() != cells.size()) {
        return {};
    }
    cells = comment.rows[0].cells;
    cells[0].text = cells[0].text.empty() ? "#" : cells[0].text; // of a column that counts the rows
    return cells;
}

void describe_columns(const Reading& reading, Layout& layout) {
    const Head& head = reading.head;
    const std::vector<Cell> names = name_cells(reading, layout.options);
    // A separator at the end of every line does not make a column.
    const std::size_t most = std::max(names.size(), reading.rows[head.top].cells.size());
    std::size_t width = layout.options.strict ? most : 1;
    for (std::size_t i = 0; i < names.size(); ++i) {
        width = std::max(width, names[i].text.empty() ? 0 : i + 1);
    }
    const char mark = reading.separator.mark;
    layout.own_quoting = head.has_header && head.top == 0 && (mark == ',' || mark == '\t') &&
                         contains(reading.rows[0].text, "_");
    for (std::size_t i = head.top; i < reading.rows.size(); ++i) {
        const SampleRow& row = reading.rows[i];
        width = std::clamp(i < head.data ? 0 : row.used, width, most);
        for (const Cell& cell : row.cells) {
            layout.own_quoting &= is_own_field(cell.plain(), cell.quoted, mark, i >= head.data);
        }
    }
    for (std::size_t i = 0; i < width; ++i) {
        const bool named = i < names.size() && !names[i].text.empty();
        const std::string& name = layout.names.emplace_back(
            named ? unguarded(names[i].plain(), layout.own_quoting && names[i].quoted)
                  : default_name(i, width));
        const CellKind kind = layout.kinds.emplace_back(reading.column_kind(i, head.data));
        const std::vector<std::string>& keys = layout.options.keys;
        layout.keys.push_back(std::ranges::any_of(keys, [&](const std::string& key) {
            return key == std::to_string(i + 1) || are_alike(key, name);
        }));
        if (width > 1 && (i == 0 || (kind == CellKind::word && layout.label_columns.size() < 3))) {
            layout.label_columns.push_back(i);
        }
    }
}

void describe_head(const Reading& reading, Layout& layout) {
    const std::vector<SampleRow>& rows = reading.rows;
    const Head& head = reading.head;
    const SampleRow& top = rows[head.top];
    std::vector<TextError>& remarks = layout.remarks;
    for (std::size_t i = 0; i < head.data && !layout.options.strict; ++i) {
        const SampleRow& row = rows[i];
        if (row.words > 0 && (row.typed == 0 || i == head.top)) {
            std::vector<std::string>& cells = layout.head_rows.emplace_back();
            std::for_each_n(row.cells.begin(), row.used,
                            [&](const Cell& cell) { cells.emplace_back(cell.text); });
        }
        if (i > head.top) {
            remarks.push_back({row.line,
                               ", '{}', is skipped as part of the header (--strict overrides)",
                               row.quoted()});
        } else if (i < head.top && row.used > 0 && remarks.empty()) {
            remarks.push_back({row.line,
                               ", '{}', is skipped: the table starts on line {} (--skip overrides)",
                               row.quoted(), top.line + 1});
        }
    }
    if (head.has_header && head.first_typed > head.data &&
        rows[head.data].words >= layout.width()) {
        const SampleRow& row = rows[head.data];
        remarks.push_back({row.line, ", '{}', is read as data; if it is the header, say --skip {}",
                           row.quoted(), row.line});
    }
    layout.width_advice =
        head.has_header && head.first_typed && !head.fits
            ? fmt::format("if line {} is not the header, say --skip {}, or else check --delimiter",
                          top.line + 1, top.line + top.lines)
            : "if it is no data, say --footer N for the last N rows, or --comment with the start "
              "of such lines";
}

} // namespace

Layout find_layout(std::string_view text, bool whole, const ReadOptions& told) {
    Layout layout;
    TextOptions& options = layout.options = told.text;
    if (options.strict) {
        options.skip = options.skip.value_or(0);
        options.header = options.header.value_or(true);
        options.footer = options.footer.value_or(0);
        options.comment = options.comment.value_or("");
    }
    std::string_view rest = text;
    std::int64_t skipped = 0;
    for (; !rest.empty(); ++skipped) {
        const auto declared = options.strict ? std::nullopt : declared_separator(rest);
        if (skipped >= options.skip.value_or(0) && !declared) {
            break;
        }
        options.delimiter = options.delimiter ? options.delimiter : declared;
        rest.remove_prefix(first_line(rest));
    }
    if (!options.delimiter && (options.strict || told.format == Format::tsv)) {
        options.delimiter = told.format == Format::tsv ? '\t' : ',';
    }
    const std::string_view comment = told.text.comment ? std::string_view(*told.text.comment) : "";
    const Reading reading = best_reading(rest, skipped, whole, options, comment);
    const std::vector<SampleRow>& rows = reading.rows;
    const Head& head = reading.head;
    if (rows.empty()) {
        return layout;
    }
    if (head.doubt) {
        throw TextError(*head.doubt);
    }
    layout.separator = reading.separator;
    layout.has_header = head.has_header;
    layout.row_names = head.row_names;
    describe_columns(reading, layout);
    describe_head(reading, layout);
    const SampleRow& edge = rows[head.has_header ? head.data - 1 : head.top];
    layout.head_bytes = (head.has_header ? edge.text.end() : edge.text.begin()) - text.begin();
    layout.head_lines = head.has_header ? edge.line + edge.lines : edge.line;
    const std::string_view above = text.substr(0, rows[head.top].text.begin() - text.begin());
    layout.drops_head =
        head.data > head.top + 1 ||
        std::ranges::any_of(declared_separator(above) ? above.substr(first_line(above)) : above,
                            [](char c) { return !is_blank(c) && c != '\n'; });
    layout.has_data = head.first_typed ||
                      (head.data < rows.size() && rows.back().used > 0 && rows.back().words == 0);

    // In a single column, a blank line is how many programs write a missing value.
    const bool double_spaced =
        contains(text, "\r\r\n") ||
        (rows.size() > head.data + 3 &&
         std::ranges::all_of(reading.from(head.top + 1), &SampleRow::after_gap));
    if (!options.blank_lines && options.strict && layout.width() == 1) {
        options.blank_lines = BlankLines::missing;
    } else if (layout.width() > 1
                   ? !options.strict
                   : !options.blank_lines && (double_spaced || !options.positions_matter)) {
        options.blank_lines = BlankLines::skip;
    }
    return layout;
}

} // namespace windrow::io
