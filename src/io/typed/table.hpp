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

// Its evidence has no stored type if it cannot be decoded.
struct StoredField : Field {
    bool inexact = false; // a number that f64 may round, and that can be had as text instead
    bool bytes = false;   // text in no stated encoding
    TimeScale scale = {};
};

struct Wanted {
    std::size_t field;
    bool as_text = false;
    bool as_it_is = false; // for Kind::arrow
};

// Thrown by a task, which does not know where in the input its rows are.
struct BadCell {
    std::int64_t row;
    std::string why;
    std::string column = {};
    bool is_skipped = false; // with its row, under --bad-rows
};

// Times are as stored, and each row of text has its own string, in any encoding. A missing float is
// NaN, whatever its validity.
struct Decoded {
    std::vector<Batch> batches;
    std::function<Decoded()> rest = {}; // if the work stopped early to stay within its bytes
    std::vector<std::vector<BadCell>> flaws = {}; // of each batch, once it has been converted
};

struct Piece : Reach {
    std::function<Decoded()> work = [] { return Decoded{}; }; // for any thread
    std::int64_t bytes = 0; // that the work and its result take, roughly
};

struct Appetite {
    std::vector<Wanted> columns;
    std::int64_t batch_rows = 0;
    std::int64_t memory = 0;       // for all pieces in flight
    std::optional<Span> rows = {}; // as in Reader::select

    // Rows for a batch: a wide table gets half as many, or a quarter, and so on. Each of
    // its columns costs time and a few hundred bytes, however few rows it has.
    std::int64_t rows_of(std::int64_t row_bytes) const {
        const std::int64_t most_bytes =
            std::min(std::max<std::int64_t>(memory / 4, 800 * std::ssize(columns)),
                     std::max<std::int64_t>(16 << 20, 8 * batch_rows));
        std::int64_t count = std::max<std::int64_t>(batch_rows, 1);
        while (count > 1 && row_bytes > most_bytes / count) {
            count /= 2;
        }
        return count;
    }
};

class Table {
public:
    explicit Table(Source source) : source(std::move(source)) {}
    virtual ~Table() = default;

    // Starts at the first row. No earlier piece may be running. A pipe starts only once.
    virtual void select(Appetite appetite) = 0;
    // The work stays valid until the next select().
    virtual Piece next() = 0;

    // Gets a field's least and greatest value in some rows, as they would be decoded, or null.
    using BoundsOf = std::function<std::optional<Array>(std::size_t field)>;
    // Leaves out the parts of the file for which `may_match` is false, if it knows their bounds.
    virtual void prune(const std::function<bool(const BoundsOf&)>& /*may_match*/) {}

    // For a pipe, before select(): up to so many of the first rows of a column, without consuming
    // them. Waits for one.
    static constexpr std::int64_t glance_rows = 1000;
    virtual Batch glance(Wanted /*wanted*/) { throw std::logic_error("this table is no pipe"); }

    // For a file: decodes the batches here and now, for as long as `visit` returns true.
    void scan(std::vector<Wanted> wanted, const std::function<bool(const Batch&)>& visit) {
        select({std::move(wanted), 1 << 13, 4 << 20});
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

    Source source;
    std::vector<StoredField> fields;
    std::optional<std::int64_t> length; // in rows
    std::vector<Span> pruned;           // rows of the file, which `length` does not count
    bool can_seek = false;

    // The share of a regular file that select() is to keep to, as nearly as the format allows.
    static constexpr std::int64_t whole = 1 << 30;
    Span part{0, whole};
    std::int64_t passed_over = 0; // the rows before the first that a piece has had

protected:
    // Which of `count` things lie in the part, if all lie evenly `within` that share of the file.
    Span in_part(std::int64_t count, Span within = {0, whole}) const {
        const auto before = [&](std::int64_t cut) -> std::int64_t {
            return cut >= whole || cut > within.hi ? count
                   : cut <= within.lo              ? 0
                                      : __int128_t{count} * (cut - within.lo) / within.size();
        };
        return {before(part.lo), before(part.hi)};
    }
};

std::unique_ptr<Reader> table_reader(std::unique_ptr<Table> table, const ReadOptions& options,
                                     Format format);

} // namespace windrow::io
