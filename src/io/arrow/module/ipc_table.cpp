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

    // The page in which a file ends reads as zeros, without a signal.
    void check_size(const ArrowInput& input) const {
        if (struct stat status{}; fstat(input.descriptor, &status) != 0 || status.st_size < size_) {
            throw Failure(Cause::data, "{} was truncated while it was being read", input.name);
        }
    }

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

// RecordBatch::MakeEmpty gives a dictionary the wrong type of index.
std::shared_ptr<arrow::RecordBatch> no_rows(const std::shared_ptr<arrow::Schema>& schema) {
    arrow::ArrayVector columns;
    for (const auto& field : schema->fields()) {
        columns.push_back(checked(arrow::MakeArrayOfNull(field->type(), 0)));
    }
    return arrow::RecordBatch::Make(schema, 0, columns);
}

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
        projection_ = Projection(std::move(wanted));
        appetite_ = appetite;
        batch_.reset();
        if (mapping_) {
            // Asked for some of the fields, the file reader copies them.
            const bool all = input_.container == Container::ipc_file && lies_in_place();
            reading(input_,
                    [&] { open(all ? std::vector<int>() : projection_.fields(), &memory_); });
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
            check_size();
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
                Decoded decoded{{projection_.decode(*slice)}};
                check_size();
                return decoded;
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
            const auto all = first_ ? first_ : no_rows(stream_->schema());
            const Projection projection({wanted});
            const auto column = checked(all->SelectColumns(projection.fields()));
            check(column->ValidateFull());
            return projection.decode(*column->Slice(0, glance_rows));
        });
    }

private:
    void check_size() const {
        if (mapping_) {
            mapping_->check_size(input_);
        }
    }

    // Streams may follow one another, as `cat` joins them. The end of each gives an empty batch, so
    // that its rows are passed on before the wait for the next.
    std::shared_ptr<arrow::RecordBatch> next_of_stream() {
        const auto schema = stream_->schema();
        if (std::exchange(between_streams_, false)) {
            ended_ = bytes_ ? checked(bytes_->Tell()) == mapping_->size() : input_.ended();
            stream_ =
                ended_
                    ? stream_
                    : arrow::ipc::RecordBatchStreamReader::Open(from_, options_).ValueOr(nullptr);
        }
        if (!stream_ || !stream_->schema()->Equals(*schema)) {
            throw Failure(Cause::data,
                          "{} goes on after the end of its Arrow stream, and not with another of "
                          "the same columns",
                          input_.name);
        }
        const auto batch = ended_ ? nullptr : checked(stream_->Next());
        between_streams_ = !batch && !ended_;
        return between_streams_ ? no_rows(schema) : batch;
    }

    // No `included` fields means all.
    void open(std::vector<int> included, arrow::MemoryPool* pool) {
        options_.use_threads = false;
        options_.memory_pool = pool;
        options_.included_fields = std::move(included);
        batches_read_ = 0;
        ended_ = between_streams_ = false;
        if (mapping_) {
            if (input_.before_touching) {
                input_.before_touching();
            }
            from_ = bytes_ = std::make_shared<arrow::io::BufferReader>(mapping_);
        } else {
            from_ = std::make_shared<Pipe>(input_, pool);
        }
        if (input_.container == Container::ipc_file) {
            file_ = checked(arrow::ipc::RecordBatchFileReader::Open(bytes_, options_));
        } else {
            stream_ = checked(arrow::ipc::RecordBatchStreamReader::Open(from_, options_));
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
            batch_ = options_.included_fields.empty()
                         ? checked(batch_->SelectColumns(projection_.fields()))
                         : batch_;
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
    std::shared_ptr<arrow::io::InputStream> from_; // those, or a pipe
    arrow::ipc::IpcReadOptions options_;
    std::shared_ptr<arrow::ipc::RecordBatchFileReader> file_;
    std::shared_ptr<arrow::ipc::RecordBatchStreamReader> stream_;
    std::vector<StoredField> fields_;
    int batches_read_ = 0;
    bool between_streams_ = false;
    bool ended_ = false;
    std::shared_ptr<arrow::RecordBatch> first_; // of a pipe, glanced at and not yet delivered

    Projection projection_;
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
