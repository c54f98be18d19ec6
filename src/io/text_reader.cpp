#include "src/io/text_reader.hpp"

#include <numeric>

#include "src/io/dialect.hpp"
#include "src/io/numbers.hpp"
#include "src/io/records.hpp"
#include "src/io/text_blocks.hpp"
#include "src/runtime/jobs.hpp"

namespace windrow::io {
namespace {

// How many rows decide whether a column is numeric.
constexpr std::int64_t sample_rows = 1000;

// What one block holds of one field.
struct ParsedColumn {
    NumberColumn numbers;
    std::optional<TextError> refusal; // the first cell that is no number
};

struct ParsedBlock {
    std::int64_t rows = 0;
    std::int64_t lines = 0;
    std::vector<ParsedColumn> columns;
    bool last = false;
    bool stalled = false;
};

class BlockParser {
public:
    BlockParser(const Dialect& dialect, std::optional<Type> forced)
        : dialect_(dialect), forced_(forced) {}

    // Parses up to `most_rows` rows of `fields`, starting from the types that they have now.
    ParsedBlock parse(std::string_view text, const std::vector<std::size_t>& fields,
                      const std::vector<ValueType>& types, std::int64_t most_rows) const {
        ParsedBlock block;
        // No row is shorter than its separators.
        const std::int64_t capacity =
            std::min({most_rows, std::count(text.begin(), text.end(), '\n') + 1,
                      std::ssize(text) / std::ssize(dialect_.names) + 1});
        for (const ValueType type : types) {
            block.columns.push_back({NumberColumn(type, forced_.has_value(), capacity), {}});
        }
        Records records(text, dialect_.delimiter);
        for (std::vector<Cell> cells; block.rows < most_rows && records.next(cells); ++block.rows) {
            check_width(cells, records.line());
            for (std::size_t i = 0; i < fields.size(); ++i) {
                ParsedColumn& column = block.columns[i];
                const std::string_view cell = trimmed(cells[fields[i]].text);
                if (!column.refusal && !column.numbers.add(cell)) {
                    column.refusal = {records.line(), fmt::format("'{}' {}", shown(cell),
                                                                  why_refused(cell, forced_))};
                }
            }
        }
        block.lines = records.lines_read();
        return block;
    }

private:
    void check_width(std::vector<Cell>& cells, std::int64_t line) const {
        const std::size_t width = dialect_.names.size();
        while (cells.size() > width && cells.back().text.empty()) {
            cells.pop_back();
        }
        if (cells.size() != width) {
            throw TextError{line,
                            fmt::format(" has {} field{}, but the {} has {}", cells.size(),
                                        cells.size() == 1 ? "" : "s",
                                        dialect_.header_lines > 0 ? "header" : "first row", width)};
        }
    }

    const Dialect& dialect_;
    std::optional<Type> forced_;
};

// One pass over the blocks, with several of them being parsed at any time.
class Pass {
public:
    Pass(TextBlocks blocks, const BlockParser& parser, std::vector<std::size_t> fields,
         std::vector<ValueType> types)
        : blocks_(std::move(blocks)), parser_(parser), fields_(std::move(fields)),
          types_(std::move(types)) {}

    const Source& source() const { return blocks_.source(); }
    const std::vector<std::size_t>& fields() const { return fields_; }
    const std::vector<ValueType>& types() const { return types_; }

    ParsedBlock next() {
        // After a stall, deliver what there is before waiting for more.
        while (!jobs_.full() && !ended_ && !(stalled_ && !jobs_.empty()) &&
               (source().is_file() || !jobs_.ready())) {
            submit();
        }
        ParsedBlock block = jobs_.take();
        for (std::size_t i = 0; i < types_.size(); ++i) {
            types_[i] = types_[i].joined(block.columns[i].numbers.type());
        }
        return block;
    }

private:
    void submit() {
        try {
            const TextBlock block = blocks_.next();
            ended_ = block.last;
            stalled_ = block.stalled;
            jobs_.submit(std::ssize(block.text), [this, block, types = types_] {
                ParsedBlock parsed = parser_.parse(block.text, fields_, types, ops::endless);
                parsed.last = block.last;
                parsed.stalled = block.stalled;
                return parsed;
            });
        } catch (const TextError& error) {
            ended_ = true; // reported in its turn, when its line is known
            jobs_.submit(0, [error]() -> ParsedBlock { throw TextError(error); });
        }
    }

    TextBlocks blocks_;
    const BlockParser& parser_;
    std::vector<std::size_t> fields_;
    std::vector<ValueType> types_;
    bool ended_ = false;
    bool stalled_ = false;
    runtime::OrderedJobs<ParsedBlock> jobs_{runtime::JobKind::parse};
};

class TextReader final : public Reader {
public:
    TextReader(Source source, const ReadOptions& options)
        : blocks_(std::move(source)), forced_(options.type), parser_(dialect_, options.type) {
        const std::string_view sample =
            placed(0, [&] { return blocks_.sample(options.awaited ? 2 : sample_rows + 1); });
        dialect_ = placed(0, [&] { return detect_dialect(sample, options); });
        if (dialect_.names.empty()) {
            throw Failure(Cause::data, "{} is empty", name());
        }
        if (dialect_.names.size() > max_columns) {
            throw Failure(Cause::data, "{} has more than {} columns", name(), max_columns);
        }
        describe_fields(sample.substr(dialect_.header_bytes));
        blocks_.begin(dialect_.header_bytes, dialect_.delimiter);
    }

    const std::vector<Field>& fields() const override { return fields_; }
    const Source& source() const override { return pass_ ? pass_->source() : blocks_.source(); }

    void survey(const std::vector<std::size_t>& wanted) override {
        std::vector<std::size_t> open;
        std::copy_if(wanted.begin(), wanted.end(), std::back_inserter(open),
                     [&](std::size_t i) { return fields_[i].may_widen; });
        if (open.empty() || !(source().is_file() || source().ended())) {
            return;
        }
        Pass pass(blocks_, parser_, open, types_of(open));
        std::int64_t line = dialect_.header_lines;
        for (bool last = false; !last;) {
            const ParsedBlock block = placed(line, [&] { return pass.next(); });
            for (std::size_t i = 0; i < open.size(); ++i) {
                note_text(open[i], block.columns[i], line, false);
            }
            line += block.lines;
            last = block.last || std::all_of(pass.types().begin(), pass.types().end(),
                                             [](ValueType v) { return ops::is_float(v.type); });
        }
        for (std::size_t i = 0; i < open.size(); ++i) {
            fields_[open[i]].values = pass.types()[i];
            fields_[open[i]].may_widen = false;
        }
    }

    void select(const std::vector<Request>& requests, std::int64_t /*batch_rows*/) override {
        std::vector<std::size_t> fields;
        for (const Request& request : requests) {
            fields.push_back(request.field);
        }
        pass_.emplace(blocks_, parser_, fields, types_of(fields));
        line_ = dialect_.header_lines;
    }

    Delivery next() override {
        const ParsedBlock block = placed(line_, [&] { return pass_->next(); });
        Delivery delivery{{block.rows, {}}, block.last, block.stalled};
        for (std::size_t i = 0; i < block.columns.size(); ++i) {
            const ParsedColumn& column = block.columns[i];
            if (column.refusal) {
                throw Failure(Cause::data, "{} line {}, column '{}': {}", name(),
                              line_ + column.refusal->line + 1,
                              shown(fields_[pass_->fields()[i]].name), column.refusal->what);
            }
            fields_[pass_->fields()[i]].values = pass_->types()[i];
            delivery.batch.columns.push_back(
                converted(column.numbers.array(), block.rows, pass_->types()[i].type));
        }
        line_ += block.lines;
        return delivery;
    }

private:
    const std::string& name() const { return blocks_.source().name(); }

    // Runs `action` on text that starts after `line` lines, and gives its errors their place.
    template <class Action>
    std::invoke_result_t<Action> placed(std::int64_t line, const Action& action) const {
        try {
            return action();
        } catch (const TextError& error) {
            throw Failure(Cause::data, "{} line {}{}", name(), line + error.line + 1, error.what);
        }
    }

    std::vector<ValueType> types_of(const std::vector<std::size_t>& fields) const {
        std::vector<ValueType> types;
        types.reserve(fields.size());
        for (const std::size_t field : fields) {
            types.push_back(fields_[field].values);
        }
        return types;
    }

    void describe_fields(std::string_view text) {
        const char delimiter = dialect_.delimiter;
        text = text.substr(0, source().ended() ? text.size() : complete_records(text, delimiter));
        text = text.substr(0, without_empty_rows(text, delimiter));
        std::vector<std::size_t> all(dialect_.names.size());
        std::iota(all.begin(), all.end(), 0);
        // A forced type does not decide what is numeric: a number that does not fit is an error.
        const ParsedBlock block = placed(dialect_.header_lines, [&] {
            return BlockParser(dialect_, {})
                .parse(text, all, std::vector<ValueType>(all.size()), sample_rows);
        });
        for (const std::size_t i : all) {
            const ValueType found = block.columns[i].numbers.type();
            const bool may_widen = !forced_ && !ops::is_float(found.type);
            fields_.push_back({dialect_.names[i],
                               forced_ ? ValueType{*forced_, false} : found,
                               may_widen,
                               true,
                               {}});
            undecided_.push_back(true);
            note_text(i, block.columns[i], dialect_.header_lines, true);
        }
    }

    // A word makes a column text if it comes among the first rows, or before any number does.
    void note_text(std::size_t field, const ParsedColumn& column, std::int64_t line,
                   bool in_sample) {
        if (column.refusal && undecided_[field] && (in_sample || !column.numbers.has_numbers())) {
            fields_[field].not_numeric = fmt::format(
                "on line {}, {}", line + column.refusal->line + 1, column.refusal->what);
        }
        undecided_[field] = undecided_[field] && !column.refusal && !column.numbers.has_numbers();
    }

    TextBlocks blocks_;
    std::optional<Type> forced_;
    Dialect dialect_;
    BlockParser parser_;
    std::vector<Field> fields_;
    std::vector<bool> undecided_; // nothing but missing values so far
    std::int64_t line_ = 0;
    std::optional<Pass> pass_;
};

} // namespace

std::unique_ptr<Reader> text_reader(Source source, const ReadOptions& options) {
    return std::make_unique<TextReader>(std::move(source), options);
}

} // namespace windrow::io
