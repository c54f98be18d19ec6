// Writes Parquet and Arrow files, one task at a time. They state their types first, so when a
// column widens, the rows so far are read back and written again.
#include <utility>

#include "src/io/arrow/arrow_files.hpp"
#include "src/runtime/jobs.hpp"

namespace windrow::io {
namespace {

class ArrowWriter final : public Writer {
public:
    ArrowWriter(const OutputFile& output, std::vector<OutputColumn> columns, Container container)
        : module_(arrow_module(output.file().name())), output_(output),
          columns_(std::move(columns)), container_(container) {
        if (!output_.is_draft() && may_change_type(columns_)) {
            spool_ = File::scratch();
        }
        start();
    }

    void write(Batch batch) override {
        flush();
        const std::int64_t cells = batch.rows * std::ssize(batch.columns);
        jobs_.submit(cells, [this, batch = std::move(batch)] {
            widen_for(batch);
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
        if (spool_) {
            copy_file(*spool_, output_.file());
        }
    }

private:
    const File& draft() const { return spool_ ? *spool_ : output_.file(); }
    bool can_rewrite() const { return spool_ || output_.is_draft(); }

    void start() {
        size_ = 0;
        encoder_ = module_.encoder(container_, columns_, [this](std::string_view bytes) {
            if (can_rewrite()) {
                draft().write_at(std::exchange(size_, size_ + std::ssize(bytes)), bytes);
            } else {
                draft().write(bytes);
            }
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

    void widen_for(const Batch& batch) {
        bool widened = false;
        for (std::size_t i = 0; i < batch.columns.size(); ++i) {
            OutputColumn& column = columns_[i];
            const Type type = batch.columns[i].type;
            if (column.kind == Kind::number && type != column.type &&
                (ops::is_float(type) || !ops::is_float(column.type))) {
                column.type = type;
                widened = true;
            }
        }
        if (widened) {
            rewrite();
        }
    }

    void rewrite() {
        if (!can_rewrite()) {
            throw std::logic_error("a column that was settled has changed its type");
        }
        encoder_->finish();
        const File old = File::scratch();
        copy_file(draft(), old);
        truncate_file(draft(), 0);
        start();

        const ArrowInput input{old.name(), container_, old.descriptor()};
        std::vector<Wanted> all;
        while (all.size() < columns_.size()) {
            all.push_back({all.size(), columns_[all.size()].kind == Kind::arrow ? Wanted::as_it_is
                                                                                : Wanted::decoded});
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
    const OutputFile& output_;
    std::vector<OutputColumn> columns_;
    Container container_;
    std::optional<File> spool_; // holds back what a stream cannot yet be given
    std::int64_t size_ = 0;
    std::unique_ptr<ArrowEncoder> encoder_;
    runtime::OrderedJobs<bool> jobs_{runtime::JobKind::format};
};

} // namespace

std::unique_ptr<Writer> arrow_writer(const OutputFile& output, std::vector<OutputColumn> columns,
                                     Container container) {
    return std::make_unique<ArrowWriter>(output, std::move(columns), container);
}

} // namespace windrow::io
