#include "src/io/text/line_writer.hpp"

#include <bit>

namespace windrow::io {
namespace {

constexpr std::size_t fewest_job_bytes = std::size_t{64} << 10;
constexpr std::size_t most_job_bytes = std::size_t{1} << 20;

} // namespace

LineWriter::LineWriter(std::vector<OutputColumn> columns, std::size_t memory, LineFormat format)
    : columns_(std::move(columns)), format_(std::move(format)), memory_(memory),
      job_bytes_(std::clamp(std::bit_floor(memory / runtime::pipeline_depth()), fewest_job_bytes,
                            most_job_bytes)),
      row_bytes_(format_.frame_bytes) {
    for (const OutputColumn& column : columns_) {
        texts_.insert(texts_.end(), column.kind == Kind::text ? 1 : 0, &column - columns_.data());
        // Both leave room for quotes.
        row_bytes_ += column.kind == Kind::time ? IsoTime::longest : longest_number;
    }
}

void LineWriter::write(Batch batch) {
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

void LineWriter::flush() {
    while (!jobs_.empty()) {
        put(jobs_.take().view);
    }
}

// As many of `rows` as surely fit a job's buffer, and at least one.
LineWriter::Job LineWriter::first_job(const std::vector<Array>& arrays, Span rows) const {
    const std::size_t room = job_bytes_ - shortest_room;
    const std::int64_t most = std::clamp<std::int64_t>(room / row_bytes_, 1, rows.size());
    Job job{{rows.lo, rows.lo + (texts_.empty() ? most : 0)},
            texts_.empty() ? most * row_bytes_ : 0};
    for (; job.rows.size() < most; ++job.rows.hi) {
        std::size_t bytes = job.bytes + row_bytes_;
        for (const std::size_t i : texts_) {
            bytes += is_present(arrays[i], job.rows.hi)
                         ? format_.text_growth * text_at(arrays[i], job.rows.hi).size()
                         : 0;
        }
        if (bytes > room && !job.rows.empty()) {
            break;
        }
        job.bytes = bytes;
    }
    return job;
}

LineWriter::Text LineWriter::format(const std::vector<Array>& arrays, Job job) const {
    std::vector<IsoTime> clocks;
    for (const OutputColumn& column : columns_) {
        if (column.kind == Kind::time) {
            clocks.emplace_back(column.time);
        }
    }
    Text text{runtime::allocate(job.bytes + shortest_room), {}};
    char* const start = reinterpret_cast<char*>(text.memory.get());
    text.view = {start, format_.write(start, arrays, job.rows, clocks.data())};
    return text;
}

} // namespace windrow::io
