#include "src/io/binary_reader.hpp"

#include "src/io/npy_header.hpp"
#include "src/runtime/jobs.hpp"

namespace windrow::io {
namespace {

// Wide records are read in smaller batches, so that unused fields do not fill the memory.
constexpr std::int64_t most_batch_bytes = std::int64_t{16} << 20;

class BinaryReader final : public Reader {
public:
    BinaryReader(Source source, BinaryLayout layout)
        : source_(std::move(source)), layout_(std::move(layout)) {
        for (const BinaryField& field : layout_.fields) {
            const std::optional<Type> type = field.element.type();
            fields_.push_back({field.name,
                               {type.value_or(Type::f64), field.element.kind != 'u'},
                               false,
                               false,
                               type ? "" : "its dtype is " + field.element.description()});
        }
        if (layout_.by_column && !source_.is_file()) {
            source_.spool();
        }
        if (source_.is_file()) {
            check_length(source_.bytes_left());
            layout_.rows = source_.bytes_left() / layout_.record_bytes;
        }
    }

    const std::vector<Field>& fields() const override { return fields_; }
    std::optional<std::int64_t> rows() const override { return layout_.rows; }
    const Source& source() const override { return source_; }

    void select(const std::vector<Request>& requests, std::int64_t batch_rows) override {
        for (const Request& request : requests) {
            selected_.push_back(request.field);
        }
        batch_rows_ = batch_rows;
        const bool sparse = layout_.fields.size() > 1 && !layout_.by_column;
        while (batch_rows_ > 1 && (sparse || !source_.is_file()) &&
               batch_rows_ * layout_.record_bytes > most_batch_bytes) {
            batch_rows_ /= 2;
        }
    }

    Delivery next() override { return source_.is_file() ? next_from_file() : next_from_pipe(); }

private:
    void check_length(std::int64_t bytes) const {
        if (!layout_.rows && bytes % layout_.record_bytes != 0) {
            throw Failure(
                Cause::data,
                "{} is truncated, or not of type {}: its {} bytes are not a multiple of {}",
                source_.name(), name_of(fields_[0].values.type), bytes, layout_.record_bytes);
        }
        const std::int64_t wanted = layout_.rows ? *layout_.rows * layout_.record_bytes : bytes;
        if (bytes < wanted) {
            throw Failure(Cause::data,
                          "{} is truncated: its header promises {} bytes of data, but {} follow",
                          source_.name(), wanted, bytes);
        }
        if (bytes > wanted) {
            throw Failure(Cause::data, "{} goes on after the {} rows that its header describes",
                          source_.name(), *layout_.rows);
        }
    }

    static Array column(const Element& element, const runtime::Bytes& bytes, std::int64_t offset,
                        std::int64_t stride, std::int64_t rows) {
        const Type type = *element.type();
        if (stride == static_cast<std::int64_t>(ops::size_of(type)) && element.size == stride &&
            !element.big_endian) {
            return {type, bytes, nullptr};
        }
        return decode(element, bytes.get() + offset, stride, rows);
    }

    Batch from_records(const runtime::Bytes& records, std::int64_t rows) const {
        Batch batch{rows, {}};
        for (const std::size_t index : selected_) {
            const BinaryField& field = layout_.fields[index];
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

    Batch read_rows(Span rows) const {
        if (!layout_.by_column) {
            const std::int64_t size = layout_.record_bytes;
            return from_records(load(rows.lo * size, rows.size() * size), rows.size());
        }
        Batch batch{rows.size(), {}};
        for (const std::size_t index : selected_) {
            const BinaryField& field = layout_.fields[index];
            const std::int64_t size = field.element.size;
            const auto bytes =
                load(field.offset * *layout_.rows + rows.lo * size, rows.size() * size);
            batch.columns.push_back(column(field.element, bytes, 0, size, rows.size()));
        }
        return batch;
    }

    Delivery next_from_file() {
        while (next_row_ < *layout_.rows && !jobs_.full()) {
            const Span rows{next_row_, std::min(next_row_ + batch_rows_, *layout_.rows)};
            jobs_.submit(rows.size() * layout_.record_bytes,
                         [this, rows] { return read_rows(rows); });
            next_row_ = rows.hi;
        }
        Batch batch = jobs_.empty() ? Batch{} : jobs_.take();
        return {std::move(batch), jobs_.empty() && next_row_ == *layout_.rows, false};
    }

    Delivery next_from_pipe() {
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
        return {from_records(bytes, rows), source_.ended(), got < wanted};
    }

    Source source_;
    BinaryLayout layout_;
    std::vector<Field> fields_;
    std::vector<std::size_t> selected_;
    std::int64_t batch_rows_ = 0;
    std::int64_t next_row_ = 0;
    std::string partial_record_;
    runtime::OrderedJobs<Batch> jobs_{runtime::JobKind::read};
};

} // namespace

std::unique_ptr<Reader> npy_reader(Source source) {
    BinaryLayout layout = read_npy_header(source);
    return std::make_unique<BinaryReader>(std::move(source), std::move(layout));
}

std::unique_ptr<Reader> raw_reader(Source source, Type type) {
    const Element element = Element::of(type);
    return std::make_unique<BinaryReader>(
        std::move(source),
        BinaryLayout{{{default_name(0, 1), element, 0}}, element.size, {}, false});
}

} // namespace windrow::io
