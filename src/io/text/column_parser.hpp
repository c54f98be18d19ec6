// Turns the cells of a text table into arrays, or into evidence.
#pragma once

#include "src/io/reader.hpp"
#include "src/io/text/data_rows.hpp"
#include "src/io/text/number_spelling.hpp"
#include "src/io/text/totals.hpp"

namespace windrow::io {

struct Refusal {
    std::int64_t row;
    std::string why;   // starts with the cell
    bool open = false; // it depends on something that the notation leaves open
};

struct ParsedColumn {
    Array array;
    bool negative = false;
    runtime::Bytes had_offset = {};
    std::optional<Refusal> refusal = {}; // nothing from that row on has been read
    std::shared_ptr<Evidence> evidence = {};
    Totals totals = {}; // of values, if a footer is looked for
};

// It keeps its references.
class ColumnParser {
public:
    // With room for `capacity` rows.
    ColumnParser(const Request& column, const Layout& layout, std::int64_t capacity)
        : column_(column), notation_(column.notation), layout_(layout), options_(layout.options),
          capacity_(capacity), result_{Array::allocate(notation_.type.type, capacity),
                                       notation_.negative} {}
    virtual ~ColumnParser() = default;

    // Stops at the first cell that it refuses.
    virtual void add(const ColumnCells& cells) = 0;

    // Makes the cell that it has refused missing, so that it can go on after that.
    void pass_over();
    virtual ParsedColumn& result() { return result_; }

protected:
    static constexpr std::string_view no_copy =
        "cannot be copied as the first rows were; read a file and not a pipe, or say --to csv";

    // Always false.
    bool refuse(std::string_view cell, std::string_view why, bool open = false);
    // The cell as a number; or null after a refusal, if that depends on a decimal mark that is
    // open.
    std::optional<SpelledNumber> spelled(std::string_view cell);
    // Always true.
    bool set_missing();

    const Request& column_;
    const Notation& notation_;
    const Layout& layout_;
    const TextOptions& options_;
    std::int64_t capacity_;
    ParsedColumn result_;
    std::int64_t rows_ = 0;
};

using MakeParser = std::unique_ptr<ColumnParser>(const Request&, const Layout&, std::int64_t);
template <class Parser>
std::unique_ptr<ColumnParser> make_parser(const Request& of, const Layout& in, std::int64_t rows) {
    return std::make_unique<Parser>(of, in, rows);
}
extern MakeParser &number_parser, &time_parser, &string_parser;
// The one of those that the column's notation asks for.
MakeParser column_parser;
// Gives evidence and no array. It refuses the first cell that is no number, and still goes on.
extern MakeParser& evidence_gatherer;

struct SummaryRow : RowLabel {
    std::int64_t row;
    std::vector<Cell> cells;
};

struct ParsedBlock {
    std::int64_t rows = 0;
    std::int64_t lines = 0;
    std::vector<std::int32_t> row_lines = {}; // on which of them each row begins
    std::vector<ParsedColumn> columns = {};
    std::vector<SummaryRow> summaries = {}; // the first with each label
    bool last_unlabelled = false;           // the last row does not start as the others do
    std::optional<TextError> remark = {};
    bool dropped = false;                // as in DataRows
    std::optional<TextError> error = {}; // in the record after the last row
    BadCount bad = {};                   // without its names
    std::vector<TextError> flaws = {};   // of the first few bad rows
};

// For a cell of the row on that line.
TextError refusal_error(const Refusal& refusal, std::int64_t line, const std::string& column);

ParsedBlock parse_block(std::string_view text, const Layout& layout,
                        const std::vector<Request>& requests, MakeParser& make);

} // namespace windrow::io
