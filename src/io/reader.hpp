// What every input format provides.
#pragma once

#include <string>
#include <vector>

#include "src/io/format.hpp"
#include "src/io/source.hpp"
#include "src/runtime/array.hpp"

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

struct ReadOptions {
    std::optional<Format> format;
    std::optional<Type> type; // of a raw file, or forced on text
    bool awaited = true;      // someone may be waiting for the results of a pipe's first rows
};

// What a reader has for its caller.
struct Delivery {
    Batch batch;
    bool last = false;
    bool stalled = false; // a pipe had no more for now: what is complete should be passed on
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

    // Batches will hold these fields. Formats that can will give them `batch_rows` rows.
    virtual void select(const std::vector<std::size_t>& fields, std::int64_t batch_rows) = 0;
    virtual Delivery next() = 0;

    virtual const Source& source() const = 0;
};

// How long rows from a pipe may wait for company before they are passed on.
constexpr std::chrono::milliseconds pipe_patience{200};

} // namespace windrow::io
