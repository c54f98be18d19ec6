// Writes CSV and TSV.
#include "src/io/strings.hpp"
#include "src/io/text/line_writer.hpp"
#include "src/io/text/quoting.hpp"

namespace windrow::io {
namespace {

struct DelimitedLines {
    std::vector<OutputColumn> columns;
    char delimiter;

    char* operator()(char* to, const std::vector<Array>& arrays, Span rows, IsoTime* clocks) const {
        for (std::int64_t row = rows.lo; row < rows.hi; ++row) {
            const char* const line = to;
            to = write_cells(to, arrays, row, clocks) - 1;
            if (to == line) {
                to = std::fill_n(to, 2, '"'); // a blank line would be skipped when read
            }
            *to++ = '\n';
        }
        return to;
    }

    // Each cell with a delimiter after it. `clock` is that of the first time column.
    char* write_cells(char* to, const std::vector<Array>& arrays, std::int64_t row,
                      IsoTime* clock) const {
        const Array* array = arrays.data();
        for (const OutputColumn& column : columns) {
            if (is_present(*array, row)) {
                to = column.kind == Kind::number ? write_number(to, *array, row)
                     : column.kind == Kind::time ? clock->write(to, array->as<std::int64_t>()[row])
                                                 : write_field(to, text_at(*array, row), delimiter);
            }
            *to++ = delimiter;
            clock += column.kind == Kind::time ? 1 : 0;
            ++array;
        }
        return to;
    }
};

class TextWriter final : public LineWriter {
public:
    TextWriter(const File& file, const std::vector<OutputColumn>& columns, char delimiter,
               std::size_t memory, Coauthors coauthors)
        : LineWriter(columns, memory, {DelimitedLines{columns, delimiter}, columns.size(), 2}),
          file_(file), delimiter_(delimiter), coauthors_(std::move(coauthors)) {
        for (const OutputColumn& column : columns_) {
            std::string field(longest_field(column.name), '\0');
            held_.append(field.data(), write_field(field.data(), column.name, delimiter, false));
            held_ += delimiter;
        }
        held_.back() = '\n';
        held_.resize(coauthors_.first() ? held_.size() : 0);
    }

    void finish() override {
        flush();
        std::int64_t last = has_rows_ ? coauthors_.place : 0;
        coauthors_.most({&last, 1});
        file_.write(held_ == "\n" && last == coauthors_.place ? "\"\"\n" : held_);
    }

private:
    // The header waits for the first rows, so that a run that fails early prints nothing. As the
    // last line, one of bare separators or one like "Note: none," would pass for a footer. So its
    // end waits too: if no row follows, its last field becomes "".
    void put(std::string_view text) override {
        const std::string_view line = text.substr(text.rfind('\n', text.size() - 2) + 1);
        const std::size_t filled = line.find_last_not_of(delimiter_, line.size() - 2) + 1;
        const bool waits = filled + 1 < line.size() &&
                           (filled == 0 || contains(line, ": ") || line[0] == '(') &&
                           line.size() - filled == columns_.size();
        file_.write(std::exchange(held_, waits ? "\n" : ""));
        file_.write(text.substr(0, text.size() - held_.size()));
        has_rows_ = true;
    }

    const File& file_;
    char delimiter_;
    Coauthors coauthors_;
    std::string held_;
    bool has_rows_ = false;
};

} // namespace

std::unique_ptr<Writer> text_writer(const OutputFile& output,
                                    const std::vector<OutputColumn>& columns, char delimiter,
                                    std::size_t memory, const Coauthors& coauthors) {
    return std::make_unique<TextWriter>(output.file(), columns, delimiter, memory, coauthors);
}

} // namespace windrow::io
