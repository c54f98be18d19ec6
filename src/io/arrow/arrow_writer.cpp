// Writes Parquet and Arrow files, a task for each group of rows. They state their types first, so
// when a column widens, the rows so far are read back and written again.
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
          most_groups_(
              std::clamp<std::size_t>(memory / group_memory, 1, runtime::pipeline_depth())) {}

    void write(Batch batch) override {
        bool widened = false;
        for (std::size_t i = 0; i < batch.columns.size(); ++i) {
            widened |= columns_[i].widen(batch.columns[i].type);
        }
        if (widened) {
            end_file();
            rewrite();
        }
        encode(std::move(batch));
    }

    void flush() override {
        while (!encoding_.empty()) {
            place_next();
        }
        await_placed();
    }

    void finish() override {
        end_file();
        draft_.release();
    }

private:
    // What a group holds on its way, at most.
    static constexpr std::size_t group_memory = 16 << 20;

    void submit(std::vector<Encoder::Group> groups) {
        for (Encoder::Group& group : groups) {
            if (encoding_.size() == most_groups_) {
                place_next();
            }
            encoding_.submit(group_memory / 16, std::move(group));
        }
        while (encoding_.ready() && (placing_.empty() || placing_.ready())) {
            place_next();
        }
    }

    // In a task too, so that the caller need not wait for the disk. It takes all that are ready.
    void place_next() {
        std::vector ready{encoding_.take()};
        await_placed();
        while (encoding_.ready()) {
            ready.push_back(encoding_.take());
        }
        const auto size = static_cast<std::int64_t>(ready.size() * group_memory / 128);
        placing_.submit(size, [ready = std::move(ready)] {
            std::ranges::for_each(ready, [](const Encoder::Ready& place) { place(); });
            return true;
        });
    }

    void await_placed() {
        if (!placing_.empty()) {
            placing_.take();
        }
    }

    void end_file() {
        submit(encoder_->add(nullptr));
        flush();
        encoder_->finish();
    }

    std::unique_ptr<Encoder> new_encoder() {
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
        submit(encoder_->add(&batch));
    }

    void rewrite() {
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
    std::size_t most_groups_;
    std::int64_t size_ = 0;
    std::unique_ptr<Encoder> encoder_ = new_encoder();
    runtime::OrderedJobs<Encoder::Ready> encoding_{runtime::JobKind::format};
    runtime::OrderedJobs<bool> placing_{runtime::JobKind::format};
};

} // namespace

std::unique_ptr<Writer> arrow_writer(const OutputFile& output, std::vector<OutputColumn> columns,
                                     Format format, std::size_t memory) {
    return std::make_unique<ArrowWriter>(output, std::move(columns), format, memory);
}

} // namespace windrow::io
