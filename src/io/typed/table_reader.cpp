// Makes a Reader of a Table.
#include <utility>

#include "src/io/typed/stored_column.hpp"
#include "src/runtime/arrange.hpp"
#include "src/runtime/jobs.hpp"

namespace windrow::io {
namespace {

constexpr std::int64_t most_memory = std::int64_t{1} << 30;

// Does to a decoded batch what --bad-rows asks. Returns a flaw for each bad row, in order.
std::vector<BadCell> mend(Batch& batch, const std::vector<StoredColumn>& columns, BadRows how) {
    std::vector<BadCell> flaws;
    for (std::size_t i = 0; i < columns.size(); ++i) {
        const std::size_t had = flaws.size();
        columns[i].find_flaws(batch.columns[i], {0, batch.rows}, flaws);
        if (flaws.size() > had) { // its validity may be the file's own memory
            Array& array = batch.columns[i];
            const runtime::Bytes old = std::exchange(array.valid, nullptr);
            array.add_validity(batch.rows, batch.rows);
            std::copy_n(old.get(), old ? batch.rows : 0, array.valid.get());
            for (BadCell& flaw : std::span(flaws).subspan(had)) {
                array.validity()[flaw.row] = 0;
                flaw.is_skipped |= how == BadRows::skip;
            }
        }
    }
    std::ranges::stable_sort(flaws, {},
                             [](const BadCell& of) { return std::pair(of.row, !of.is_skipped); });
    const auto of_one_row = [](const BadCell& a, const BadCell& b) { return a.row == b.row; };
    flaws.erase(std::unique(flaws.begin(), flaws.end(), of_one_row), flaws.end());
    std::vector<std::int64_t> kept(batch.rows);
    std::iota(kept.begin(), kept.end(), 0);
    std::ranges::for_each(flaws,
                          [&](const BadCell& of) { kept[of.row] = of.is_skipped ? -1 : of.row; });
    std::erase(kept, -1);
    batch = gathered(batch, kept);
    return flaws;
}

Extent extent_of(const StoredField& field, const Array& bounds) {
    Extent extent;
    const ColumnType type = field.evidence.stored.value_or(ColumnType{});
    if (field.inexact || (field.bytes && bounds.strings) || field.evidence.duration_unit != 0 ||
        field.scale.months) {
        return extent;
    }
    if (bounds.strings) {
        extent.texts.emplace(text_at(bounds, 0), text_at(bounds, 1));
        return extent;
    }
    const auto [least, most] = ops::visit(bounds.type, [&]<class T>(T /*type*/) {
        return Extent::Numbers(bounds.as<T>()[0], bounds.as<T>()[1]);
    });
    const long double tick = static_cast<long double>(nanoseconds_per_second) /
                             type.time.ticks_per_second * field.scale.factor / field.scale.divisor;
    if (type.kind == Kind::time) {
        extent.times.emplace(least * tick, most * tick);
        extent.on_wall = type.time.origin == Origin::wall;
    } else if (least <= most) { // which NaN is not
        extent.numbers.emplace(least, most);
    }
    return extent;
}

// Runs a table's pieces as tasks, and gives their batches in order.
class Pipeline {
public:
    Pipeline(Table& table, std::vector<StoredColumn> columns, std::int64_t memory, BadRows bad_rows)
        : table_(table), columns_(std::move(columns)), memory_(memory), bad_rows_(bad_rows) {}

    // The row of a BadCell counts from the start of the batch that was due.
    Delivery next(std::vector<BadCell>& flaws) {
        if (decoded_.empty()) {
            fill();
            Decoded decoded = (rest_.empty() ? jobs_ : rest_).take();
            decoded_.assign(decoded.batches.begin(), decoded.batches.end());
            decoded_.resize(std::max<std::size_t>(decoded_.size(), 1));
            flaws_.assign(decoded.flaws.begin(), decoded.flaws.end());
            flaws_.resize(decoded_.size());
            if (decoded.rest) {
                submit(rest_, pieces_.front().bytes, std::move(decoded.rest));
            }
        }
        const bool ends_piece = decoded_.size() == 1 && rest_.empty();
        Delivery delivery{ends_piece ? pieces_.front() : Reach{}, std::move(decoded_.front())};
        decoded_.pop_front();
        flaws = std::move(flaws_.front());
        flaws_.pop_front();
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
                std::vector<BadCell>& flaws = decoded.flaws.emplace_back();
                try {
                    convert(batch, before);
                } catch (const BadCell&) {
                    flaws = bad_rows_ == BadRows::error ? throw : mend(batch, columns_, bad_rows_);
                    convert(batch, 0);
                }
                before += batch.rows;
            }
            return decoded;
        });
    }

    // All of it, or nothing.
    void convert(Batch& batch, std::int64_t before) const {
        std::vector<Array> arrays;
        try {
            for (const StoredColumn& column : columns_) {
                arrays.push_back(column.convert(batch.columns[arrays.size()], batch.rows));
            }
        } catch (const BadCell& cell) {
            throw BadCell{before + cell.row, cell.why, columns_[arrays.size()].name()};
        }
        batch.columns = std::move(arrays);
    }

    Table& table_;
    const std::vector<StoredColumn> columns_;
    std::int64_t memory_;
    BadRows bad_rows_;
    bool live_ = !table_.source.raw().is_file();

    std::optional<Piece> waiting_;           // for memory
    std::deque<Piece> pieces_;               // submitted, and not yet wholly delivered
    std::deque<Batch> decoded_;              // of the first of those
    std::deque<std::vector<BadCell>> flaws_; // and theirs
    std::int64_t in_flight_ = 0;
    runtime::OrderedJobs<Decoded> jobs_{runtime::JobKind::read};
    runtime::OrderedJobs<Decoded> rest_{runtime::JobKind::read}; // of the first piece
};

class TableReader final : public Reader {
public:
    TableReader(std::unique_ptr<Table> table, ReadOptions options, Format format)
        : table_(std::move(table)), options_(std::move(options)), format_(format) {
        std::ranges::copy(table_->fields, std::back_inserter(fields_));
        if (options_.may_match) {
            table_->prune(std::bind_front(&TableReader::may_match, this));
        }
    }

    std::optional<std::int64_t> rows() const override {
        return options_.text.bad_rows == BadRows::error ? table_->length : std::nullopt;
    }
    std::string manner() const override { return std::string(format_name(format_)); }
    const Source& source() const override { return table_->source.raw(); }
    bool can_seek() const override { return table_->can_seek; }
    std::optional<std::int64_t> cut_near(double share) const override {
        return table_->source.is_file() ? std::optional<std::int64_t>(share * Table::whole)
                                        : std::nullopt;
    }
    void keep_to(Span cuts, std::int64_t /*lines*/) override {
        table_->part = cuts.overlap({0, Table::whole});
    }

    std::vector<Evidence> survey(const std::vector<Request>& requests) override {
        std::vector<Evidence> found;
        for (const Request& request : requests) {
            const StoredField& field = table_->fields.at(request.field);
            Evidence& evidence = found.emplace_back(field.evidence);
            if (!evidence.stored) {
                throw Failure(Cause::data, "{}, column '{}' cannot be read: {}", source().name(),
                              shown(field.name), evidence.not_numeric);
            }
            evidence.nullable |= options_.text.bad_rows == BadRows::missing;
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
        table_->passed_over = rows_ = 0;
        table_->select(std::move(appetite));
        pipeline_.emplace(*table_, std::move(columns), memory, options_.text.bad_rows);
    }

    Delivery next() override {
        const auto told = [&](const BadCell& cell) {
            return fmt::format("{}, column '{}': {}", places()(cell.row), shown(cell.column),
                               cell.why);
        };
        try {
            std::vector<BadCell> flaws;
            Delivery delivery = pipeline_.value().next(flaws);
            std::vector<std::int64_t> skipped;
            for (const BadCell& flaw : flaws) {
                ++(flaw.is_skipped ? delivery.bad.skipped : delivery.bad.mended);
                skipped.insert(skipped.end(), flaw.is_skipped ? 1 : 0, flaw.row);
                if (delivery.bad.named.size() < BadCount::most_named) {
                    delivery.bad.named.push_back(told(flaw));
                }
            }
            delivery.place = [place = places(), skipped](std::int64_t row) {
                std::ranges::for_each(skipped,
                                      [&](std::int64_t gone) { row += gone <= row ? 1 : 0; });
                return place(row);
            };
            rows_ += delivery.batch.rows + delivery.bad.skipped;
            if (const std::int64_t total = table_->length.value_or(0); total > 0) {
                delivery.share =
                    static_cast<double>(table_->passed_over + rows_) / static_cast<double>(total);
            }
            return delivery;
        } catch (const BadCell& cell) {
            throw Failure(Cause::data, "{}; {}", told(cell), bad_rows_advice);
        }
    }

private:
    // For the rows of the batch that is due.
    std::function<std::string(std::int64_t)> places() const {
        return [name = source().name(), first = table_->passed_over + rows_,
                pruned = table_->pruned](std::int64_t row) {
            row += first;
            std::ranges::for_each(pruned,
                                  [&](Span gone) { row += gone.lo <= row ? gone.size() : 0; });
            return fmt::format("{} row {}", name, row + 1);
        };
    }

    bool may_match(const Table::BoundsOf& bounds_of) const {
        const auto has_zone = [](const Field& of) {
            return !of.evidence.zone.empty() && of.evidence.zone != "UTC";
        };
        return options_.may_match([&](const std::string& name) -> std::optional<Extent> {
            const std::size_t field =
                std::ranges::find(fields_, name, &Field::name) - fields_.begin();
            if (field == fields_.size()) {
                return std::nullopt;
            }
            const std::optional<Array> bounds =
                fields_[field].evidence.stored ? bounds_of(field) : std::nullopt;
            Extent extent = bounds ? extent_of(table_->fields[field], *bounds) : Extent{};
            extent.zoned = std::ranges::any_of(fields_, has_zone);
            return extent;
        });
    }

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
    Format format_;
    std::int64_t rows_ = 0; // that it has given or skipped
    std::optional<Pipeline> pipeline_;
};

} // namespace

std::unique_ptr<Reader> table_reader(std::unique_ptr<Table> table, const ReadOptions& options,
                                     Format format) {
    return std::make_unique<TableReader>(std::move(table), options, format);
}

} // namespace windrow::io
