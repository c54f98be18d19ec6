#include "src/io/text/text_reader.hpp"

#include "src/io/files/encoding.hpp"
#include "src/io/text/column_plans.hpp"
#include "src/io/text/text_pass.hpp"
#include "src/io/time/spelling.hpp"

namespace windrow::io {
namespace {

using Form = ColumnPlan::Form;

class TextReader final : public Reader {
public:
    TextReader(Source source, const ReadOptions& options)
        : options_(options), table_(std::move(source), options), conventions_(table_) {
        for (const TextError& remark : table_.dialect().remarks) {
            notice(table_.failure(remark, 0).what());
        }
        describe_fields();
    }

    const std::vector<Field>& fields() const override { return fields_; }
    const Source& source() const override {
        return (pass_ ? pass_->source() : table_.source()).raw();
    }

    void survey(const std::vector<std::size_t>& wanted) override {
        std::vector<ColumnPlan> plans;
        for (const std::size_t field : wanted) {
            if (fields_[field].may_widen) {
                plans.push_back(value_plan(field));
            }
        }
        if (plans.empty() || !table_.repeatable()) {
            return;
        }
        const auto has_numbers = [&](const ColumnPlan& plan) { return !undecided_[plan.field]; };
        if (options_.guessed != nullptr && std::all_of(plans.begin(), plans.end(), has_numbers)) {
            *options_.guessed = true;
            for (const ColumnPlan& plan : plans) {
                fields_[plan.field].may_widen = false;
                guesses_.push_back(plan);
            }
            return;
        }
        TextPass pass(table_, conventions_, plans);
        const auto is_float = [](const ColumnPlan& plan) {
            return ops::is_float(plan.values.type);
        };
        for (bool last = false; !last;) {
            const auto [block, parsed, lines] = pass.next();
            if (parsed.error) {
                throw table_.failure(*parsed.error, lines);
            }
            for (std::size_t i = 0; i < plans.size(); ++i) {
                note_text(plans[i].field, parsed, i, lines, false);
            }
            last = block.last || std::all_of(pass.plans().begin(), pass.plans().end(), is_float);
        }
        for (const ColumnPlan& plan : pass.plans()) {
            fields_[plan.field].values = plan.values;
            fields_[plan.field].may_widen = false;
        }
    }

    ColumnType prepare(Request request) override {
        std::vector<ColumnPlan> plans{plan_for(request)};
        if (request.role == Role::time) {
            throw_first_fault(parse_sample(plans), table_.dialect().header_lines, table_, plans);
        }
        switch (plans[0].form) {
        case Form::number:
            return {Kind::number, plans[0].values.type};
        case Form::time:
            return {Kind::time, Type::i64, plans[0].time};
        default:
            return {Kind::text, Type::u32};
        }
    }

    void select(const std::vector<Request>& requests, std::int64_t /*batch_rows*/) override {
        std::vector<ColumnPlan> plans;
        plans.reserve(requests.size());
        for (const Request& request : requests) {
            plans.push_back(plan_for(request));
        }
        pass_.emplace(table_, conventions_, std::move(plans));
    }

    Delivery next() override {
        auto [block, parsed, lines] = pass_.value().next();
        const std::vector<ColumnPlan>& plans = pass_.value().plans();
        throw_first_fault(parsed, lines, table_, plans);
        Delivery delivery{{parsed.rows, {}}, block.last, block.stalled};
        for (std::size_t i = 0; i < plans.size(); ++i) {
            const ParsedColumn& column = parsed.columns[i];
            const bool number = plans[i].form == Form::number;
            delivery.batch.columns.push_back(
                number ? converted(column.array, parsed.rows, plans[i].values.type) : column.array);
            if (plans[i].role == Role::value) {
                fields_[plans[i].field].values = plans[i].values;
            } else if (plans[i].role == Role::time) {
                delivery.had_offset = column.had_offset;
            }
        }
        check_guesses();
        delivery.share = block.share;
        delivery.place = [name = source().name(), first = lines + 1,
                          rows = std::move(parsed.row_lines)](std::int64_t row) {
            return fmt::format("{} line {}", name, first + rows[row]);
        };
        if (!block.footer.empty()) {
            notice(
                fmt::format("{} ends in a footer, '{}', which is skipped (--no-footer overrides)",
                            source().name(), shown(as_utf8(block.footer))));
        }
        return delivery;
    }

private:
    void notice(const std::string& text) const {
        if (options_.notice) {
            options_.notice(text);
        }
    }

    // A decimal mark that is settled late counts too, as copies of the column depend on it.
    void check_guesses() const {
        for (const ColumnPlan& guess : guesses_) {
            if (fields_[guess.field].values.type != guess.values.type ||
                conventions_[guess.field].decimal != guess.convention.decimal) {
                throw Failure(Cause::data, "{}, column '{}': it is not as its first rows are",
                              source().name(), shown(fields_[guess.field].name));
            }
        }
    }

    ParsedBlock parse_sample(std::vector<ColumnPlan>& plans) {
        ParsedBlock parsed = parse_block(table_.sample(), table_.dialect(), plans);
        resolve_doubts(parsed, table_.sample(), table_, conventions_, plans);
        return parsed;
    }

    ColumnPlan plan_as(Form form, Request request) const {
        ColumnPlan plan{request.field, form, request.role, conventions_[request.field]};
        if (form == Form::time) {
            plan.time_unit = request.role == Role::time ? options_.time_unit : std::nullopt;
            plan.time = time_style(table_.sample(request.field), options_.text, plan.time_unit);
        }
        return plan;
    }

    ColumnPlan value_plan(std::size_t field) const {
        ColumnPlan plan = plan_as(Form::number, {field});
        plan.values = fields_[field].values;
        plan.forced = options_.type.has_value();
        return plan;
    }

    ColumnPlan plan_for(Request request) {
        switch (request.role) {
        case Role::value:
            return value_plan(request.field);
        case Role::time:
            return plan_as(Form::time, request);
        case Role::key:
            return plan_as(Form::key, request);
        default:
            if (copies_.empty()) {
                plan_copies();
            }
            return copies_[request.field];
        }
    }

    // For all fields at once, as it may take a pass.
    void plan_copies() {
        std::vector<ColumnPlan> typed;
        for (std::size_t field = 0; field < fields_.size(); ++field) {
            const bool numeric = fields_[field].not_numeric.empty();
            copies_.push_back(plan_as(Form::text, {field, Role::copy}));
            copies_.back().numeric = numeric;
            const Form form = options_.typed_copies
                                  ? typed_form(table_.sample(field), options_.text, numeric)
                                  : Form::text;
            if (form != Form::text) {
                typed.push_back(plan_as(form, {field, Role::copy}));
            }
        }
        // A column that has a cell of another kind stays text.
        std::vector<bool> refused(typed.size());
        const auto judge = [&](const ParsedBlock& parsed) {
            for (std::size_t i = 0; i < parsed.columns.size(); ++i) {
                refused[i] = refused[i] || parsed.columns[i].refusal;
                typed[i].values = typed[i].values.joined(parsed.columns[i].values);
            }
        };
        judge(parse_sample(typed));
        if (!typed.empty() && table_.repeatable()) {
            TextPass pass(table_, conventions_, typed);
            for (bool last = false; !last;) {
                const TextPass::Step step = pass.next();
                judge(step.parsed);
                last = step.block.last;
            }
        }
        for (std::size_t i = 0; i < typed.size(); ++i) {
            if (!refused[i]) {
                copies_[typed[i].field] = typed[i];
            }
        }
    }

    void describe_fields() {
        // A forced type does not decide what is numeric: a number that does not fit is an error.
        // Nor does an open decimal mark, which only matters if the column is used.
        std::vector<ColumnPlan> plans;
        for (std::size_t field = 0; field < table_.width(); ++field) {
            Convention& convention = plans.emplace_back(plan_as(Form::number, {field})).convention;
            convention.decimal = convention.decimal != 0 ? convention.decimal : '.';
        }
        const ParsedBlock parsed = parse_block(table_.sample(), table_.dialect(), plans);
        for (std::size_t field = 0; field < table_.width(); ++field) {
            const ValueType found =
                conventions_[field].decimal != 0 || !has_point(table_.sample(field))
                    ? parsed.columns[field].values
                    : ValueType{};
            const std::optional<Type> forced = options_.type;
            fields_.push_back({table_.dialect().names[field],
                               forced ? ValueType{*forced, false} : found,
                               !forced && !ops::is_float(found.type),
                               true,
                               {}});
            undecided_.push_back(true);
            note_text(field, parsed, field, table_.dialect().header_lines, true);
        }
    }

    static bool has_point(const ColumnCells& cells) {
        for (std::int64_t row = 0; row < cells.rows; ++row) {
            if (contains(cells[row].text, ".")) {
                return true;
            }
        }
        return false;
    }

    // A word makes a column text if it comes among the first rows, or before any number does.
    void note_text(std::size_t field, const ParsedBlock& parsed, std::size_t position,
                   std::int64_t lines, bool in_sample) {
        const ParsedColumn& column = parsed.columns[position];
        if (column.refusal && column.refusal->doubt == Doubt::none && undecided_[field] &&
            (in_sample || !column.has_numbers)) {
            fields_[field].not_numeric =
                fmt::format("on line {}, {}", lines + parsed.row_lines[column.refusal->row] + 1,
                            column.refusal->why);
        }
        undecided_[field] = undecided_[field] && !column.refusal && !column.has_numbers;
    }

    ReadOptions options_;
    TextTable table_;
    Conventions conventions_;
    std::vector<Field> fields_;
    std::vector<bool> undecided_; // nothing but missing values so far
    std::vector<ColumnPlan> guesses_;
    std::vector<ColumnPlan> copies_;
    std::optional<TextPass> pass_;
};

} // namespace

std::unique_ptr<Reader> text_reader(Source source, const ReadOptions& options) {
    if (options.text.time_format) {
        check_time_format(*options.text.time_format);
    }
    return std::make_unique<TextReader>(std::move(source), options);
}

} // namespace windrow::io
