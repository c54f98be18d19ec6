// Writes Parquet and Arrow files, one task at a time. They state their types first, so when a
// column widens, the rows so far are read back and written again.
#include "src/io/arrow/arrow_files.hpp"
#include "src/runtime/jobs.hpp"

namespace windrow::io {
namespace {

class ArrowWriter final : public Writer {
public:
    ArrowWriter(const OutputFile& output, std::vector<OutputColumn> columns, Format format,
                std::size_t memory)
        : module_(arrow_module(output.file().name())), columns_(std::move(columns)),
          format_(format), draft_(output, std::ranges::any_of(columns_, &OutputColumn::may_widen)),
          most_waiting_bytes_(std::min<std::size_t>(memory / 4, 8 << 20)) {}

    // Batches wait while a task compresses a row group, so that the caller need not.
    void write(Batch batch) override {
        waiting_bytes_ += bytes_in(batch);
        waiting_.push_back(std::move(batch));
        if (jobs_.empty() || jobs_.ready() ||
            std::cmp_greater(waiting_bytes_, most_waiting_bytes_)) {
            submit_waiting();
        }
    }

    void flush() override {
        while (!jobs_.empty() || !waiting_.empty()) {
            submit_waiting();
        }
    }

    void finish() override {
        flush();
        encoder_->finish();
        draft_.release();
    }

private:
    // After the task before it has ended.
    void submit_waiting() {
        if (!jobs_.empty()) {
            jobs_.take();
        }
        if (!waiting_.empty()) {
            jobs_.submit(std::exchange(waiting_bytes_, 0) / 8,
                         [this, batches = std::exchange(waiting_, {})] {
                             std::ranges::for_each(batches,
                                                   std::bind_front(&ArrowWriter::take, this));
                             return true;
                         });
        }
    }

    void take(const Batch& batch) {
        bool widened = false;
        for (std::size_t i = 0; i < batch.columns.size(); ++i) {
            widened |= columns_[i].widen(batch.columns[i].type);
        }
        if (widened) {
            rewrite();
        }
        encode(batch);
    }

    std::unique_ptr<Writer> new_encoder() {
        size_ = 0;
        return module_.encoder(format_, columns_, [this](std::string_view bytes) {
            draft_.append(std::exchange(size_, size_ + std::ssize(bytes)), bytes);
        });
    }

    void encode(Batch batch) {
        for (std::size_t i = 0; i < batch.columns.size(); ++i) {
            if (columns_[i].kind == Kind::number) {
                batch.columns[i] = converted(batch.columns[i], batch.rows, columns_[i].type);
            }
        }
        encoder_->write(batch);
    }

    void rewrite() {
        encoder_->finish();
        Source old(draft_.file());
        old.spool();
        draft_.file().truncate(0);
        encoder_ = new_encoder();
        std::vector<Wanted> all;
        all.reserve(columns_.size());
        for (const OutputColumn& column : columns_) {
            all.push_back({all.size(), false, column.kind == Kind::arrow});
        }
        module_.table(old, format_, 0)->scan(all, [this](const Batch& batch) {
            encode(as_written(batch));
            return true;
        });
    }

    Batch as_written(Batch batch) const {
        for (std::size_t i = 0; i < columns_.size(); ++i) {
            Array& array = batch.columns[i];
            array.add_validity(batch.rows, batch.rows); // or an undefined float would go missing
            if (format_ == Format::parquet && columns_[i].kind == Kind::time &&
                columns_[i].time.ticks_per_second == 1) { // Parquet holds them as milliseconds
                std::for_each_n(array.as<std::int64_t>(), batch.rows, [](auto& t) { t /= 1000; });
            }
        }
        return batch;
    }

    const ArrowModule& module_;
    std::vector<OutputColumn> columns_;
    Format format_;
    Draft draft_;
    std::size_t most_waiting_bytes_;
    std::vector<Batch> waiting_;
    std::int64_t waiting_bytes_ = 0;
    std::int64_t size_ = 0;
    std::unique_ptr<Writer> encoder_ = new_encoder();
    runtime::OrderedJobs<bool> jobs_{runtime::JobKind::format};
};

} // namespace

std::unique_ptr<Writer> arrow_writer(const OutputFile& output, std::vector<OutputColumn> columns,
                                     Format format, std::size_t memory) {
    return std::make_unique<ArrowWriter>(output, std::move(columns), format, memory);
}

} // namespace windrow::io
