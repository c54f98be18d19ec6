// Reads Arrow's IPC file and stream formats. A record batch may be of any size, so it is cut into
// pieces, and a file is mapped: Arrow then takes batches that are not compressed where they lie.
#include <sys/mman.h>
#include <sys/stat.h>

#include <cstring>
#include <utility>

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/util/byte_size.h>

#include "src/io/arrow/module/parts.hpp"

namespace windrow::io {
namespace {

class Mapping final : public arrow::Buffer {
public:
    explicit Mapping(const ArrowInput& input) : Buffer(nullptr, 0) {
        struct stat status {};
        if (fstat(input.descriptor, &status) != 0 || status.st_size == 0) {
            throw unreadable(input, "it is empty");
        }
        start_ = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, input.descriptor, 0);
        if (start_ == MAP_FAILED) {
            throw Failure(Cause::system, "cannot map {}: {}", input.name, std::strerror(errno));
        }
        data_ = static_cast<const std::uint8_t*>(start_);
        size_ = capacity_ = status.st_size;
    }
    ~Mapping() override { munmap(start_, size_); }

    // The pages that have been read would otherwise add up in the memory of the process.
    void release_pages() const { madvise(start_, size_, MADV_DONTNEED); }

private:
    void* start_ = nullptr;
};

class Pipe final : public arrow::io::InputStream {
public:
    Pipe(const ArrowInput& input, arrow::MemoryPool* pool) : input_(input), pool_(pool) {}

    arrow::Status Close() override { return {}; }
    bool closed() const override { return false; }
    arrow::Result<std::int64_t> Tell() const override { return position_; }

    arrow::Result<std::int64_t> Read(std::int64_t count, void* to) override {
        const auto got = static_cast<std::int64_t>(input_.read(to, count));
        position_ += got;
        return got;
    }

    arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t count) override {
        auto buffer = checked(arrow::AllocateResizableBuffer(count, pool_));
        check(buffer->Resize(checked(Read(count, buffer->mutable_data())), false));
        return std::shared_ptr<arrow::Buffer>(std::move(buffer));
    }

private:
    const ArrowInput& input_;
    arrow::MemoryPool* pool_;
    std::int64_t position_ = 0;
};

class IpcTable final : public Table {
public:
    explicit IpcTable(ArrowInput input) : input_(std::move(input)) {
        if (input_.descriptor >= 0) {
            mapping_ = std::make_shared<Mapping>(input_);
        }
        open({}, &memory_);
        fields_ = stored_fields(file_ ? *file_->schema() : *stream_->schema());
    }

    const std::vector<StoredField>& fields() const override { return fields_; }
    std::optional<std::int64_t> rows() const override { return std::nullopt; }

    void select(std::vector<Wanted> wanted, Appetite appetite) override {
        selection_ = Selection(std::move(wanted));
        appetite_ = appetite;
        batch_.reset();
        if (mapping_) {
            // Asked for some of the fields, the file reader copies them.
            const bool all = input_.container == Container::ipc_file && lies_in_place();
            reading(input_,
                    [&] { open(all ? std::vector<int>() : selection_.fields(), &memory_); });
        }
    }

    Piece next() override {
        if (mapping_) {
            mapping_->release_pages();
        }
        if (!batch_ || next_row_ == batch_->num_rows()) {
            batch_.reset();
            if (!mapping_ && !first_ && !ended_ && input_.stalls()) {
                return {{}, 0, false, true};
            }
            reading(input_, [this] { read_batch(); });
        }
        if (!batch_) {
            return {{}, 0, true, false, 1};
        }
        const std::int64_t rows =
            std::min(appetite_.rows_of(row_bytes_), batch_->num_rows() - next_row_);
        const auto work = [this, slice = batch_->Slice(next_row_, rows)] {
            return reading(input_, [&] {
                for (const auto& column : slice->columns()) {
                    // Decoding checks the indices of a dictionary.
                    check(column->data()->dictionary ? arrow::Status() : column->ValidateFull());
                }
                return Decoded{{selection_.decode(*slice)}};
            });
        };
        next_row_ += rows;
        return {work, rows * row_bytes_, false, false, share()};
    }

    Batch glance(Wanted wanted) override {
        return reading(input_, [&] {
            while ((!first_ || first_->num_rows() == 0) && !ended_) {
                first_ = next_of_stream();
            }
            const auto all =
                first_ ? first_ : checked(arrow::RecordBatch::MakeEmpty(stream_->schema()));
            const Selection selection({wanted});
            const auto column = checked(all->SelectColumns(selection.fields()));
            check(column->ValidateFull());
            return selection.decode(*column->Slice(0, glance_rows));
        });
    }

private:
    std::shared_ptr<arrow::RecordBatch> next_of_stream() {
        auto batch = ended_ ? nullptr : checked(stream_->Next());
        ended_ = !batch;
        return batch;
    }

    // No `included` fields means all.
    void open(std::vector<int> included, arrow::MemoryPool* pool) {
        arrow::ipc::IpcReadOptions options;
        options.use_threads = false;
        options.memory_pool = pool;
        options.included_fields = std::move(included);
        holds_all_ = options.included_fields.empty();
        batches_read_ = 0;
        ended_ = false;
        if (!mapping_) {
            stream_ = checked(arrow::ipc::RecordBatchStreamReader::Open(
                std::make_shared<Pipe>(input_, pool), options));
            return;
        }
        bytes_ = std::make_shared<arrow::io::BufferReader>(mapping_);
        if (input_.container == Container::ipc_file) {
            file_ = checked(arrow::ipc::RecordBatchFileReader::Open(bytes_, options));
        } else {
            stream_ = checked(arrow::ipc::RecordBatchStreamReader::Open(bytes_, options));
        }
    }

    // True if the file's first batch can be had without any memory.
    bool lies_in_place() {
        reading(input_, [this] { open({}, &no_memory_); });
        return file_->num_record_batches() > 0 && file_->ReadRecordBatch(0).ok();
    }

    void read_batch() {
        if (stream_) {
            batch_ = first_ ? std::exchange(first_, nullptr) : next_of_stream();
        } else if (batches_read_ < file_->num_record_batches()) {
            batch_ = checked(file_->ReadRecordBatch(batches_read_++));
        }
        if (batch_) {
            batch_ = holds_all_ ? checked(batch_->SelectColumns(selection_.fields())) : batch_;
            check(batch_->Validate());
            next_row_ = 0;
            row_bytes_ = 0;
            dictionaries_.resize(batch_->num_columns());
            for (int i = 0; i < batch_->num_columns(); ++i) {
                const auto data = batch_->column_data(i);
                if (data->dictionary && data->dictionary != dictionaries_[i]) {
                    dictionaries_[i] = data->dictionary;
                    check(arrow::MakeArray(data->dictionary)->ValidateFull());
                }
                const arrow::ArrayData& values = data->dictionary ? *data->dictionary : *data;
                row_bytes_ += 9 + 3 * arrow::util::TotalBufferSize(values) /
                                      std::max<std::int64_t>(values.length, 1);
            }
        }
    }

    std::optional<double> share() const {
        if (file_) {
            const double part = double(next_row_) / double(batch_->num_rows() + 1);
            return (batches_read_ - 1 + part) / file_->num_record_batches();
        }
        return bytes_ ? std::optional(double(checked(bytes_->Tell())) / double(mapping_->size()))
                      : std::nullopt;
    }

    ArrowInput input_;
    arrow::ProxyMemoryPool counted_{arrow_pool()};
    arrow::CappedMemoryPool memory_{&counted_, input_.batch_memory};
    arrow::CappedMemoryPool no_memory_{arrow_pool(), 0};
    std::shared_ptr<Mapping> mapping_;
    std::shared_ptr<arrow::io::BufferReader> bytes_;
    std::shared_ptr<arrow::ipc::RecordBatchFileReader> file_;
    std::shared_ptr<arrow::ipc::RecordBatchStreamReader> stream_;
    std::vector<StoredField> fields_;
    bool holds_all_ = true; // its batches have all fields
    int batches_read_ = 0;
    bool ended_ = false;
    std::shared_ptr<arrow::RecordBatch> first_; // of a pipe, glanced at and not yet delivered

    Selection selection_;
    Appetite appetite_;
    std::shared_ptr<arrow::RecordBatch> batch_;
    arrow::ArrayDataVector dictionaries_; // that have been checked; batches often share them
    std::int64_t next_row_ = 0;
    std::int64_t row_bytes_ = 0;
};

} // namespace

std::unique_ptr<Table> ipc_table(const ArrowInput& input) {
    return reading(input, [&] { return std::make_unique<IpcTable>(input); });
}

} // namespace windrow::io
