// Makes a Reader of a Table.
#include <utility>

#include "src/io/typed/stored_column.hpp"
#include "src/runtime/jobs.hpp"

namespace windrow::io {
namespace {

constexpr std::int64_t most_memory = std::int64_t{1} << 30;

using Columns = std::vector<StoredColumn>;

// Runs a table's pieces as tasks, and gives their batches in order.
class Pipeline {
public:
    Pipeline(Table& table, Columns columns, std::int64_t memory, bool live)
        : table_(table), columns_(std::move(columns)), memory_(memory), live_(live) {}

    // The row of a BadCell counts from the start of the batch that was due.
    Delivery next() {
        if (decoded_.empty()) {
            fill();
            take();
        }
        Delivery delivery;
        if (!decoded_.empty()) {
            delivery.batch = std::move(decoded_.front());
            decoded_.pop_front();
            for (std::size_t i = 0; i < columns_.size(); ++i) {
                if (is_timed(columns_[i].role()) && delivery.batch.columns[i].valid) {
                    delivery.had_offset = std::exchange(delivery.batch.columns[i].valid, nullptr);
                }
            }
        } else {
            for (const StoredColumn& column : columns_) {
                delivery.batch.columns.push_back(column.without_rows());
            }
        }
        if (decoded_.empty() && rest_.empty() && !pieces_.empty()) {
            in_flight_ -= pieces_.front().bytes;
            share_ = pieces_.front().share;
            pieces_.pop_front();
        }
        const bool idle = pieces_.empty() && !waiting_;
        delivery.last = idle && ended_;
        delivery.stalled = idle && std::exchange(stalled_, false);
        delivery.share = share_;
        if (!live_) {
            fill();
        }
        return delivery;
    }

private:
    // Waiting for a pipe must not hold back rows that are ready.
    void fill() {
        while (!jobs_.full() && !(live_ && (jobs_.ready() || !rest_.empty()))) {
            if (!waiting_) {
                if (ended_ || stalled_) {
                    return;
                }
                waiting_ = table_.next();
                ended_ = waiting_->last;
                stalled_ = waiting_->stalled;
            }
            if (!pieces_.empty() && in_flight_ + waiting_->bytes > memory_) {
                return;
            }
            if (waiting_->work) {
                in_flight_ += waiting_->bytes;
                submit(jobs_, waiting_->bytes, std::exchange(waiting_->work, {}));
                pieces_.push_back(*waiting_);
            }
            waiting_.reset();
        }
    }

    void take() {
        if (pieces_.empty()) {
            return;
        }
        Decoded decoded = (rest_.empty() ? jobs_ : rest_).take();
        decoded_.assign(decoded.batches.begin(), decoded.batches.end());
        if (decoded.rest) {
            submit(rest_, pieces_.front().bytes, std::move(decoded.rest));
        }
    }

    void submit(runtime::OrderedJobs<Decoded>& jobs, std::int64_t bytes,
                std::function<Decoded()> work) {
        jobs.submit(bytes, [this, work = std::move(work)] {
            Decoded decoded = work();
            std::int64_t before = 0;
            for (Batch& batch : decoded.batches) {
                for (std::size_t i = 0; i < columns_.size(); ++i) {
                    try {
                        batch.columns[i] = columns_[i].convert(batch.columns[i], batch.rows);
                    } catch (const BadCell& cell) {
                        throw BadCell{before + cell.row, cell.why, columns_[i].name()};
                    }
                }
                before += batch.rows;
            }
            return decoded;
        });
    }

    Table& table_;
    const Columns columns_;
    std::int64_t memory_;
    bool live_;

    std::optional<Piece> waiting_; // for memory
    std::deque<Piece> pieces_;     // submitted, and not yet wholly delivered
    std::deque<Batch> decoded_;    // of the first of those
    std::int64_t in_flight_ = 0;
    std::optional<double> share_;
    bool ended_ = false;
    bool stalled_ = false;
    runtime::OrderedJobs<Decoded> jobs_{runtime::JobKind::read};
    runtime::OrderedJobs<Decoded> rest_{runtime::JobKind::read}; // of the first piece
};

class TableReader final : public Reader {
public:
    TableReader(Source source, const MakeTable& make, ReadOptions options)
        : source_(std::move(source)), table_(make(source_)), options_(std::move(options)) {
        for (const StoredField& stored : table_->fields()) {
            const bool number = stored.type && stored.type->kind == Kind::number;
            fields_.push_back({stored.name, number ? "" : stored.description, stored.aside,
                               stored.type && stored.type->arrow.field});
        }
    }

    const std::vector<Field>& fields() const override { return fields_; }
    std::optional<std::int64_t> rows() const override { return table_->rows(); }
    const Source& source() const override { return source_.raw(); }

    bool holds_times_of_day(std::size_t field) override {
        const std::optional<ColumnType>& type = table_->fields()[field].type;
        Evidence evidence;
        return type && type->kind == Kind::text && look({field, Role::clock}, evidence) &&
               evidence.times.past_midnight && !evidence.times.misfit;
    }

    std::vector<Evidence> survey(const std::vector<Request>& requests) override {
        std::vector<Evidence> found;
        for (const Request& request : requests) {
            const StoredField& field = table_->fields().at(request.field);
            if (!field.type) {
                throw Failure(Cause::data, "{}, column '{}' cannot be read: {}", source_.name(),
                              shown(field.name), field.description);
            }
            Evidence& evidence = found.emplace_back();
            ColumnType& type = evidence.stored.emplace(*field.type);
            type.kind = field.inexact && request.role != Role::value ? Kind::text : type.kind;
            evidence.zone = field.zone;
            evidence.duration_unit = field.duration_unit;
            evidence.nullable = field.nullable && !ops::is_float(field.type->type);
            evidence.not_numeric = fields_[request.field].not_numeric;
            if (is_timed(request.role) && field.type->kind != Kind::time) {
                look(request, evidence);
            }
        }
        return found;
    }

    void select(const std::vector<Request>& requests, std::int64_t batch_rows) override {
        pipeline_.reset();
        Columns columns;
        std::vector<Wanted> wanted;
        for (const Request& request : requests) {
            const StoredField& field = table_->fields().at(request.field);
            columns.emplace_back(field, request, options_.text);
            wanted.push_back(wanted_for(request, field));
        }
        const std::int64_t memory =
            options_.memory > 0 ? std::min(options_.memory, most_memory) : most_memory;
        table_->select(std::move(wanted), {batch_rows, memory});
        pipeline_.emplace(*table_, std::move(columns), memory, !rereadable());
        rows_ = 0;
    }

    bool can_seek() const override { return table_->can_seek(); }

    void narrow(Span rows) override {
        table_->narrow(rows);
        rows_ = rows.lo;
    }

    Delivery next() override {
        const auto place = [name = source_.name(), first = rows_](std::int64_t row) {
            return fmt::format("{} row {}", name, first + row + 1);
        };
        try {
            Delivery delivery = pipeline_.value().next();
            delivery.place = place;
            rows_ += delivery.batch.rows;
            if (const std::int64_t total = rows().value_or(0); total > 0) {
                delivery.share = static_cast<double>(rows_) / static_cast<double>(total);
            }
            return delivery;
        } catch (const BadCell& cell) {
            throw Failure(Cause::data, "{}, column '{}': {}", place(cell.row), shown(cell.column),
                          cell.why);
        }
    }

private:
    // Gathers the evidence of a column of times that is stored as numbers or as text. Returns
    // whether any of them has a colon.
    bool look(Request request, Evidence& evidence) {
        request.notation.decimal = '.';
        bool colons = false;
        std::int64_t seen = 0;
        const auto visit = [&](const Batch& batch) {
            std::vector<char> digits;
            for (const Cell& cell : as_cells(batch.columns[0], batch.rows, digits)) {
                if (++seen > Table::glance_rows && !is_open(evidence, request)) {
                    return false;
                }
                evidence.times.see(cell.bare(), request, options_.text);
                colons |= contains(cell.text, ":");
            }
            return true;
        };
        const Wanted wanted = wanted_for(request, table_->fields()[request.field]);
        if (rereadable()) {
            pipeline_.reset();
            table_->scan({wanted}, visit);
        } else {
            visit(table_->glance(wanted));
        }
        return colons;
    }

    Source source_;
    std::unique_ptr<Table> table_;
    ReadOptions options_;
    std::vector<Field> fields_;
    std::int64_t rows_ = 0; // the position of the next batch
    std::optional<Pipeline> pipeline_;
};

} // namespace

std::unique_ptr<Reader> table_reader(Source source, const MakeTable& make,
                                     const ReadOptions& options) {
    return std::make_unique<TableReader>(std::move(source), make, options);
}

} // namespace windrow::io
