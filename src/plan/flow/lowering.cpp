#include "src/plan/flow/lowering.hpp"

#include <fmt/ranges.h>

#include "src/core/failure.hpp"
#include "src/plan/expression/functions.hpp"
#include "src/plan/flow/givens.hpp"

namespace windrow::engine {
namespace {

struct Scope {
    Grain grain;
    std::optional<Frame> over = {};
};

class Lowering {
public:
    Lowering(const Query& query, const Columns& columns, const Surroundings& surroundings,
             const OtherTable* at)
        : query_(query), columns_(columns), flow_(query),
          values_(flow_, query, [this](const Term& name) { names_.refuse(name); }),
          rolls_(query.window.shape == Shape::rolling), names_(query, surroundings.names, at),
          givens_(query, surroundings, at, flow_, values_, names_) {}

    std::optional<Flow> run() {
        givens_.add_inputs(columns_);
        for (const auto& [name, term] : query_.expressions) {
            values_.name = name;
            const Value value = lower(term, {Grain::row});
            names_.inputs.insert_or_assign(name, value);
        }
        flow_.where = query_.where ? filter("--where", *query_.where, Grain::row) : flow_.where;
        givens_.add_labels();
        add_list();
        values_.of_results = !names_.per_row();
        add_definitions(query_.definitions, names_.per_row() ? Grain::row : Grain::bucket);
        add_definitions(query_.then, Grain::result);
        flow_.having =
            query_.having ? filter("--having", *query_.having, Grain::result) : flow_.having;
        const bool plain = values_.plain && query_.definitions.empty() && !query_.widths &&
                           !query_.at && !query_.numbered &&
                           query_.window.span.value_or(Duration{}).endless == 0;
        return plain ? std::nullopt : std::optional(std::move(flow_));
    }

private:
    Slot filter(const std::string& name, const Term& term, Grain grain) {
        values_.name = name;
        values_.plain = false;
        const Term condition = values_.number(lower(term, {grain}));
        const Slot slot = values_.stored(values_.joined("!=", {condition, Term{}}));
        return grain == Grain::row ? givens_.without_window(slot, term.place, "--where") : slot;
    }

    void add_result(const std::string& name, const Value& value) {
        values_.name = name;
        const Slot slot = values_.presented(value);
        flow_.results.emplace_back(name, slot);
        names_.results[name] = value.meaning == Meaning::number ? values_.of_slot(slot) : value;
    }

    // The command's, and what each adds to a name.
    std::vector<std::pair<std::string, Frame>> own_frames() const {
        std::vector<std::pair<std::string, Frame>> all;
        for (auto [name, window] : query_.widths.value_or(
                 std::vector<std::pair<std::string, Window>>{{"", query_.window}})) {
            window.step = rolls_ ? 1 : window.step;
            all.emplace_back(name.empty() ? "" : "_" + name,
                             Frame{window, Query{window, {}, query_.min_count}.least_values()});
        }
        return all;
    }

    // The frame of an aggregate that gives a result. At a time, all rows so far are a duration.
    Frame of_results(Frame frame) const {
        frame.at = query_.at;
        if (frame.at && frame.window.expanding()) {
            frame.window.span = Duration{.endless = 1};
        }
        return frame;
    }

    void add_list() {
        const auto frames = own_frames();
        for (const std::size_t measure : measures_of(query_, columns_)) {
            const bool given = measure < columns_.size();
            const std::string& name =
                given ? columns_[measure].name : query_.expressions[measure - columns_.size()].name;
            for (const std::string& text : query_.aggregates) {
                const Named named = look_up(query_, text, Type::i64);
                std::vector operands{names_.inputs.at(name)};
                operands[0] =
                    operands[0].numbers ? values_.of_slot(*operands[0].numbers) : operands[0];
                if (named.partner) {
                    operands.push_back(resolve({.leaf = *named.partner}, Grain::row));
                }
                for (const auto& [suffix, frame] : frames) {
                    values_.name = name;
                    add_result(result_name(name, text, named) + suffix,
                               aggregate(text.substr(0, text.find(':')), operands, named.length,
                                         of_results(frame)));
                }
                values_.plain &= named.aggregate.op.cpu.evaluate != nullptr;
            }
        }
    }

    void add_definitions(const std::vector<Definition>& definitions, Grain grain) {
        for (const auto& [name, term] : definitions) {
            values_.name = name;
            add_result(name, lower(term, {grain}));
        }
    }

    Value resolve(const Term& term, Grain grain) {
        if (const Names::Table* const table = names_.table_with(*term.name(), grain)) {
            values_.plain &= table != &names_.labels;
            Value value = table->at(*term.name());
            value.place = term.place;
            return value;
        }
        if (!term.may_be_text && *term.name() != "null") {
            names_.refuse(term);
        }
        return values_.of_leaf(term);
    }

    // Beside text or a time, a word in quotes is one too, even if a column has that name.
    std::vector<Value> lower_operands(const Term& term, const Scope& scope) {
        std::vector<Value> all;
        all.reserve(term.operands.size());
        for (const Term& operand : term.operands) {
            all.push_back(lower(operand, scope));
        }
        constexpr std::array compares{"==", "!=", "<",        "<=",          ">",
                                      ">=", "in", "contains", "starts_with", "ends_with"};
        if (std::ranges::count(compares, term.symbol) == 0) {
            return all;
        }
        const bool second_leads = term.operands[0].may_be_text && !term.operands[1].may_be_text;
        const std::size_t leader = second_leads || all[0].quoted ? 1 : 0;
        for (std::size_t i = 0; i < all.size() && all[leader].meaning != Meaning::number; ++i) {
            if (i != leader && term.operands[i].may_be_text) {
                all[i] = values_.of_leaf(term.operands[i]);
            }
        }
        return all;
    }

    Value lower(const Term& term, const Scope& scope) {
        if (term.symbol.empty()) {
            return term.name() != nullptr ? resolve(term, scope.grain) : values_.of_leaf(term);
        }
        const Function* const function = function_of(term);
        Value value;
        if (term.is_call && (function == nullptr || function->family == Family::series)) {
            values_.plain = false;
            value = function == nullptr ? call(term, scope) : neighbour(term, scope);
        } else if (term.symbol == "over") {
            const Query own = window_of(query_, term);
            const std::size_t calls = calls_;
            value = lower(term.operands[0], {scope.grain, Frame{own.window, own.least_values()}});
            if (calls == calls_) {
                term.place.refuse("no aggregate on its left takes this window");
            }
        } else {
            value = values_.apply(term, lower_operands(term, scope));
        }
        value.place = term.place;
        return value;
    }

    [[noreturn]] static void refuse_in_bucket(const Term& term) {
        term.place.refuse("this has a value for each input row; put it inside an aggregate, or in "
                          "--then to run along the results");
    }

    // Says which table runs it.
    Frame placed(Frame frame, const Term& term, Grain grain) const {
        const bool second =
            grain == Grain::result && !(names_.per_row() && query_.window.step == 1);
        frame.phase = second ? in_second : in_first;
        if (grain == Grain::bucket) {
            refuse_in_bucket(term);
        }
        if (second && frame.window.over_time() && !flow_.orders[1].time) {
            term.place.refuse("these results have no time, so a window over them counts rows");
        }
        return frame;
    }

    Frame frame_for(const Term& call, const Scope& scope) const {
        const auto own = own_frames();
        if (scope.over || (own.size() == 1 && (rolls_ || scope.grain == Grain::bucket))) {
            const Frame& frame = scope.over ? *scope.over : own[0].second;
            return scope.grain == Grain::bucket && (query_.at || !scope.over)
                       ? of_results(frame)
                       : placed(frame, call, scope.grain);
        }
        if (query_.window.shape == Shape::whole && scope.grain == Grain::row) {
            return {{.shape = Shape::rolling, .anchor = Anchor::centred}, own[0].second.min_count};
        }
        call.place.refuse(fmt::format("this aggregate has no window; give it one, as in {}(x) over "
                                      "20{}",
                                      call.symbol,
                                      own.empty()      ? ", or give -w"
                                      : own.size() > 1 ? "; several widths apply only to a list"
                                                       : ""));
    }

    // The operands of an aggregate are of the rows that it aggregates.
    template <class Make> Value inside(const Scope& scope, const Make& make) {
        const bool of_rows = scope.grain == Grain::bucket;
        const bool of_results = std::exchange(values_.of_results, values_.of_results && !of_rows);
        Value value = make(Scope{of_rows ? Grain::row : scope.grain, scope.over});
        values_.of_results = of_results;
        return value;
    }

    Value call(const Term& term, const Scope& scope) {
        const CallShape shape = check_call(query_, term);
        const Frame frame = frame_for(term, scope);
        ++calls_;
        if (frame.never_ends() && query_.window.shape != Shape::whole && !flow_.unending) {
            flow_.unending = term.place;
        }
        return inside(scope, [&](const Scope& inner) {
            std::vector<Value> operands;
            const std::span<const Term> all(term.operands);
            for (const Term& operand : all.first(all.size() - shape.numbers)) {
                operands.push_back(lower(operand, inner));
            }
            std::string length;
            for (const Term& number : all.last(shape.numbers)) {
                length += (length.empty() ? "" : ":") + length_in(number);
            }
            try {
                look_up(query_,
                        term.symbol + (shape.partner ? ":x" : "") + (length.empty() ? "" : ":") +
                            length,
                        Type::i64);
            } catch (const Failure& failure) {
                (shape.numbers > 0 ? all[all.size() - shape.numbers] : term)
                    .place.refuse(failure.what());
            }
            return aggregate(term.symbol, operands, length, frame);
        });
    }

    static std::string length_in(const Term& term) {
        if (term.symbol == "-" && term.operands.size() == 1) {
            return "-" + length_in(term.operands[0]);
        }
        const auto* const integer = std::get_if<std::int64_t>(&term.leaf);
        const auto* const real = std::get_if<double>(&term.leaf);
        const auto* const length = std::get_if<Duration>(&term.leaf);
        if (!term.symbol.empty() || term.name() != nullptr) {
            term.place.refuse("this must be a number, or a duration");
        }
        return integer != nullptr ? fmt::to_string(*integer)
               : real != nullptr
                   ? fmt::to_string(*real)
                   : fmt::format("{}{}d{}ns",
                                 length->months != 0 ? fmt::format("{}mo", length->months) : "",
                                 length->days, length->nanoseconds);
    }

    Slot operand_of(const Value& value, bool keeps_meaning) {
        return keeps_meaning ? values_.stored(values_.any(value), value.meaning)
                             : values_.stored(values_.number(value));
    }

    Value aggregate(const std::string& name, const std::vector<Value>& operands,
                    const std::string& length, const Frame& frame) {
        if (name == "rows" || operands.empty()) {
            values_.plain = false;
            return aggregate("count", {Value{}}, length, frame);
        }
        // Its table has only the rows that are kept, and counts those.
        if ((query_.where || query_.numbered) && (name == "argmin" || name == "argmax") &&
            !values_.of_results) {
            return aggregate(name.substr(3) + "_by",
                             {values_.of_slot(givens_.row_numbers()), operands[0]}, length, frame);
        }
        const bool orders = name == "min" || name == "max";
        const auto ordered = [&](const Value& value) {
            return value.meaning == Meaning::text ? Value{values_.ticks(value), Meaning::time}
                                                  : value;
        };
        const Value& given = operands[0];
        const Value subject = orders ? ordered(given) : given;
        std::vector slots{operand_of(subject, takes_text(name) || orders)};
        if (operands.size() > 1) {
            slots.push_back(
                operand_of(takes_text(name) ? ordered(operands[1]) : operands[1], false));
        }
        const Slot result = flow_.add_aggregate(name, slots, length, frame);
        constexpr std::array unitless{"count", "distinct", "argmin", "argmax", "rank", "skew",
                                      "kurt",  "corr",     "ewcorr", "slope",  "rate"};
        if (std::ranges::count(unitless, name) == 0) {
            values_.share_unit(slots[0], result);
        }
        Value value = values_.of_slot(result);
        if (value.meaning == Meaning::text && given.ticks) {
            slots[0] = values_.stored(*given.ticks, Meaning::time);
            value.ticks = term_of(flow_.add_aggregate(name, slots, length, frame));
        }
        return value;
    }

    Value neighbour(const Term& term, const Scope& scope) {
        const Frame one = placed({{Shape::rolling, 1}}, term, scope.grain);
        const Value value = lower(term.operands[0], scope);
        if (term.symbol == "interpolate") {
            return interpolated(value, one);
        }
        const Term& last = term.operands.back();
        const auto* const count = std::get_if<std::int64_t>(&last.leaf);
        constexpr std::int64_t farthest = std::int64_t{1} << 40;
        if (term.operands.size() > 1 &&
            (!last.symbol.empty() || count == nullptr || *count > farthest)) {
            last.place.refuse("this must be a whole number of rows, from 0 to 2^40");
        }
        Frame frame = one;
        frame.window.shift =
            (term.operands.size() > 1 ? *count : 1) * (term.symbol == "lead" ? 1 : -1);
        Value other = aggregate("last", {value}, "", frame);
        other.place = value.place;
        return term.symbol == "diff" ? values_.apply({"-"}, {value, other}) : other;
    }

    // From the values before and after each row, and their places.
    Value interpolated(const Value& value, Frame frame) {
        const auto op = [&](const char* symbol, const std::vector<Value>& operands) {
            return values_.apply({symbol}, operands);
        };
        frame.window.width = ops::endless;
        Frame ahead = frame;
        ahead.window.anchor = Anchor::forward;
        ahead.until_value = true;
        const Value x = values_.of_slot(operand_of(value, false));
        const std::optional<Slot> time = flow_.orders.at(frame.phase == in_second ? 1 : 0).time;
        const Value place = time ? Value{term_of(*time)} : aggregate("rows", {}, "", frame);
        const Value known = op("if", {op("is_missing", {x}), {{"null"}}, place});
        const Value x0 = aggregate("last", {x}, "", frame);
        const Value t0 = aggregate("last", {known}, "", frame);
        const Value length = op("-", {aggregate("first", {known}, "", ahead), t0});
        const Value share = op("/", {op("-", {place, t0}), length});
        const Value rise =
            op("-", {op("*", {aggregate("first", {x}, "", ahead), {{.leaf = 1.0}}}), x0});
        return op("coalesce", {x, op("if", {length, op("+", {x0, op("*", {rise, share})}), x0})});
    }

    const Query& query_;
    const Columns& columns_;
    Flow flow_;
    Values values_;
    bool rolls_;
    Names names_;
    Givens givens_;
    std::size_t calls_ = 0;
};

} // namespace

std::optional<Flow> lower(const Query& query, const Columns& columns,
                          const Surroundings& surroundings, const OtherTable* at) {
    return Lowering(query, columns, surroundings, at).run();
}

} // namespace windrow::engine
