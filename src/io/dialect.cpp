#include "src/io/dialect.hpp"

#include "src/io/numbers.hpp"
#include "src/io/records.hpp"

namespace windrow::io {
namespace {

// The separator that splits the first line into the most fields.
char detect_delimiter(std::string_view sample) {
    char best = ',';
    std::size_t most = 1;
    for (const char candidate : {',', '\t', ';', '|'}) {
        std::vector<Cell> cells;
        try {
            Records(sample, candidate).next(cells);
        } catch (const TextError&) {
            continue;
        }
        if (cells.size() > most) {
            best = candidate;
            most = cells.size();
        }
    }
    return best;
}

} // namespace

Dialect detect_dialect(std::string_view sample, const ReadOptions& options) {
    Dialect dialect;
    dialect.header_bytes = sample.starts_with("\xef\xbb\xbf") ? 3 : 0;
    const std::string_view text = sample.substr(dialect.header_bytes);
    dialect.delimiter = options.format == Format::tsv ? '\t' : detect_delimiter(text);

    Records records(text, dialect.delimiter);
    std::vector<Cell> cells;
    records.next(cells);
    const bool header = std::any_of(cells.begin(), cells.end(), [](const Cell& cell) {
        return !NumberColumn({}, false, 1).add(cell.text);
    });
    for (const Cell& cell : cells) {
        if (!cell.quoted && cell.text.find('\r') != std::string_view::npos) {
            throw TextError{
                records.line(),
                ": lines end in a bare carriage return; convert them, as tr '\\r' '\\n' does"};
        }
        dialect.names.push_back(header && !cell.text.empty()
                                    ? cell.unescaped()
                                    : default_name(dialect.names.size(), cells.size()));
    }
    if (header) {
        dialect.header_bytes = sample.size() - records.rest().size();
        dialect.header_lines = records.lines_read();
    }
    return dialect;
}

} // namespace windrow::io
