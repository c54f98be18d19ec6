#include "src/io/text/dialect.hpp"

#include "src/io/files/encoding.hpp"
#include "src/io/text/footer.hpp"
#include "src/io/text/separators.hpp"

namespace windrow::io {
namespace {

std::string quoted_line(const SampleRow& row) {
    return shown(as_utf8(row.text.substr(0, row.text.find_first_of("\r\n"))));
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

// numpy.savetxt and gnuplot put the names in a comment.
std::vector<Cell> commented_names(const Reading& reading, const TextOptions& options) {
    const SampleRow& top = reading.rows[reading.table.top];
    std::string_view comment = top.comment;
    if (options.header == false || top.cells.size() < 2 || !consume(comment, "#")) {
        return {};
    }
    SampleRows rows = sample_rows(comment, reading.separator, options);
    if (rows.empty() || rows[0].typed > 0 || rows[0].cells.size() != top.cells.size()) {
        return {};
    }
    if (rows[0].kind(0) == CellKind::empty) {
        rows[0].cells[0].text = "#"; // the name of a column that counts the rows
    }
    return rows[0].cells;
}

// A separator at the end of every line does not make a column.
std::size_t table_width(const Reading& reading, const std::vector<Cell>& header) {
    const std::size_t most = reading.rows[reading.table.top].cells.size();
    std::size_t width = 1;
    for (std::size_t i = 0; i < header.size(); ++i) {
        width = header[i].text.empty() ? width : i + 1;
    }
    for (std::size_t row = reading.table.data; row < reading.rows.size(); ++row) {
        width = std::max(width, reading.rows[row].used);
    }
    return std::min(width, most);
}

void name_columns(const Reading& reading, Dialect& dialect) {
    const std::vector<Cell> header = reading.table.has_header
                                         ? reading.rows[reading.table.top].cells
                                         : commented_names(reading, dialect.options);
    const std::size_t width = table_width(reading, header);
    for (std::size_t i = 0; i < width; ++i) {
        const bool named = i < header.size() && !header[i].text.empty();
        dialect.names.push_back(named ? header[i].plain() : default_name(i, width));
        if (reading.table.has_header) {
            dialect.header.emplace_back(header[i].text);
        }
    }
}

void remark_on_rows(const Reading& reading, std::int64_t skipped, Dialect& dialect) {
    const auto& [separator, rows, table] = reading;
    const auto remark = [&](const SampleRow& row, const std::string& what) {
        dialect.remarks.push_back(
            {skipped + row.lines.lo, fmt::format(", '{}', {}", quoted_line(row), what)});
    };
    const SampleRow* const top = &rows[table.top];
    const auto is_used = [](const SampleRow& row) { return row.used > 0; };
    if (const SampleRow* title = std::find_if(rows.data(), top, is_used); title != top) {
        remark(*title, fmt::format("is skipped: the table starts on line {} (--skip overrides)",
                                   skipped + top->lines.lo + 1));
    }
    for (std::size_t row = table.top + 1; row < table.data; ++row) {
        remark(rows[row], "is skipped as part of the header");
    }
    if (table.has_header && table.first_typed > table.data) {
        const SampleRow& first = rows[table.data];
        if (is_dashes(first)) {
            remark(first, "is read as missing values, not as units");
        } else if (first.words >= dialect.names.size() &&
                   has_word_above_typed(first, rows[table.data + 1])) {
            remark(first, fmt::format("is read as data; if it is the header, say --skip {}",
                                      skipped + first.lines.lo));
        }
    }
    const SampleRow* total = nullptr;
    for (std::size_t row = table.data; row < rows.size() && !dialect.totals_are_data; ++row) {
        if (is_total(rows[row].cells, dialect)) {
            total = total != nullptr ? total : &rows[row];
        } else if (total != nullptr && rows[row].typed > 0 && !dialect.typed_start) {
            dialect.totals_are_data = true;
            remark(*total, "is read as data, as is every other row of totals");
        }
    }
}

} // namespace

Dialect detect_dialect(std::string_view sample, const ReadOptions& options) {
    Dialect dialect;
    dialect.options = options.text;
    std::optional<char> given = options.text.delimiter;
    std::string_view text = sample;
    std::int64_t skipped = 0;
    for (; !text.empty(); ++skipped) {
        const std::size_t length = first_line(text);
        const std::optional<char> declared = declared_separator(text.substr(0, length));
        if (skipped >= options.text.skip.value_or(0) && !declared) {
            break;
        }
        given = given ? given : declared;
        text.remove_prefix(length);
    }
    given = !given && options.format == Format::tsv ? '\t' : given;

    Reading reading;
    try {
        reading = best_reading(text, given, options.text);
    } catch (TextError& error) {
        error.line += skipped;
        throw;
    }
    const auto& [separator, rows, table] = reading;
    if (rows.empty()) {
        return dialect;
    }
    const SampleRow& top = rows[table.top];
    if (table.doubtful) {
        throw TextError{skipped + top.lines.lo,
                        fmt::format(", '{}', may be a header or data; say --header or --no-header",
                                    quoted_line(top))};
    }
    dialect.separator = separator;
    name_columns(reading, dialect);
    const SampleRow& last_above = rows[table.has_header ? table.data - 1 : table.top];
    dialect.header_bytes =
        (table.has_header ? last_above.text.end() : top.text.begin()) - sample.begin();
    dialect.header_lines = skipped + (table.has_header ? last_above.lines.hi : top.lines.lo);
    dialect.has_data = table.first_typed ||
                       (table.data < rows.size() && rows.back().used > 0 && rows.back().words == 0);
    dialect.typed_start = is_typed(column_kind(rows, table.data, 0));
    if (table.has_header && !table.fits) {
        dialect.width_hint =
            fmt::format("; if line {} is not the header, say --skip {}, or else check --delimiter",
                        skipped + top.lines.lo + 1, skipped + top.lines.hi);
    }
    remark_on_rows(reading, skipped, dialect);
    return dialect;
}

} // namespace windrow::io
