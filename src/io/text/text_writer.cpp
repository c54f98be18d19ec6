// Writes CSV and TSV. Rows are formatted in parallel tasks.
#include <bit>
#include <cmath>
#include <utility>

#include <fmt/compile.h>

#include "src/io/strings.hpp"
#include "src/io/text/number_spelling.hpp"
#include "src/io/text/quoting.hpp"
#include "src/io/time/iso_time.hpp"
#include "src/io/writer.hpp"
#include "src/runtime/jobs.hpp"

namespace windrow::io {
namespace {

constexpr std::size_t fewest_job_bytes = std::size_t{64} << 10;
constexpr std::size_t most_job_bytes = std::size_t{1} << 20;

struct Text {
    runtime::Bytes memory;
    std::string_view view;
};

char* write_number(char* to, const Array& column, std::int64_t row) {
    return ops::visit(column.type, [&]<class T>(T /*type*/) {
        const T value = column.as<T>()[row];
        if constexpr (std::is_floating_point_v<T>) {
            if (std::isnan(value)) {
                return column.valid ? std::copy_n("nan", 3, to) : to;
            }
        }
        if constexpr (std::is_same_v<T, double>) {
            return write_shortest(to, value);
        } else {
            return fmt::format_to(to, FMT_COMPILE("{}"), value);
        }
    });
}

class TextWriter final : public Writer {
public:
    TextWriter(const File& file, std::vector<OutputColumn> columns, char delimiter,
               std::size_t memory, Coauthors coauthors)
        : file_(file), columns_(std::move(columns)), delimiter_(delimiter), memory_(memory),
          coauthors_(std::move(coauthors)),
          job_bytes_(std::clamp(std::bit_floor(memory / runtime::pipeline_depth()),
                                fewest_job_bytes, most_job_bytes)) {
        for (const OutputColumn& column : columns_) {
            std::string field(longest_field(column.name), '\0');
            held_.append(field.data(), write_field(field.data(), column.name, delimiter, false));
            held_ += delimiter;
            texts_.insert(texts_.end(), column.kind == Kind::text ? 1 : 0,
                          &column - columns_.data());
            row_bytes_ += 1 + (column.kind == Kind::time ? IsoTime::longest : longest_number);
        }
        held_.back() = '\n';
        held_.resize(coauthors_.first() ? held_.size() : 0);
    }

    void write(Batch batch) override {
        const auto arrays = std::make_shared<const std::vector<Array>>(std::move(batch.columns));
        for (Job job{}; job.rows.hi < batch.rows;) {
            job = first_job(*arrays, {job.rows.hi, batch.rows});
            while (jobs_.full() || jobs_.ready() ||
                   (!jobs_.empty() && jobs_.held() + job.bytes > memory_)) {
                put(jobs_.take().view);
            }
            jobs_.submit(
                job.rows.size() * std::ssize(columns_),
                [this, arrays, job] { return format(*arrays, job); }, job.bytes);
        }
    }

    void flush() override {
        while (!jobs_.empty()) {
            put(jobs_.take().view);
        }
    }

    void finish() override {
        flush();
        std::int64_t last = has_rows_ ? coauthors_.place : 0;
        coauthors_.most({&last, 1});
        file_.write(held_ == "\n" && last == coauthors_.place ? "\"\"\n" : held_);
    }

private:
    struct Job {
        Span rows;
        std::size_t bytes = 0; // that its text cannot exceed
    };

    // As many of `rows` as surely fit a job's buffer, and at least one.
    Job first_job(const std::vector<Array>& arrays, Span rows) const {
        const std::size_t room = job_bytes_ - shortest_room;
        const std::int64_t most = std::clamp<std::int64_t>(room / row_bytes_, 1, rows.size());
        Job job{{rows.lo, rows.lo + (texts_.empty() ? most : 0)},
                texts_.empty() ? most * row_bytes_ : 0};
        for (; job.rows.size() < most; ++job.rows.hi) {
            std::size_t bytes = job.bytes + row_bytes_;
            for (const std::size_t i : texts_) {
                bytes += is_present(arrays[i], job.rows.hi)
                             ? longest_field(text_at(arrays[i], job.rows.hi))
                             : 0;
            }
            if (bytes > room && !job.rows.empty()) {
                break;
            }
            job.bytes = bytes;
        }
        return job;
    }

    Text format(const std::vector<Array>& arrays, Job job) const {
        std::vector<IsoTime> clocks;
        for (const OutputColumn& column : columns_) {
            if (column.kind == Kind::time) {
                clocks.emplace_back(column.time);
            }
        }
        Text text{runtime::allocate(job.bytes + shortest_room), {}};
        char* const start = reinterpret_cast<char*>(text.memory.get());
        char* next = start;
        for (std::int64_t row = job.rows.lo; row < job.rows.hi; ++row) {
            const char* const line = next;
            next = write_cells(next, arrays, row, clocks.data()) - 1;
            if (next == line) {
                next = std::fill_n(next, 2, '"'); // a blank line would be skipped when read
            }
            *next++ = '\n';
        }
        text.view = {start, next};
        return text;
    }

    // Each cell with a delimiter after it. `clock` is that of the first time column.
    char* write_cells(char* to, const std::vector<Array>& arrays, std::int64_t row,
                      IsoTime* clock) const {
        const Array* array = arrays.data();
        for (const OutputColumn& column : columns_) {
            if (is_present(*array, row)) {
                to = column.kind == Kind::number ? write_number(to, *array, row)
                     : column.kind == Kind::time
                         ? clock->write(to, array->as<std::int64_t>()[row])
                         : write_field(to, text_at(*array, row), delimiter_);
            }
            *to++ = delimiter_;
            clock += column.kind == Kind::time ? 1 : 0;
            ++array;
        }
        return to;
    }

    // The header waits for the first rows, so that a run that fails early prints nothing. As the
    // last line, one of bare separators or one like "Note: none," would pass for a footer. So its
    // end waits too: if no row follows, its last field becomes "".
    void put(std::string_view text) {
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
    std::vector<OutputColumn> columns_;
    char delimiter_;
    std::size_t memory_;
    Coauthors coauthors_;
    std::size_t job_bytes_;
    std::size_t row_bytes_ = 0;      // at most, apart from text
    std::vector<std::size_t> texts_; // columns
    std::string held_;
    bool has_rows_ = false;
    runtime::OrderedJobs<Text> jobs_{runtime::JobKind::format};
};

} // namespace

std::unique_ptr<Writer> text_writer(const OutputFile& output, std::vector<OutputColumn> columns,
                                    char delimiter, std::size_t memory,
                                    const Coauthors& coauthors) {
    return std::make_unique<TextWriter>(output.file(), std::move(columns), delimiter, memory,
                                        coauthors);
}

} // namespace windrow::io
