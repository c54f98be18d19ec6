// What every input format provides.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "src/io/column.hpp"
#include "src/io/files/source.hpp"
#include "src/io/format.hpp"

namespace windrow::io {

// Limits far above any real file, so that a damaged one is refused before it fills the memory.
constexpr std::size_t max_columns = 100'000;
constexpr std::size_t max_record_bytes = std::size_t{16} << 20;

// The narrowest type that holds a column's values, as far as they are known.
struct ValueType {
    Type type = Type::i64;
    bool negative = false; // there may be a value below zero, which rules out u64

    // The narrowest type for the values of both.
    ValueType joined(ValueType other) const;
};

struct Field {
    std::string name;
    ValueType values;
    bool may_widen = false;  // integers so far, in text that has not been read to its end
    bool nullable = false;   // integers that may have gaps
    std::string not_numeric; // why the column cannot be aggregated; empty if it can
};

// What a field is read for.
enum class Role {
    value, // numbers, of the type that its Field says
    time,  // times, of which none may be missing
    // Text with each distinct key once in a batch's strings, or numbers or times where the format
    // has types. A missing key has validity 0.
    key,
    copy, // whatever it holds, to be written out again
};

struct Request {
    std::size_t field;
    Role role = Role::value;
};

// What the user has said about a text file. The rest is detected.
struct TextOptions {
    std::optional<char> delimiter; // a space stands for any run of spaces and tabs
    std::optional<char> decimal;
    std::vector<std::string> missing; // besides the usual markers
    std::optional<std::int64_t> skip; // lines before the table
    std::optional<bool> header;
    bool footer = true;            // totals and notes at the end are left out
    std::vector<std::string> keys; // columns in which "Total" may be a key like any other
    std::optional<std::string> time_format;
    std::optional<bool> day_first;
};

struct ReadOptions {
    std::optional<Format> format;
    std::optional<Type> type; // of a raw file, or forced on text
    bool awaited = true;      // someone may be waiting for the results of a pipe's first rows
    // --time-unit, as ticks per second: what a time that is a number counts.
    std::optional<std::int64_t> time_unit;
    bool typed_copies = false; // copies go to a format with types, so numbers must be numbers
    std::int64_t memory = 0;   // bytes that the reader may have in flight; 0 for no limit
    // Set by a caller that can start over. The reader may then take integer columns for what their
    // first rows are, without a pass. It says so here, and fails when they turn out otherwise.
    bool* guessed = nullptr;
    TextOptions text = {};
    std::function<void(const std::string&)> notice = {}; // hears of lines that are left out
};

// What a reader has for its caller.
struct Delivery {
    Batch batch;
    bool last = false;
    bool stalled = false; // a pipe had no more for now: what is complete should be passed on
    // Null if all rows of the time column have its origin. Else a byte for each: 1 if it had an
    // offset, and 0 if it is a wall time.
    runtime::Bytes had_offset = {};
    // Where a row of the batch is, for messages: "data.csv line 12" or "data.npy row 11".
    std::function<std::string(std::int64_t row)> place = {};
    std::optional<double> share = {}; // of the input that has been read, from 0 to 1
};

class Reader {
public:
    virtual ~Reader() = default;

    // Their types keep up with the batches delivered.
    virtual const std::vector<Field>& fields() const = 0;
    virtual std::optional<std::int64_t> rows() const { return std::nullopt; }

    // Makes the types of these fields final, where that needs a pass over the input and one is
    // possible.
    virtual void survey(const std::vector<std::size_t>& /*fields*/) {}

    // How a field will be delivered in a role other than `value`. Throws if it cannot be. It may
    // need a pass over the input, as when the first dates do not tell days from months.
    virtual ColumnType prepare(Request request) = 0;

    // Batches will hold these columns, which have been surveyed or prepared; a field may come in
    // several roles. Formats that can will give batches `batch_rows` rows. If the reader is
    // rereadable, this may be called again at any point, and starts over.
    virtual void select(const std::vector<Request>& requests, std::int64_t batch_rows) = 0;
    // Whether it can `narrow`: keep to some rows, after select(), without reading the others.
    virtual bool can_seek() const { return false; }
    virtual void narrow(Span /*rows*/) { throw std::logic_error("this reader cannot seek"); }
    // True for a regular file, compressed or not.
    virtual bool rereadable() const { return source().is_file(); }
    virtual Delivery next() = 0;

    virtual const Source& source() const = 0;
};

// How long rows from a pipe may wait for company before they are passed on.
constexpr std::chrono::milliseconds pipe_patience{200};

} // namespace windrow::io
