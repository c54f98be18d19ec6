// Writes CSV and TSV. Rows are formatted in parallel tasks.
#include <cmath>
#include <utility>

#include <fmt/compile.h>

#include "src/io/writer.hpp"
#include "src/runtime/jobs.hpp"

namespace windrow::io {
namespace {

constexpr std::int64_t cells_per_job = 1 << 15;
constexpr std::size_t longest_cell = 32; // "-2.2250738585072014e-308" and its separator

struct Text {
    runtime::Bytes memory;
    std::string_view view;
};

char* format_cell(char* to, const Array& column, std::int64_t row) {
    if (column.valid && column.validity()[row] == 0) {
        return to;
    }
    return ops::visit(column.type, [&]<class T>(T /*type*/) {
        const T value = column.as<T>()[row];
        if constexpr (std::is_floating_point_v<T>) {
            if (std::isnan(value) && !column.valid) {
                return to;
            }
        }
        return fmt::format_to(to, FMT_COMPILE("{}"), value);
    });
}

Text format_rows(const std::vector<Array>& columns, Span rows, char delimiter) {
    Text text{runtime::allocate(rows.size() * columns.size() * longest_cell), {}};
    char* const start = reinterpret_cast<char*>(text.memory.get());
    char* next = start;
    for (std::int64_t row = rows.lo; row < rows.hi; ++row) {
        const char* const line = next;
        for (const Array& column : columns) {
            next = format_cell(next, column, row);
            *next++ = delimiter;
        }
        if (--next == line) {
            next = std::fill_n(next, 2, '"'); // a blank line would be skipped when read
        }
        *next++ = '\n';
    }
    text.view = {start, next};
    return text;
}

std::string as_field(std::string_view text, char delimiter) {
    if (text.find_first_of(std::string{delimiter, '"', '\n', '\r'}) == std::string_view::npos) {
        return std::string(text);
    }
    std::string field = "\"";
    for (const char c : text) {
        field.append(c == '"' ? 2 : 1, c);
    }
    return field + '"';
}

class TextWriter final : public Writer {
public:
    TextWriter(const File& file, const std::vector<OutputColumn>& columns, char delimiter)
        : file_(file), delimiter_(delimiter) {
        for (const OutputColumn& column : columns) {
            header_ += as_field(column.name, delimiter) + delimiter;
        }
        header_.back() = '\n';
    }

    void write(Batch batch) override {
        const std::int64_t width = std::ssize(batch.columns);
        const auto columns = std::make_shared<const std::vector<Array>>(std::move(batch.columns));
        for (Span rows{}; rows.hi < batch.rows;) {
            rows = {rows.hi, std::min(rows.hi + ops::divide_up(cells_per_job, width), batch.rows)};
            jobs_.submit(rows.size() * width, [columns, rows, delimiter = delimiter_] {
                return format_rows(*columns, rows, delimiter);
            });
            while (jobs_.full() || jobs_.ready()) {
                put(jobs_.take().view);
            }
        }
    }

    void flush() override {
        while (!jobs_.empty()) {
            put(jobs_.take().view);
        }
    }

    void finish() override {
        flush();
        put({});
    }

private:
    // The header waits for the first rows, so that a run that fails early prints nothing.
    void put(std::string_view text) {
        file_.write(std::exchange(header_, {}));
        file_.write(text);
    }

    const File& file_;
    char delimiter_;
    std::string header_;
    runtime::OrderedJobs<Text> jobs_{runtime::JobKind::format};
};

} // namespace

std::unique_ptr<Writer> text_writer(const OutputFile& output,
                                    const std::vector<OutputColumn>& columns, char delimiter) {
    return std::make_unique<TextWriter>(output.file(), columns, delimiter);
}

} // namespace windrow::io
