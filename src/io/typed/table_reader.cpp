// Makes a Reader of a Table.
#include <utility>

#include "src/io/typed/stored_column.hpp"
#include "src/runtime/jobs.hpp"

namespace windrow::io {
namespace {

constexpr std::int64_t most_memory = std::int64_t{1} << 30;

// Runs a table's pieces as tasks, and gives their batches in order.
class Pipeline {
public:
    Pipeline(Table& table, std::vector<StoredColumn> columns, std::int64_t memory)
        : table_(table), columns_(std::move(columns)), memory_(memory) {}

    // The row of a BadCell counts from the start of the batch that was due.
    Delivery next() {
        if (decoded_.empty()) {
            fill();
            Decoded decoded = (rest_.empty() ? jobs_ : rest_).take();
            decoded_.assign(decoded.batches.begin(), decoded.batches.end());
            decoded_.resize(std::max<std::size_t>(decoded_.size(), 1));
            if (decoded.rest) {
                submit(rest_, pieces_.front().bytes, std::move(decoded.rest));
            }
        }
        const bool ends_piece = decoded_.size() == 1 && rest_.empty();
        Delivery delivery{ends_piece ? pieces_.front() : Reach{}, std::move(decoded_.front())};
        decoded_.pop_front();
        for (std::size_t i = 0; i < delivery.batch.columns.size(); ++i) {
            if (is_timed(columns_[i].role()) && delivery.batch.columns[i].valid) {
                delivery.had_offset = std::exchange(delivery.batch.columns[i].valid, nullptr);
            }
        }
        if (ends_piece) {
            in_flight_ -= pieces_.front().bytes;
            pieces_.pop_front();
        }
        if (!live_ && !delivery.last) {
            fill();
        }
        return delivery;
    }

private:
    // Waiting for a pipe must not hold back rows that are ready.
    void fill() {
        while (pieces_.empty() ||
               !(jobs_.full() || pieces_.back().last ||
                 (live_ && (pieces_.back().stalled || jobs_.ready() || !rest_.empty())))) {
            Piece piece = waiting_ ? *std::exchange(waiting_, std::nullopt) : table_.next();
            if (!pieces_.empty() && in_flight_ + piece.bytes > memory_) {
                waiting_ = std::move(piece);
                return;
            }
            in_flight_ += piece.bytes;
            submit(jobs_, piece.bytes, std::exchange(piece.work, {}));
            pieces_.push_back(piece);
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
    const std::vector<StoredColumn> columns_;
    std::int64_t memory_;
    bool live_ = !table_.source.raw().is_file();

    std::optional<Piece> waiting_; // for memory
    std::deque<Piece> pieces_;     // submitted, and not yet wholly delivered
    std::deque<Batch> decoded_;    // of the first of those
    std::int64_t in_flight_ = 0;
    runtime::OrderedJobs<Decoded> jobs_{runtime::JobKind::read};
    runtime::OrderedJobs<Decoded> rest_{runtime::JobKind::read}; // of the first piece
};

class TableReader final : public Reader {
public:
    TableReader(std::unique_ptr<Table> table, ReadOptions options)
        : table_(std::move(table)), options_(std::move(options)) {
        std::ranges::copy(table_->fields, std::back_inserter(fields_));
    }

    std::optional<std::int64_t> rows() const override { return table_->length; }
    const Source& source() const override { return table_->source.raw(); }
    bool can_seek() const override { return table_->can_seek; }

    std::vector<Evidence> survey(const std::vector<Request>& requests) override {
        std::vector<Evidence> found;
        for (const Request& request : requests) {
            const StoredField& field = table_->fields.at(request.field);
            Evidence& evidence = found.emplace_back(field.evidence);
            if (!evidence.stored) {
                throw Failure(Cause::data, "{}, column '{}' cannot be read: {}", source().name(),
                              shown(field.name), evidence.not_numeric);
            }
            evidence.nullable &= !ops::is_float(evidence.stored->type);
            Kind& kind = evidence.stored->kind;
            kind = field.inexact && request.role != Role::value ? Kind::text : kind;
            if (is_timed(request.role) && kind != Kind::time) {
                look(request, evidence);
            }
        }
        return found;
    }

    void select(const std::vector<Request>& requests, std::int64_t batch_rows,
                std::optional<Span> rows) override {
        pipeline_.reset();
        const std::int64_t memory =
            options_.memory > 0 ? std::min(options_.memory, most_memory) : most_memory;
        Appetite appetite{{}, batch_rows, memory, rows};
        std::vector<StoredColumn> columns;
        for (const Request& request : requests) {
            columns.emplace_back(table_->fields.at(request.field), request, options_.text);
            appetite.columns.push_back(wanted_for(request));
        }
        table_->select(std::move(appetite));
        pipeline_.emplace(*table_, std::move(columns), memory);
        rows_ = rows ? rows->lo : 0;
    }

    Delivery next() override {
        const auto place = [name = source().name(), first = rows_](std::int64_t row) {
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
    Wanted wanted_for(const Request& request) const {
        const bool as_text = table_->fields[request.field].inexact && request.role != Role::value;
        return {request.field, as_text, request.notation.type.kind == Kind::arrow};
    }

    // Gathers the evidence of a column of times that is stored as numbers or as text.
    void look(Request request, Evidence& evidence) {
        request.notation.decimal = '.';
        std::int64_t seen = 0;
        const auto visit = [&](const Batch& batch) {
            std::vector<char> digits;
            for (const Cell& cell : as_cells(batch.columns[0], batch.rows, digits)) {
                if (++seen > Table::glance_rows && !is_open(evidence, request)) {
                    return false;
                }
                evidence.times.see(cell.bare(), request, options_.text);
            }
            return true;
        };
        if (rereadable()) {
            pipeline_.reset();
            table_->scan({wanted_for(request)}, visit);
        } else {
            visit(table_->glance(wanted_for(request)));
        }
    }

    std::unique_ptr<Table> table_;
    ReadOptions options_;
    std::int64_t rows_ = 0; // the position of the next batch
    std::optional<Pipeline> pipeline_;
};

} // namespace

std::unique_ptr<Reader> table_reader(std::unique_ptr<Table> table, const ReadOptions& options) {
    return std::make_unique<TableReader>(std::move(table), options);
}

} // namespace windrow::io
