// Turns the cells of one text column into an array.
#pragma once

#include "src/io/text/data_rows.hpp"
#include "src/io/time/spelling.hpp"

namespace windrow::io {

// How a column writes its numbers and dates, as far as that is known.
struct Convention {
    char decimal = 0;
    std::optional<bool> day_first = {};
};

// The part of a Convention that a cell cannot be read without.
enum class Doubt { none, decimal, date_order };

// By --time-format if there is one.
inline std::optional<SpelledTime> time_in(std::string_view cell, const TextOptions& options) {
    return options.time_format ? spelled_time(cell, *options.time_format) : spelled_time(cell);
}

struct ColumnPlan {
    enum class Form { number, time, key, text };

    std::size_t field = 0;
    Form form = Form::number;
    Role role = Role::value;
    Convention convention = {};
    ValueType values = {}; // of numbers: the type to start from
    bool forced = false;   // and to stay with
    TimeStyle time = {};
    std::optional<std::int64_t> time_unit = {};
    bool numeric = false; // of text: decimal commas become points
};

struct Refusal {
    std::int64_t row;
    std::string why; // starts with the cell
    Doubt doubt = Doubt::none;
};

struct ParsedColumn {
    Array array;
    ValueType values = {};
    bool has_numbers = false;
    runtime::Bytes had_offset = {};
    std::optional<Refusal> refusal = {}; // nothing from that row on has been read
};

class ColumnParser {
public:
    virtual ~ColumnParser() = default;

    // Stops at the first cell that it refuses.
    virtual void add(const ColumnCells& cells) = 0;

    ParsedColumn& result() { return result_; }

protected:
    // Always false.
    bool refuse(std::string_view cell, std::string_view why, Doubt doubt = Doubt::none);
    bool refuse_for_decimal(std::string_view cell);
    void set_missing(std::int64_t capacity);

    ParsedColumn result_;
    std::int64_t rows_ = 0;
};

// Each has room for `capacity` rows, and keeps its references.
std::unique_ptr<ColumnParser> column_parser(const ColumnPlan& plan, const TextOptions& options,
                                            std::int64_t capacity);
std::unique_ptr<ColumnParser> number_parser(const ColumnPlan& plan, const TextOptions& options,
                                            std::int64_t capacity);
std::unique_ptr<ColumnParser> time_parser(const ColumnPlan& plan, const TextOptions& options,
                                          std::int64_t capacity);
std::unique_ptr<ColumnParser> string_parser(const ColumnPlan& plan, const TextOptions& options,
                                            std::int64_t capacity);

} // namespace windrow::io
