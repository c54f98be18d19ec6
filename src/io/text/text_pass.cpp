#include "src/io/text/text_pass.hpp"

namespace windrow::io {

void resolve_doubts(ParsedBlock& parsed, std::string_view text, const TextTable& table,
                    Conventions& conventions, std::vector<ColumnPlan>& plans) {
    for (bool again = true; again;) {
        again = false;
        for (std::size_t i = 0; i < parsed.columns.size(); ++i) {
            const std::optional<Refusal>& refusal = parsed.columns[i].refusal;
            if (refusal && conventions.settle(plans[i].field, refusal->doubt, text)) {
                plans[i].convention = conventions[plans[i].field];
                again = true;
            }
        }
        if (again) {
            parsed = parse_block(text, table.dialect(), plans);
        }
    }
}

void throw_first_fault(const ParsedBlock& parsed, std::int64_t lines, const TextTable& table,
                       const std::vector<ColumnPlan>& plans) {
    const Refusal* first = nullptr;
    std::size_t field = 0;
    for (std::size_t i = 0; i < parsed.columns.size(); ++i) {
        const std::optional<Refusal>& refusal = parsed.columns[i].refusal;
        if (refusal && (first == nullptr || refusal->row < first->row)) {
            first = &*refusal;
            field = plans[i].field;
        }
    }
    if (first != nullptr) {
        throw Failure(Cause::data, "{}, column '{}': {}",
                      table.place(lines + parsed.row_lines[first->row]),
                      shown(table.dialect().names[field]), first->why);
    }
    if (parsed.error) {
        throw table.failure(*parsed.error, lines);
    }
}

TextPass::Step TextPass::next() {
    // After a stall, deliver what there is before waiting for more.
    while (in_flight_ < table_.depth() && !ended_ && !(stalled_ && in_flight_ > 0) &&
           (source().raw().is_file() || !jobs_.ready())) {
        submit();
        ++in_flight_;
    }
    --in_flight_;
    Step step = jobs_.take();
    resolve_doubts(step.parsed, step.block.text, table_, conventions_, plans_);
    for (std::size_t i = 0; i < step.parsed.columns.size(); ++i) {
        plans_[i].values = plans_[i].values.joined(step.parsed.columns[i].values);
    }
    step.block.last |= step.parsed.error.has_value();
    step.lines_before = lines_;
    lines_ += step.parsed.lines;
    return step;
}

void TextPass::submit() {
    try {
        const TextBlock block = blocks_.next();
        ended_ = block.last;
        stalled_ = block.stalled;
        jobs_.submit(std::ssize(block.text), [&dialect = table_.dialect(), block, plans = plans_] {
            return Step{block, parse_block(block.text, dialect, plans)};
        });
    } catch (const TextError& error) {
        ended_ = true; // reported in its turn, when its line is known
        jobs_.submit(0, [error] {
            Step step;
            step.parsed.error = error;
            return step;
        });
    }
}

} // namespace windrow::io
