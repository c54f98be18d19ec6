// Writes Parquet and Arrow files, one task at a time. They state their types first, so when a
// column widens, the rows so far are read back and written again.
#include "src/io/arrow/arrow_files.hpp"
#include "src/runtime/jobs.hpp"

namespace windrow::io {
namespace {

class ArrowWriter final : public Writer {
public:
    ArrowWriter(const OutputFile& output, std::vector<OutputColumn> columns, Container container)
        : module_(arrow_module(output.file().name())), columns_(std::move(columns)),
          container_(container),
          draft_(output, std::ranges::any_of(columns_, &OutputColumn::may_widen)) {}

    void write(Batch batch) override {
        flush();
        const std::int64_t cells = batch.rows * std::ssize(batch.columns);
        jobs_.submit(cells, [this, batch = std::move(batch)] {
            bool widened = false;
            for (std::size_t i = 0; i < batch.columns.size(); ++i) {
                widened |= columns_[i].widen(batch.columns[i].type);
            }
            if (widened) {
                rewrite();
            }
            encode(batch);
            return true;
        });
    }

    void flush() override {
        if (!jobs_.empty()) {
            jobs_.take();
        }
    }

    void finish() override {
        flush();
        encoder_->finish();
        draft_.release();
    }

private:
    std::unique_ptr<ArrowEncoder> new_encoder() {
        size_ = 0;
        return module_.encoder(container_, columns_, [this](std::string_view bytes) {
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
        const File& file = draft_.file();
        encoder_->finish();
        const File old = File::scratch();
        file.copy_to(old);
        file.truncate(0);
        encoder_ = new_encoder();

        const ArrowInput input{old.name(), container_, old.descriptor()};
        std::vector<Wanted> all;
        all.reserve(columns_.size());
        for (const OutputColumn& column : columns_) {
            all.push_back(
                {all.size(), column.kind == Kind::arrow ? Wanted::as_it_is : Wanted::decoded});
        }
        module_.table(input)->scan(all, [this](const Batch& batch) {
            encode(as_written(batch));
            return true;
        });
    }

    Batch as_written(Batch batch) const {
        for (std::size_t i = 0; i < columns_.size(); ++i) {
            Array& array = batch.columns[i];
            array.add_validity(batch.rows, batch.rows); // or an undefined float would go missing
            if (container_ == Container::parquet && columns_[i].kind == Kind::time &&
                columns_[i].time.ticks_per_second == 1) { // Parquet holds them as milliseconds
                std::for_each_n(array.as<std::int64_t>(), batch.rows, [](auto& t) { t /= 1000; });
            }
        }
        return batch;
    }

    const ArrowModule& module_;
    std::vector<OutputColumn> columns_;
    Container container_;
    Draft draft_;
    std::int64_t size_ = 0;
    std::unique_ptr<ArrowEncoder> encoder_ = new_encoder();
    runtime::OrderedJobs<bool> jobs_{runtime::JobKind::format};
};

} // namespace

std::unique_ptr<Writer> arrow_writer(const OutputFile& output, std::vector<OutputColumn> columns,
                                     Container container) {
    return std::make_unique<ArrowWriter>(output, std::move(columns), container);
}

} // namespace windrow::io
