#include "src/plan/flow/sections.hpp"

#include <climits>

#include "src/core/failure.hpp"
#include "src/plan/calendar.hpp"

namespace windrow::engine {
namespace {

using Kind = Derivation::Kind;
using Positions = std::map<Slot, std::size_t>;

constexpr std::size_t most_steps = 1000;

Phase phase_after(Phase phase, int count = 1) { return static_cast<Phase>(phase + count); }

class Cutter {
public:
    Cutter(Flow flow, Plan& plan) : flow_(std::move(flow)), plan_(plan), query_(plan.query) {}

    void run() {
        last_ = has_second_table() ? after_second : before_second;
        prepare_ends();
        find_phases();
        Positions given = given_at(before_first);
        std::size_t width = flow_.width;
        if (query_.at) {
            plan_.at_rowwise =
                rowwise(of_other, given_at(of_other), flow_.at_width, flow_.at_order.all());
        }
        for (Phase phase = before_first; phase < last_; phase = phase_after(phase, 2)) {
            const Flow::Order& order = flow_.orders.at(phase / 2);
            plan_.has_coded_keys |= std::ranges::any_of(order.keys, [&](Slot key) {
                const std::optional<Derivation>& from = flow_[key].derivation;
                return flow_[key].column.meaning == Meaning::text && from &&
                       from->kind != Kind::spell;
            });
            std::vector<Slot> values = entering(phase_after(phase));
            std::vector<Slot> outputs = values;
            std::ranges::copy(order.all(), std::back_inserter(outputs));
            Section& section =
                plan_.sections.emplace_back(Section{rowwise(phase, given, width, outputs)});
            section.table = table(phase_after(phase), values, given, width);
            if (query_.at && phase == before_first) {
                pass_other_columns(given, width);
            }
        }
        plan_.sections.push_back({rowwise(last_, given, width, leaving())});
        describe();
    }

private:
    bool has_second_table() const {
        for (Slot slot = 0; slot < flow_.size(); ++slot) {
            if (flow_[slot].phase == in_second) {
                return true;
            }
        }
        return false;
    }

    // Text passes through a table only as numbers, and a table needs a column.
    void prepare_ends() {
        for (Slot& label : flow_.labels) {
            if (last_ == after_second && flow_[label].column.type == Type::u32 &&
                !flow_[label].derivation) {
                label = flow_.add_derived(Kind::decode,
                                          {flow_.add_derived(Kind::encode, {label}, Meaning::text)},
                                          Meaning::text);
            }
        }
        row_numbers_ = flow_.add_derived(Kind::row_number, {}, Meaning::number);
    }

    std::vector<Slot> leaving() const {
        std::vector<Slot> all = flow_.labels;
        for (const auto& [name, slot] : flow_.results) {
            all.push_back(slot);
        }
        return all;
    }

    void use(Slot slot, Phase phase) {
        auto& [first, last] = uses_.try_emplace(slot, phase, phase).first->second;
        first = std::min(first, phase);
        last = std::max(last, phase);
    }

    // Only the columns that a result needs get one.
    void find_phases() {
        std::ranges::for_each(leaving(), [&](Slot slot) { use(slot, last_); });
        for (Phase phase = before_first; phase < last_; phase = phase_after(phase, 2)) {
            std::ranges::for_each(flow_.orders.at(phase / 2).all(),
                                  [&](Slot slot) { use(slot, phase); });
        }
        std::ranges::for_each(flow_.at_order.all(), [&](Slot slot) { use(slot, of_other); });
        if (flow_.where) {
            use(*flow_.where, before_first);
        }
        if (flow_.having) {
            use(*flow_.having, last_);
        }
        for (Slot slot = flow_.size(); slot-- > 0;) {
            if (const FlowColumn& column = flow_[slot]; uses_.contains(slot)) {
                const Phase phase = phases_[slot] = column.phase.value_or(uses_[slot].first);
                for (const Slot input : column.inputs()) {
                    use(input, column.frame ? column.frame->phase : phase);
                }
            }
        }
        const auto may_fail = [](const FlowColumn& column, Phase phase, Phase /*last_use*/) {
            return phase == in_first && column.derivation && column.derivation->can_fault;
        };
        if ((entering(in_first).empty() && !query_.on_table()) ||
            ((flow_.where || query_.numbered) && !slots(may_fail).empty())) {
            phases_[row_numbers_] = before_first;
            use(row_numbers_, in_first);
        }
    }

    template <class Test> std::vector<Slot> slots(const Test& test) const {
        std::vector<Slot> found;
        for (const auto& [slot, phase] : phases_) {
            found.insert(found.end(), test(flow_[slot], phase, uses_.at(slot).second) ? 1 : 0,
                         slot);
        }
        return found;
    }

    // Those that are there before a phase, and are needed in or after it.
    std::vector<Slot> entering(Phase wanted) const {
        return slots([=](const FlowColumn& /*column*/, Phase phase, Phase last_use) {
            return phase < wanted && last_use >= wanted;
        });
    }

    Positions given_at(Phase wanted) const {
        Positions positions;
        for (const auto& [slot, phase] : phases_) {
            if (phase == wanted && !flow_[slot].derivation && !flow_[slot].frame) {
                positions[slot] = flow_[slot].position;
            }
        }
        return positions;
    }

    // Only those that are used wait for the results, and they follow those.
    void pass_other_columns(Positions& given, std::size_t& width) {
        for (const auto& [slot, position] : given_at(before_second)) {
            if (position > 0) {
                plan_.at_passed.push_back(position - 1);
                given[slot] = width++;
            }
        }
    }

    Derivation derivation_of(Slot slot, const Positions& positions) const {
        Derivation own = flow_[slot].derivation.value_or(Derivation{});
        for (std::size_t& input : own.inputs) {
            input = positions.at(input);
        }
        own.output = positions.at(slot);
        return own;
    }

    // What the filter needs comes first, so that the rest sees only the rows that it keeps.
    Rowwise rowwise(Phase wanted, Positions positions, std::size_t width,
                    const std::vector<Slot>& outputs) const {
        const std::optional<Slot>& given = wanted == before_first ? flow_.where : flow_.having;
        const bool filters = given && (wanted == before_first || wanted == last_);
        const Slot filter = filters ? given.value_or(0) : row_numbers_;
        std::vector<Slot> own =
            slots([=](const FlowColumn& column, Phase phase, Phase /*last_use*/) {
                return column.derivation && phase == wanted;
            });
        std::vector<bool> early(flow_.size());
        early[row_numbers_] = early[filter] = true;
        for (auto slot = own.rbegin(); slot != own.rend(); ++slot) {
            for (const Slot input : flow_[*slot].inputs()) {
                early[input] = early[input] || early[*slot];
            }
        }
        const auto late =
            std::stable_partition(own.begin(), own.end(), [&](Slot slot) { return early[slot]; });
        Rowwise all{.given = width, .before_filter = static_cast<std::size_t>(late - own.begin())};
        for (const Slot slot : own) {
            positions[slot] = width++;
            all.derivations.push_back(derivation_of(slot, positions));
        }
        all.filter = filters ? std::optional(positions.at(filter)) : std::nullopt;
        for (const Slot slot : outputs) {
            all.outputs.push_back(positions.at(slot));
            all.meanings.push_back(flow_[slot].column.meaning);
        }
        return all;
    }

    // Binds the aggregates `calls`, which have one frame, and returns them in the order of the
    // results.
    std::vector<Slot> bind_calls(const std::vector<Slot>& calls, const Positions& positions,
                                 Columns columns, Plan& to) const {
        std::map<Slot, std::vector<Slot>> by_operand;
        for (const Slot call : calls) {
            by_operand[flow_[call].operands[0]].push_back(call);
        }
        std::vector<Slot> ordered;
        for (const auto& [operand, own] : by_operand) {
            Query query = to.query;
            query.aggregates.clear();
            // A message names the first operand, and any other is found by its name.
            StreamColumn& values = columns[positions.at(operand)];
            const std::string unique = std::exchange(values.name, flow_[operand].column.name);
            for (const Slot call : own) {
                query.aggregates.push_back(aggregate_text(
                    flow_[call], columns[positions.at(flow_[call].operands.back())].name));
                to.ranks |= to.rolls() && !to.query.at && flow_[call].aggregate == "rank";
                ordered.push_back(call);
            }
            bind_measures(to, query, columns, positions.at(operand));
            values.name = unique;
        }
        return ordered;
    }

    Step window_step(const Plan& table, const std::vector<Slot>& calls, const Positions& positions,
                     const Columns& columns) const {
        const Frame frame = flow_[calls[0]].frame.value_or(Frame{});
        Plan windows{table.query, {}};
        windows.query.window = frame.window;
        windows.query.min_count = frame.min_count;
        windows.query.at = frame.at;
        Step step;
        for (const Slot call : bind_calls(calls, positions, columns, windows)) {
            step.results.push_back(positions.at(call));
        }
        step.windows = std::make_shared<const Plan>(std::move(windows));
        step.until = frame.until_value ? std::optional(positions.at(flow_[calls[0]].operands[0]))
                                       : std::nullopt;
        return step;
    }

    // A layer has the derivations of one depth, and then the windows of the next. Those at another
    // table's times come last, since a row of that is answered by all at once.
    void add_steps(const std::vector<Slot>& own, const Positions& positions, const Columns& columns,
                   Plan& table) const {
        struct Layer {
            Step derivations;
            std::map<std::string, std::vector<Slot>> windows;
        };
        std::map<int, Layer> layers;
        if (table.query.at) {
            layers[INT_MAX];
        }
        for (const Slot slot : own) {
            const FlowColumn& column = flow_[slot];
            if (column.frame) {
                const std::string until =
                    column.frame->until_value ? std::to_string(column.operands[0]) : "";
                layers[column.frame->at ? INT_MAX : column.depth - 1]
                    .windows[column.frame->key() + until]
                    .push_back(slot);
            } else {
                layers[column.depth].derivations.derivations.push_back(
                    derivation_of(slot, positions));
            }
        }
        for (const auto& [depth, layer] : layers) {
            table.steps.push_back(layer.derivations);
            for (const auto& [key, calls] : layer.windows) {
                table.names_rows |=
                    table.steps.emplace_back(window_step(table, calls, positions, columns))
                        .windows->names_rows;
            }
            for (const Derivation& derivation : layer.derivations.derivations) {
                table.names_rows |= derivation.can_fault;
            }
        }
        if (table.steps.size() > most_steps) {
            throw Failure(Cause::usage,
                          "the query has more than {} different windows and levels of "
                          "nesting, which is the limit",
                          most_steps);
        }
    }

    Query table_query(Phase phase) const {
        Query own{.window = {Shape::rolling, 1},
                  .min_count = query_.least_values(),
                  .ddof = query_.ddof,
                  .precise = query_.precise,
                  .custom = query_.custom,
                  .keys = query_.keys};
        own.timing = flow_.orders.at(phase / 2).time ? query_.timing : std::nullopt;
        if (phase == in_first) {
            own.at = query_.at;
            own.window = plan_.rolls() ? Window{Shape::rolling, own.at ? 0 : 1, query_.window.step}
                                       : query_.window;
        }
        return own;
    }

    // Then sets `given` and `width` to those of its results.
    SharedPlan table(Phase wanted, const std::vector<Slot>& values, Positions& given,
                     std::size_t& width) const {
        const std::vector<Slot> own = slots([=](const FlowColumn& /*column*/, Phase phase,
                                                Phase /*last_use*/) { return phase == wanted; });
        Plan made{table_query(wanted), {}};
        made.at_rows = made.query.at ? std::make_shared<const Plan>(Plan{made.query}) : nullptr;
        made.calendar = query_.clock();
        made.of_results = wanted == in_second;
        // The starts of two buckets lie up to a step further apart than their rows.
        const Duration step =
            made.of_results ? query_.window.every.value_or(Duration{}) : Duration{};
        made.expiry = saturated(Calendar(made.calendar).nominal(step) + plan_.expiry);
        Positions positions;
        Columns columns;
        for (const auto& [some, to] : {std::pair{&values, &made.columns}, {&own, &made.derived}}) {
            for (const Slot slot : *some) {
                positions[slot] = columns.size();
                to->push_back(flow_[slot].column);
                columns.emplace_back(to->back()).name = fmt::format("\n{}", slot);
            }
        }
        add_steps(own, positions, columns, made);
        if (positions.contains(row_numbers_)) {
            made.input_rows = positions.at(row_numbers_);
        }

        std::vector<Slot> results = entering(phase_after(wanted));
        if (made.rolls()) {
            made.picks.emplace();
            for (const Slot slot : results) {
                made.picks->push_back(positions.at(slot));
                made.only_picked.push_back(flow_[slot].frame && phases_.at(slot) == wanted &&
                                           uses_.at(slot).first > wanted);
                made.results.push_back({flow_[slot].column.name, flow_[slot].column.type});
            }
        } else {
            const auto calls = slots([](const FlowColumn& column, Phase phase, Phase /*last_use*/) {
                return column.frame && phase == before_second;
            });
            results = bind_calls(calls, positions, columns, made);
        }
        given = given_at(phase_after(wanted));
        width = made.rolls() ? 1 : flow_.labels.size();
        for (const Slot slot : results) {
            given[slot] = width++;
        }
        return std::make_shared<const Plan>(std::move(made));
    }

    void describe() {
        const auto kind_of = [&](const std::string& name, Slot slot) {
            return ResultKind{name, flow_[slot].column.type, flow_[slot].counts,
                              flow_[slot].column.meaning};
        };
        for (std::size_t k = 0; k < query_.keys && !plan_.rolls(); ++k) {
            plan_.keys.push_back(
                kind_of(k < query_.by.size() ? query_.by[k] : "", flow_.labels[k]));
        }
        for (const auto& [name, slot] : flow_.results) {
            plan_.results.push_back(kind_of(name, slot));
        }
        plan_.texts = flow_.texts();
        plan_.unending = flow_.unending;
    }

    Flow flow_;
    Plan& plan_;
    const Query& query_;
    Phase last_ = before_second;
    Slot row_numbers_ = 0;
    std::map<Slot, std::pair<Phase, Phase>> uses_; // the first and the last
    std::map<Slot, Phase> phases_;
};

} // namespace

void add_sections(Flow flow, Plan& plan) { Cutter(std::move(flow), plan).run(); }

} // namespace windrow::engine
