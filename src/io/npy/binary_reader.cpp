// Reads NPY and raw files.
#include "src/io/npy/npy_header.hpp"

namespace windrow::io {
namespace {

class BinaryTable final : public Table {
public:
    BinaryTable(Source& source, BinaryLayout layout) : source_(source), layout_(std::move(layout)) {
        for (const BinaryField& field : layout_.fields) {
            fields_.push_back(stored_field(field));
        }
        if (layout_.by_column && !source_.is_file()) {
            source_.spool();
        }
        if (source_.is_file()) {
            check_length(source_.bytes_left());
            layout_.rows = source_.bytes_left() / layout_.record_bytes;
        } else if (source_.raw().is_file()) {
            start_ = source_.fork();
        }
    }

    const std::vector<StoredField>& fields() const override { return fields_; }
    std::optional<std::int64_t> rows() const override { return layout_.rows; }

    void select(std::vector<Wanted> wanted, Appetite appetite) override {
        wanted_ = std::move(wanted);
        if (start_ && next_row_ > 0) {
            source_ = start_->fork();
            partial_record_.clear();
        }
        narrow({0, layout_.rows.value_or(0)});
        row_bytes_ = layout_.by_column ? 0 : layout_.record_bytes;
        for (const Wanted& column : wanted_) {
            const Element& element = layout_.fields[column.field].element;
            const std::int64_t stride = layout_.by_column ? element.size : layout_.record_bytes;
            row_bytes_ += layout_.by_column ? element.size : 0;
            row_bytes_ += needs_decoding(element, stride) ? element.size + 8 : 0;
        }
        batch_rows_ = appetite.rows_of(row_bytes_);
    }

    bool can_seek() const override { return source_.is_file(); }

    void narrow(Span rows) override {
        next_row_ = rows.lo;
        end_row_ = rows.hi;
    }

    Piece next() override { return source_.is_file() ? next_from_file() : next_from_pipe(); }

    Batch glance(Wanted wanted) override {
        const std::int64_t size = layout_.record_bytes;
        source_.peek(size);
        const std::string_view bytes =
            source_.peek(std::min<std::int64_t>(glance_rows * size, max_record_bytes),
                         Clock::now() + pipe_patience / 4);
        const std::int64_t rows = std::ssize(bytes) / size;
        const BinaryField& field = layout_.fields[wanted.field];
        const auto* const first = reinterpret_cast<const std::byte*>(bytes.data());
        return {rows, {decode(field.element, first + (rows > 0 ? field.offset : 0), size, rows)}};
    }

private:
    void check_length(std::int64_t bytes) const {
        if (!layout_.rows && bytes % layout_.record_bytes != 0) {
            throw Failure(
                Cause::data,
                "{} is truncated, or not of type {}: its {} bytes are not a multiple of {}",
                source_.name(), name_of(layout_.fields[0].element.type().value_or(Type::f64)),
                bytes, layout_.record_bytes);
        }
        const std::int64_t wanted = layout_.rows ? *layout_.rows * layout_.record_bytes : bytes;
        if (bytes < wanted) {
            throw Failure(Cause::data,
                          "{} is truncated: its header promises {} bytes of data, but {} follow",
                          source_.name(), wanted, bytes);
        }
        if (bytes > wanted) {
            throw Failure(Cause::data, "{} goes on after the {} rows that its header describes",
                          source_.name(), wanted / layout_.record_bytes);
        }
    }

    static bool needs_decoding(const Element& element, std::int64_t stride) {
        const std::optional<Type> type = element.type();
        return !type || element.size != stride || element != Element::of(*type);
    }

    static Array column(const Element& element, const runtime::Bytes& bytes, std::int64_t offset,
                        std::int64_t stride, std::int64_t rows) {
        return needs_decoding(element, stride)
                   ? decode(element, bytes.get() + offset, stride, rows)
                   : Array{element.type().value_or(Type::f64), bytes, nullptr};
    }

    Batch from_records(const runtime::Bytes& records, std::int64_t rows) const {
        Batch batch{rows, {}};
        for (const Wanted& wanted : wanted_) {
            const BinaryField& field = layout_.fields[wanted.field];
            batch.columns.push_back(
                column(field.element, records, field.offset, layout_.record_bytes, rows));
        }
        return batch;
    }

    runtime::Bytes load(std::int64_t offset, std::int64_t size) const {
        runtime::Bytes bytes = runtime::allocate(size);
        source_.file()->read_at(source_.offset() + offset, bytes.get(), size);
        return bytes;
    }

    Batch read_rows(Span rows, std::int64_t total) const {
        if (!layout_.by_column) {
            const std::int64_t size = layout_.record_bytes;
            return from_records(load(rows.lo * size, rows.size() * size), rows.size());
        }
        Batch batch{rows.size(), {}};
        for (const Wanted& wanted : wanted_) {
            const BinaryField& field = layout_.fields[wanted.field];
            const std::int64_t size = field.element.size;
            const auto bytes = load(field.offset * total + rows.lo * size, rows.size() * size);
            batch.columns.push_back(column(field.element, bytes, 0, size, rows.size()));
        }
        return batch;
    }

    Piece next_from_file() {
        const std::int64_t total = layout_.rows.value_or(0);
        const Span rows{next_row_, std::min((next_row_ / batch_rows_ + 1) * batch_rows_, end_row_)};
        next_row_ = rows.hi;
        return {[this, rows, total] { return Decoded{{read_rows(rows, total)}}; },
                rows.size() * row_bytes_, rows.hi == end_row_};
    }

    Piece next_from_pipe() {
        // Stop at a multiple of the batch size, so that batches after a stall need no copying.
        const std::int64_t size = layout_.record_bytes;
        const std::size_t wanted = (batch_rows_ - next_row_ % batch_rows_) * size;
        const runtime::Bytes bytes = runtime::allocate(wanted);
        char* const text = reinterpret_cast<char*>(bytes.get());
        std::size_t got = partial_record_.copy(text, wanted);
        got += source_.read(text + got, wanted - got, Clock::now() + pipe_patience);

        const std::int64_t rows = static_cast<std::int64_t>(got) / size;
        partial_record_.assign(text + rows * size, got % size);
        next_row_ += rows;
        if (source_.ended() || next_row_ > layout_.rows.value_or(next_row_)) {
            check_length(next_row_ * size + std::ssize(partial_record_));
        }
        return {[this, bytes, rows] { return Decoded{{from_records(bytes, rows)}}; },
                batch_rows_ * row_bytes_, source_.ended(), got < wanted, source_.share()};
    }

    Source& source_;
    std::optional<Source> start_; // of the rows of a compressed file
    BinaryLayout layout_;
    std::vector<StoredField> fields_;
    std::vector<Wanted> wanted_;
    std::int64_t row_bytes_ = 0; // read and decoded
    std::int64_t batch_rows_ = 0;
    std::int64_t next_row_ = 0;
    std::int64_t end_row_ = 0; // in a file
    std::string partial_record_;
};

} // namespace

std::unique_ptr<Reader> npy_reader(Source source, const ReadOptions& options) {
    const auto make = [](Source& from) {
        return std::make_unique<BinaryTable>(from, read_npy_header(from));
    };
    return table_reader(std::move(source), make, options);
}

std::unique_ptr<Reader> raw_reader(Source source, Type type, const ReadOptions& options) {
    const auto make = [element = Element::of(type)](Source& from) {
        return std::make_unique<BinaryTable>(
            from, BinaryLayout{{{default_name(0, 1), element, 0}}, element.size, {}, false});
    };
    return table_reader(std::move(source), make, options);
}

} // namespace windrow::io
