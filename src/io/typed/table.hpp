// A table whose format gives its columns types: NPY, raw, Parquet or Arrow. It only decodes;
// table_reader() adds the roles, and runs the work as tasks.
#pragma once

#include <algorithm>

#include "src/io/reader.hpp"

namespace windrow::io {

// How stored counts become ticks: times `factor`, then divided by `divisor`, rounding down.
struct TimeScale {
    std::int64_t factor = 1;
    std::int64_t divisor = 1;
    bool months = false; // the result counts months, not ticks
};

struct StoredField {
    std::string name;
    std::string description;        // such as "its dtype is <c16"
    std::optional<ColumnType> type; // null if it cannot be decoded
    bool nullable = false;
    bool inexact = false; // a number that f64 may round, and that can be had as text instead
    TimeScale scale = {};
    std::string zone = {};          // that its times are meant to be shown in
    std::int64_t duration_unit = 0; // as in Evidence
    bool bytes = false;             // text in no stated encoding
    std::string aside = {};         // as in Field
};

struct Wanted {
    std::size_t field;
    enum { decoded, as_text, as_it_is } form = decoded; // the last is for Kind::arrow
};

// Times are as stored, and each row of text has its own string, in any encoding. A missing float is
// NaN, whatever its validity.
struct Decoded {
    std::vector<Batch> batches;
    std::function<Decoded()> rest = {}; // if the work stopped early to stay within its bytes
};

// Thrown by a task, which does not know where in the input its rows are.
struct BadCell {
    std::int64_t row;
    std::string why;
    std::string column = {};
};

struct Piece {
    std::function<Decoded()> work; // for any thread; empty if there are no rows
    std::int64_t bytes = 0;        // that the work and its result take, roughly
    bool last = false;
    bool stalled = false;
    std::optional<double> share = {}; // of the input, up to the end of this piece
};

struct Appetite {
    std::int64_t batch_rows = 0;
    std::int64_t memory = 0; // for all pieces in flight

    // Rows for a batch: a wide table gets half as many, or a quarter, and so on.
    std::int64_t rows_of(std::int64_t row_bytes) const {
        const std::int64_t most_bytes =
            std::min(memory / 4, std::max<std::int64_t>(16 << 20, 8 * batch_rows));
        std::int64_t rows = std::max<std::int64_t>(batch_rows, 1);
        while (rows > 1 && row_bytes > most_bytes / rows) {
            rows /= 2;
        }
        return rows;
    }
};

class Table {
public:
    virtual ~Table() = default;

    virtual const std::vector<StoredField>& fields() const = 0;
    virtual std::optional<std::int64_t> rows() const = 0;

    // Starts at the first row. No earlier piece may be running. A pipe starts only once.
    virtual void select(std::vector<Wanted> wanted, Appetite appetite) = 0;
    // As in Reader.
    virtual bool can_seek() const { return false; }
    virtual void narrow(Span /*rows*/) { throw std::logic_error("this table cannot seek"); }
    // The work stays valid until the next select().
    virtual Piece next() = 0;

    // For a pipe, before select(): up to so many of the first rows of a column, without consuming
    // them. Waits for one.
    static constexpr std::int64_t glance_rows = 1000;
    virtual Batch glance(Wanted /*wanted*/) { throw std::logic_error("this table is no pipe"); }

    // For a file: decodes the batches here and now, for as long as `visit` returns true.
    void scan(std::vector<Wanted> wanted, const std::function<bool(const Batch&)>& visit) {
        select(std::move(wanted), {1 << 13, 4 << 20});
        for (Piece piece; !piece.last;) {
            piece = next();
            for (auto work = piece.work; work;) {
                const Decoded decoded = work();
                if (!std::ranges::all_of(decoded.batches, visit)) {
                    return;
                }
                work = decoded.rest;
            }
        }
    }
};

// Gets a source that outlives the table.
using MakeTable = std::function<std::unique_ptr<Table>(Source&)>;
std::unique_ptr<Reader> table_reader(Source source, const MakeTable& make,
                                     const ReadOptions& options);

} // namespace windrow::io
