// Reads NPY and raw files.
#include "src/io/npy/binary_layout.hpp"

namespace windrow::io {
namespace {

class BinaryTable final : public Table {
public:
    BinaryTable(Source from, std::optional<Type> raw)
        : Table(std::move(from)), layout_(raw ? BinaryLayout{} : read_npy_header(source)) {
        if (raw) {
            layout_.add(default_name(0, 1), Element::of(*raw));
        }
        std::ranges::transform(layout_.fields, std::back_inserter(fields), stored_field);
        if (layout_.by_column && !source.is_file()) {
            source.spool();
        }
        if (source.is_file()) {
            check_length(source.bytes_left());
            layout_.rows = source.bytes_left() / layout_.stride;
            layout_.start = source.offset();
        } else if (source.raw().is_file()) {
            start_ = source.fork();
        }
        length = layout_.rows;
        can_seek = source.is_file();
    }

    void select(Appetite appetite) override {
        wanted_ = appetite.columns;
        if (start_ && left_.lo > 0) {
            source = start_->fork();
            partial_record_.clear();
        }
        left_ = appetite.rows.value_or(in_part(length.value_or(0)));
        passed_over = left_.lo;
        row_bytes_ = layout_.by_column ? 0 : layout_.stride;
        for (const Wanted& column : wanted_) {
            const Element& element = layout_.fields[column.field].element;
            row_bytes_ += layout_.by_column ? element.size : 0;
            row_bytes_ += undecoded_type(element) ? 0 : element.size + 8;
        }
        batch_rows_ = appetite.rows_of(row_bytes_);
    }

    Piece next() override {
        // Stop at a multiple of the batch size, so that batches after a stall need no copying.
        const Span full{left_.lo, (left_.lo / batch_rows_ + 1) * batch_rows_};
        if (source.is_file()) {
            const Span rows{full.lo, std::min(full.hi, left_.hi)};
            left_.lo = rows.hi;
            return {{left_.empty()},
                    [this, rows] { return decoded(rows, nullptr); },
                    rows.size() * row_bytes_};
        }
        const std::int64_t size = layout_.stride;
        const runtime::Bytes records = runtime::allocate(full.size() * size);
        char* const bytes = reinterpret_cast<char*>(records.get());
        std::int64_t got = partial_record_.copy(bytes, size);
        got += source.read(bytes + got, full.size() * size - got, Clock::now() + pipe_patience);
        partial_record_.assign(bytes + got - got % size, got % size);

        const Span rows{full.lo, full.lo + got / size};
        left_.lo = rows.hi;
        if (source.ended() || rows.hi > layout_.rows.value_or(rows.hi)) {
            check_length(rows.lo * size + got);
        }
        return {{source.ended(), rows.hi < full.hi, source.share()},
                [this, rows, records] { return decoded(rows, records); },
                batch_rows_ * row_bytes_};
    }

    Batch glance(Wanted wanted) override {
        const std::int64_t size = layout_.stride;
        source.peek(size);
        const std::string_view bytes =
            source.peek(std::min<std::int64_t>(glance_rows * size, max_record_bytes),
                        Clock::now() + pipe_patience / 4);
        const std::int64_t rows = std::ssize(bytes) / size;
        const BinaryField& field = layout_.fields[wanted.field];
        const char* const first = bytes.data() + (rows > 0 ? field.offset : 0);
        return {rows, {decode(field.element, first, size, rows)}};
    }

private:
    void check_length(std::int64_t bytes) const {
        if (!layout_.rows && bytes % layout_.stride != 0) {
            throw Failure(
                Cause::data,
                "{} is truncated, or not of type {}: its {} bytes are not a multiple of {}",
                source.name(), name_of(layout_.fields[0].element.native().value_or(Type::f64)),
                bytes, layout_.stride);
        }
        const std::int64_t wanted = layout_.rows ? *layout_.rows * layout_.stride : bytes;
        if (bytes < wanted) {
            throw Failure(Cause::data,
                          "{} is truncated: its header promises {} bytes of data, but {} follow",
                          source.name(), wanted, bytes);
        }
        if (bytes > wanted) {
            throw Failure(Cause::data, "{} goes on after the {} rows that its header describes",
                          source.name(), wanted / layout_.stride);
        }
    }

    std::int64_t stride_of(const Element& element) const {
        return layout_.by_column ? element.size : layout_.stride;
    }

    // Set if the bytes can serve as an array just as they lie.
    std::optional<Type> undecoded_type(const Element& element) const {
        return stride_of(element) == element.size ? element.native() : std::nullopt;
    }

    // From `records` if a pipe gave them, else from the file.
    Decoded decoded(Span rows, runtime::Bytes records) const {
        const auto load = [&](std::int64_t skipped, std::int64_t size) {
            runtime::Bytes bytes = runtime::allocate(rows.size() * size);
            source.file().read_at(layout_.start + skipped + rows.lo * size, bytes.get(),
                                  rows.size() * size);
            return bytes;
        };
        if (source.is_file() && !layout_.by_column) {
            records = load(0, layout_.stride);
        }
        Batch batch{rows.size(), {}};
        for (const Wanted& wanted : wanted_) {
            const auto& [name, element, offset] = layout_.fields[wanted.field];
            const runtime::Bytes first = layout_.by_column
                                             ? load(offset * layout_.rows.value_or(0), element.size)
                                             : runtime::Bytes(records, records.get() + offset);
            const std::optional<Type> type = undecoded_type(element);
            batch.columns.push_back(
                type ? Array{*type, first, nullptr}
                     : decode(element, first.get(), stride_of(element), rows.size()));
        }
        return {{batch}};
    }

    std::optional<Source> start_; // of the rows of a compressed file
    BinaryLayout layout_;
    std::vector<Wanted> wanted_;
    std::int64_t row_bytes_ = 0; // read and decoded
    std::int64_t batch_rows_ = 0;
    Span left_{}; // rows; only a file heeds their end
    std::string partial_record_;
};

} // namespace

std::unique_ptr<Table> binary_table(Source source, std::optional<Type> raw) {
    return std::make_unique<BinaryTable>(std::move(source), raw);
}

} // namespace windrow::io
