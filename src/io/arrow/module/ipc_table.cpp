// Reads Arrow's IPC file and stream formats. A record batch may be of any size, so it is cut into
// pieces, and a file is mapped: Arrow then takes batches that are not compressed where they lie.
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <mutex>

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/ubsan.h>

#include "src/io/arrow/module/parts.hpp"

namespace windrow::io {
namespace {

// A mapped page beyond the end of a file that has shrunk raises SIGBUS, wherever it is touched.
void blame_bus_errors(const File& file) {
    static std::array<char, 4096> message;
    *fmt::format_to_n(message.data(), message.size() - 1, "windrow: {}\n", file.shrunk().what())
         .out = 0;
    std::signal(SIGBUS, [](int /*number*/) {
        static std::atomic_flag told;
        while (told.test_and_set()) {
            pause();
        }
        remove_drafts();
        std::ignore = write(STDERR_FILENO, message.data(), std::strlen(message.data()));
        _exit(1);
    });
}

class Mapping final : public arrow::Buffer {
public:
    explicit Mapping(const File& file)
        : Buffer(nullptr, file.size().value_or(0)),
          start_(size_ > 0 ? mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.descriptor(), 0)
                           : throw std::runtime_error("it is empty")) {
        file.check(start_ != MAP_FAILED, "map");
        data_ = static_cast<const std::uint8_t*>(start_);
    }
    ~Mapping() override { munmap(start_, size_); }

    // The pages that have been read would otherwise add up in the memory of the process.
    void release_pages() const { madvise(start_, size_, MADV_DONTNEED); }

private:
    void* start_;
};

class Pipe final : public arrow::io::InputStream {
public:
    Pipe(Source& source, arrow::MemoryPool* pool) : source_(source), pool_(pool) {}

    arrow::Status Close() override { return {}; }
    bool closed() const override { return false; }
    arrow::Result<std::int64_t> Tell() const override { return arrow::Status::Invalid("a pipe"); }

    arrow::Result<std::int64_t> Read(std::int64_t count, void* to) override {
        return static_cast<std::int64_t>(source_.read(to, count));
    }

    arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t count) override {
        auto buffer = checked(arrow::AllocateResizableBuffer(count, pool_));
        check(buffer->Resize(checked(Read(count, buffer->mutable_data())), false));
        return std::shared_ptr<arrow::Buffer>(std::move(buffer));
    }

private:
    Source& source_;
    arrow::MemoryPool* pool_;
};

// The bytes between the last of a file's record `batches` and its footer. Arrow has verified that
// flatbuffer, but does not say where the batches lie.
std::int64_t bytes_before_footer(const arrow::Buffer& file, int batches) {
    using arrow::util::SafeLoadAs;
    const auto follow = [](const std::uint8_t* at) { return at + SafeLoadAs<std::uint32_t>(at); };
    const std::uint8_t* const trailer = file.data() + file.size() - 10; // a length, and ARROW1
    const std::uint8_t* const footer = trailer - SafeLoadAs<std::int32_t>(trailer);
    std::uint64_t end = 0;
    if (batches > 0) {
        // The fourth slot leads to a count, and to an offset and two lengths for each batch.
        const std::uint8_t* const table = follow(footer);
        const std::uint8_t* const slots = table - SafeLoadAs<std::int32_t>(table) + 4;
        const std::uint8_t* const last =
            follow(table + SafeLoadAs<std::uint16_t>(slots + 6)) + 4 + 24L * (batches - 1);
        end = SafeLoadAs<std::uint64_t>(last) + SafeLoadAs<std::uint32_t>(last + 8) +
              SafeLoadAs<std::uint64_t>(last + 16);
    }
    return footer - file.data() - std::min<std::uint64_t>(end, footer - file.data());
}

// Copied columns outlive their table, and so must the pool that they go back to.
arrow::MemoryPool* pool_of(std::int64_t most_bytes) {
    struct Pool {
        explicit Pool(std::int64_t most) : capped(&counted, most) {}

        arrow::ProxyMemoryPool counted{arrow_pool()};
        arrow::CappedMemoryPool capped;
    };
    static std::map<std::int64_t, Pool> pools;
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    return &pools.try_emplace(most_bytes, most_bytes).first->second.capped;
}

class IpcTable final : public ArrowTable {
public:
    using ArrowTable::ArrowTable;

    Batch glance(Wanted wanted) override {
        return reading([&] {
            while ((!first_ || first_->num_rows() == 0) && !at_end()) {
                first_ = read_batch();
            }
            if (!first_) {
                return Batch{0, {Array()}};
            }
            const ArrowArray column = first_->column(static_cast<int>(wanted.field));
            check(column->ValidateFull());
            const std::int64_t rows = std::min(column->length(), glance_rows);
            return Batch{rows, {decode(column->Slice(0, rows), wanted)}};
        });
    }

private:
    void open() override {
        open({}, memory_);
        schema_ = opened_;
        describe();
        if (file_) {
            refuse_joined(*bytes_, bytes_before_footer(*mapping_, file_->num_record_batches()),
                          "ARROW1ARROW1");
        }
    }

    void rewind() override {
        batch_.reset();
        if (mapping_) {
            // Asked for some of the fields, the file reader copies them.
            open(file_ && lies_in_place() ? std::vector<int>() : included_, memory_);
        }
    }

    Piece next_piece() override {
        if (mapping_) {
            mapping_->release_pages();
        }
        if (!batch_ || left_.empty()) {
            batch_.reset();
            if (!first_ && !mapping_ && source.peek(1, Clock::now() + pipe_patience).empty() &&
                !source.ended()) {
                return {{.stalled = true}};
            }
            const std::int64_t from = reached();
            if (!first_ && (at_end() || from >= part.hi)) {
                return {{.last = true, .share = 1}};
            }
            const auto batch = first_ ? std::exchange(first_, nullptr) : read_batch();
            check_size();
            if (!batch) {
                return {};
            }
            left_ = in_part(batch->num_rows(), {from, reached()});
            passed_over += left_.lo;
            start(batch);
        }
        const std::int64_t rows = std::min(appetite_.rows_of(row_bytes_), left_.size());
        const auto work = [this, slice = batch_->Slice(left_.lo, rows)] {
            return reading([&] {
                for (const auto& column : slice->columns()) {
                    // Decoding checks the indices of a dictionary.
                    check(column->data()->dictionary ? arrow::Status() : column->ValidateFull());
                }
                Decoded decoded{{decode(*slice)}};
                check_size();
                return decoded;
            });
        };
        left_.lo += rows;
        return {{.share = share()}, work, rows * row_bytes_};
    }

    // The page in which a file ends reads as zeros, without a signal.
    void check_size() const {
        if (mapping_ && source.file().size() < mapping_->size()) {
            throw source.file().shrunk();
        }
    }

    // No `included` fields means all.
    void open(std::vector<int> included, arrow::MemoryPool* pool) {
        options_.use_threads = false;
        options_.memory_pool = pool;
        options_.included_fields = std::move(included);
        batches_read_ = 0;
        if (source.is_file()) {
            mapping_ = mapping_ ? mapping_ : std::make_shared<Mapping>(source.file());
            blame_bus_errors(source.file());
            from_ = bytes_ = std::make_shared<arrow::io::BufferReader>(mapping_);
        }
        if (format_ == Format::arrow) {
            file_ = checked(arrow::ipc::RecordBatchFileReader::Open(bytes_, options_));
        } else {
            stream_ = checked(arrow::ipc::RecordBatchStreamReader::Open(from_, options_));
        }
        opened_ = file_ ? file_->schema() : stream_->schema();
    }

    // True if the file's first batch can be had without any memory.
    bool lies_in_place() {
        open({}, pool_of(0));
        return file_->num_record_batches() > 0 && file_->ReadRecordBatch(0).ok();
    }

    bool at_end() {
        if (file_) {
            return batches_read_ == file_->num_record_batches();
        }
        return !stream_ &&
               (bytes_ ? checked(bytes_->Tell()) == mapping_->size() : source.peek(1).empty());
    }

    // Streams may follow one another, as `cat` joins them. The end of each gives null, so that its
    // rows are passed on before the wait for the next.
    std::shared_ptr<arrow::RecordBatch> read_batch() {
        if (file_) {
            return checked(file_->ReadRecordBatch(batches_read_++));
        }
        if (!stream_) {
            stream_ = arrow::ipc::RecordBatchStreamReader::Open(from_, options_).ValueOr(nullptr);
            if (!stream_ || !stream_->schema()->Equals(*opened_)) {
                throw Failure(
                    Cause::data,
                    "{} goes on after the end of its Arrow stream, and not with another of "
                    "the same columns",
                    source.name());
            }
        }
        auto batch = checked(stream_->Next());
        stream_ = batch ? stream_ : nullptr;
        return batch;
    }

    // Makes `batch` the one that pieces are cut from.
    void start(const std::shared_ptr<arrow::RecordBatch>& batch) {
        batch_ =
            options_.included_fields.empty() ? checked(batch->SelectColumns(included_)) : batch;
        check(batch_->Validate());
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

    // The share of a file that the batches so far stand for.
    std::int64_t reached() const {
        const __int128_t all = whole;
        return static_cast<std::int64_t>(file_ ? all * batches_read_ /
                                                     std::max(file_->num_record_batches(), 1)
                                         : bytes_ ? all * checked(bytes_->Tell()) / mapping_->size()
                                                  : 0);
    }

    std::optional<double> share() const {
        if (file_) {
            const double begun = double(left_.lo) / double(batch_->num_rows() + 1);
            return (batches_read_ - 1 + begun) / file_->num_record_batches();
        }
        return bytes_ ? std::optional(double(checked(bytes_->Tell())) / double(mapping_->size()))
                      : std::nullopt;
    }

    arrow::MemoryPool* memory_ = pool_of(batch_memory_);
    std::shared_ptr<Mapping> mapping_;
    std::shared_ptr<arrow::io::BufferReader> bytes_; // of the mapping, which replace the pipe
    std::shared_ptr<arrow::io::InputStream> from_ = std::make_shared<Pipe>(source, memory_);
    arrow::ipc::IpcReadOptions options_;
    std::shared_ptr<arrow::Schema> opened_; // the fields that those include
    std::shared_ptr<arrow::ipc::RecordBatchFileReader> file_;
    std::shared_ptr<arrow::ipc::RecordBatchStreamReader> stream_; // null after its end
    int batches_read_ = 0;
    std::shared_ptr<arrow::RecordBatch> first_; // of a pipe, glanced at and not yet delivered

    std::shared_ptr<arrow::RecordBatch> batch_;
    arrow::ArrayDataVector dictionaries_; // that have been checked; batches often share them
    Span left_{};                         // of its rows
    std::int64_t row_bytes_ = 0;
};

} // namespace

std::unique_ptr<ArrowTable> ipc_table(const Source& source, Format format, std::int64_t memory) {
    return std::make_unique<IpcTable>(source, format, memory);
}

} // namespace windrow::io
