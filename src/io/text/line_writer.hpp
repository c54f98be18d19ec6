// What the writers of a line for each row share. Rows are formatted in parallel tasks.
#pragma once

#include <cmath>

#include <fmt/compile.h>

#include "src/io/text/number_spelling.hpp"
#include "src/io/time/iso_time.hpp"
#include "src/io/writer.hpp"
#include "src/runtime/jobs.hpp"

namespace windrow::io {

// For a row that is present. It may overwrite `shortest_room` bytes.
inline char* write_number(char* to, const Array& column, std::int64_t row) {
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

// Tasks use this, and may outlive the rest of a writer.
struct LineFormat {
    // Returns the end of the text. `clocks` are those of the columns of times.
    std::function<char*(char* to, const std::vector<Array>& arrays, Span rows, IsoTime* clocks)>
        write;
    // The most bytes that a row takes besides its cells, and that a byte of text becomes.
    std::size_t frame_bytes;
    std::size_t text_growth;
};

class LineWriter : public Writer {
public:
    LineWriter(std::vector<OutputColumn> columns, std::size_t memory, LineFormat format);

    void write(Batch batch) final;
    void flush() final;

protected:
    // Gets the text of some rows, in order.
    virtual void put(std::string_view text) = 0;

    const std::vector<OutputColumn> columns_;

private:
    struct Job {
        Span rows;
        std::size_t bytes = 0; // that its text cannot exceed
    };
    struct Text {
        runtime::Bytes memory;
        std::string_view view;
    };

    Job first_job(const std::vector<Array>& arrays, Span rows) const;
    Text format(const std::vector<Array>& arrays, Job job) const;

    LineFormat format_;
    std::size_t memory_;
    std::size_t job_bytes_;
    std::size_t row_bytes_;          // at most, apart from text
    std::vector<std::size_t> texts_; // columns
    runtime::OrderedJobs<Text> jobs_{runtime::JobKind::format};
};

} // namespace windrow::io
