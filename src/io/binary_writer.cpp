// Writes NPY and raw files. They mark a missing value with NaN, so an integer column turns into
// f64 at its first gap, and the rows already written are converted in place.
#include <algorithm>
#include <cstring>
#include <utility>

#include "src/io/npy_header.hpp"
#include "src/io/writer.hpp"

namespace windrow::io {
namespace {

constexpr std::int64_t chunk_bytes = 1 << 20;

bool has_gaps(const Array& array, std::int64_t rows) {
    return array.valid && std::memchr(array.validity(), 0, rows) != nullptr;
}

void scatter(const Array& from, std::int64_t rows, char* to, std::int64_t stride) {
    ops::visit(from.type, [&]<class T>(T /*type*/) {
        for (std::int64_t i = 0; i < rows; ++i) {
            std::memcpy(to + i * stride, from.as<T>() + i, sizeof(T));
        }
    });
}

class BinaryWriter final : public Writer {
public:
    BinaryWriter(const OutputFile& output, std::vector<OutputColumn> columns, bool npy)
        : output_(output), columns_(std::move(columns)), npy_(npy) {
        for (const OutputColumn& column : columns_) {
            fields_.push_back({column.name, Element::of(column.type), record_bytes_});
            record_bytes_ += fields_.back().element.size;
        }
        only_for_gaps_.resize(columns_.size());
        data_start_ = npy_ ? std::ssize(npy_header(fields_, 0)) : 0;
        if (!output_.is_draft() && !settled()) {
            spool_ = File::scratch();
        }
    }

    void write(Batch batch) override {
        for (std::size_t i = 0; i < columns_.size(); ++i) {
            batch.columns[i] = fitted(i, batch.columns[i], batch.rows);
        }
        if (spool_ && settled()) {
            drain_spool();
        }
        if (columns_.size() == 1) {
            append({batch.columns[0].as<char>(),
                    static_cast<std::size_t>(batch.rows * record_bytes_)});
            return;
        }
        for_each_chunk(batch.rows, [&](Span rows, std::string& records) {
            for (std::size_t i = 0; i < columns_.size(); ++i) {
                scatter(batch.columns[i].from(rows.lo), rows.size(), &records[fields_[i].offset],
                        record_bytes_);
            }
            append(records);
        });
    }

    void flush() override {}

    void finish() override {
        if (npy_) {
            draft().write_at(0, npy_header(fields_, rows_));
        }
        if (spool_) {
            drain_spool();
        }
    }

private:
    // True once nothing that is written can change any more.
    bool settled() const {
        return !npy_ && std::none_of(columns_.begin(), columns_.end(), [](const auto& column) {
            return column.unsettled && !ops::is_float(column.type);
        });
    }

    const File& draft() const { return spool_ ? *spool_ : output_.file(); }

    template <class Action> void for_each_chunk(std::int64_t count, const Action& action) const {
        std::string records;
        for (Span rows{}; rows.hi < count;) {
            rows = {rows.hi, std::min(rows.hi + ops::divide_up(chunk_bytes, record_bytes_), count)};
            records.resize(rows.size() * record_bytes_);
            action(rows, records);
        }
    }

    void append(std::string_view records) {
        if (spool_ || output_.is_draft()) {
            draft().write_at(data_start_ + rows_ * record_bytes_, records);
        } else {
            output_.file().write(records);
        }
        rows_ += std::ssize(records) / record_bytes_;
    }

    void drain_spool() {
        std::string bytes;
        for (std::int64_t done = 0, size = *spool_->size(); done < size;
             done += std::ssize(bytes)) {
            bytes.resize(std::min(chunk_bytes, size - done));
            spool_->read_at(done, bytes.data(), bytes.size());
            output_.file().write(bytes);
        }
        spool_.reset();
    }

    // `array` in the type that the column is written in, which it may have to change first.
    Array fitted(std::size_t index, const Array& array, std::int64_t rows) {
        const Type written = columns_[index].type;
        if (ops::is_float(array.type)) {
            only_for_gaps_[index] = false;
            retype(index, array.type);
        } else if (!ops::is_float(written)) {
            only_for_gaps_[index] = has_gaps(array, rows);
            retype(index, only_for_gaps_[index] ? Type::f64 : array.type);
        }
        return stored(index, array, rows);
    }

    Array stored(std::size_t index, const Array& array, std::int64_t rows) const {
        if (only_for_gaps_[index]) {
            ops::visit(array.type, [&]<class T>(T /*type*/) {
                const T* const inexact = std::find_if(array.as<T>(), array.as<T>() + rows, [](T x) {
                    return static_cast<long double>(static_cast<double>(x)) != x;
                });
                if (inexact != array.as<T>() + rows) {
                    throw Failure(Cause::data,
                                  "{} has missing results, so {} must hold it as f64, which cannot "
                                  "represent {} exactly; write CSV instead, avoid the gaps with "
                                  "--min-count, or read text with --type f64",
                                  columns_[index].name, output_.file().name(), *inexact);
                }
            });
        }
        return converted(array, rows, columns_[index].type);
    }

    void retype(std::size_t index, Type type) {
        if (columns_[index].type == type) {
            return;
        }
        BinaryField& field = fields_[index];
        const Element before = std::exchange(field.element, Element::of(type));
        if (before.size != field.element.size) {
            throw std::logic_error("only 64-bit columns can change their type");
        }
        columns_[index].type = type;
        for_each_chunk(rows_, [&](Span rows, std::string& records) {
            const std::int64_t offset = data_start_ + rows.lo * record_bytes_;
            draft().read_at(offset, records.data(), records.size());
            const Array old = decode(before, reinterpret_cast<std::byte*>(&records[field.offset]),
                                     record_bytes_, rows.size());
            scatter(stored(index, old, rows.size()), rows.size(), &records[field.offset],
                    record_bytes_);
            draft().write_at(offset, records);
        });
    }

    const OutputFile& output_;
    std::vector<OutputColumn> columns_;
    bool npy_;
    std::vector<BinaryField> fields_;
    std::vector<bool> only_for_gaps_; // integers, held as f64
    std::int64_t record_bytes_ = 0;
    std::int64_t data_start_ = 0;
    std::int64_t rows_ = 0;
    std::optional<File> spool_; // holds back what a stream cannot yet be given
};

} // namespace

std::unique_ptr<Writer> binary_writer(const OutputFile& output, std::vector<OutputColumn> columns,
                                      bool npy) {
    return std::make_unique<BinaryWriter>(output, std::move(columns), npy);
}

} // namespace windrow::io
