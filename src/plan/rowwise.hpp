// Columns that are computed from others of the same rows.
#pragma once

#include "codelets/formula/formula.hpp"
#include "src/plan/measure.hpp"

namespace windrow::engine {

// The last of `definitions`, over an array for each of the first `names`. A later name hides an
// earlier one. The arrays need only their types until it is run.
ops::Formula formula_over(std::span<const Definition> definitions,
                          std::span<const std::string> names, std::span<const Array> arrays,
                          std::int64_t rows, bool* can_fault = nullptr);

struct Derivation {
    enum class Kind {
        formula,
        row_number, // in the input
        encode,     // text -> its number in the query's dictionary
        decode,
        spell,     // a key -> text that is the same for the same value
        refine,    // ticks -> those of a finer unit, which `words` has the factor of
        test,      // text -> 1 or 0
        read_time, // text -> ticks
        try_time,  // likewise, but other text is no error
        calendar,  // ticks -> a field
        ticks      // seconds, or a position -> ticks
    };

    Kind kind = Kind::formula;
    // A formula, or else only the name of a test, a field or a spelling. Its own name is for
    // messages.
    Definition definition = {};
    std::vector<std::string> words = {}; // what a formula calls its inputs, or a test looks for
    std::vector<std::size_t> inputs = {};
    std::size_t output = 0;
    bool can_fault = false;

    ops::Formula formula(std::span<const Array> arrays, std::int64_t rows) const {
        return formula_over({&definition, 1}, words, arrays, rows);
    }
    // The arrays that it reads, from row `first` on.
    std::vector<Array> inputs_among(std::span<const Array> columns, std::int64_t first = 0) const;
    // Unless it is of text.
    Type type(std::span<const Array> arrays) const {
        return kind == Kind::formula ? ops::type_of(formula(arrays, 0).domain) : Type::i64;
    }
};

// From one batch to another. Derivations add columns, in their order.
struct Rowwise {
    std::size_t given = 0; // the columns that it reads, which come first in a batch
    std::vector<Derivation> derivations = {};
    std::optional<std::size_t> filter = {}; // only rows where this is not 0 or missing go on
    std::size_t before_filter = 0;          // of the derivations
    std::vector<std::size_t> outputs = {};
    std::vector<Meaning> meanings = {}; // of those
};

struct WrittenTime {
    std::int64_t ticks;
    std::optional<bool> has_offset; // unset for a date
};

// An ISO 8601 date or time, as ticks. Without an offset it is on the wall of the zone.
std::optional<WrittenTime> time_written(std::string_view text, const Timing& timing);

} // namespace windrow::engine
