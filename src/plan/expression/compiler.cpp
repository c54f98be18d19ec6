#include "src/plan/expression/compiler.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

namespace windrow::engine {
namespace {

using ops::Code;
using ops::Operand;

struct Rule {
    std::string_view symbol;
    Code on_reals;
    std::optional<Code> on_integers = {};
    bool compares = false;
    bool mirrored = false;
};

constexpr std::array<Rule, 8> unary_rules{{{"log10", Code::log10},
                                           {"sin", Code::sin},
                                           {"cos", Code::cos},
                                           {"-", Code::negate, Code::negate_integer},
                                           {"abs", Code::absolute, Code::absolute_integer},
                                           {"sqrt", Code::sqrt},
                                           {"log", Code::log},
                                           {"exp", Code::exp}}};
constexpr std::array<Rule, 17> binary_rules{
    {{"**", Code::power},
     {"atan2", Code::atan2},
     {"round", Code::round},
     {"+", Code::add, Code::add_integer},
     {"-", Code::subtract, Code::subtract_integer},
     {"*", Code::multiply, Code::multiply_integer},
     {"/", Code::divide},
     {"//", Code::quotient, Code::quotient_integer},
     {"%", Code::remainder, Code::remainder_integer},
     {"min", Code::least, Code::least_integer},
     {"max", Code::most, Code::most_integer},
     {"<", Code::below, Code::below_integer, true},
     {"<=", Code::at_most, Code::at_most_integer, true},
     {">", Code::below, Code::below_integer, true, true},
     {">=", Code::at_most, Code::at_most_integer, true, true},
     {"==", Code::same, Code::same_integer, true},
     {"!=", Code::differs, Code::differs_integer, true}}};

// A typed operation, or with Code::load a leaf.
struct Node {
    Code code = Code::load;
    bool is_real = false;
    std::vector<Node> operands = {};
    std::optional<int> input = {};
    std::uint64_t constant = 0;
    int slots = 0; // of the stack that it needs

    bool is_leaf() const { return code == Code::load; }
};

Node operation(Code code, bool is_real, Node a, std::optional<Node> b = {}) {
    Node node{code, is_real};
    node.slots = a.slots;
    if (b) {
        const bool both = !a.is_leaf() && !b->is_leaf();
        node.slots = a.slots == b->slots && both ? a.slots + 1 : std::max(a.slots, b->slots);
    }
    node.operands.push_back(std::move(a));
    if (b) {
        node.operands.push_back(std::move(*b));
    }
    return node;
}

Node as_real(Node node) {
    if (!node.is_real && !node.is_leaf()) {
        return operation(Code::to_real, true, std::move(node));
    }
    if (!node.is_real) {
        node.constant = std::bit_cast<std::uint64_t>(
            static_cast<double>(static_cast<std::int64_t>(node.constant)));
    }
    node.is_real = true;
    return node;
}

Node apply(const Rule& rule, Node a, std::optional<Node> b = {}) {
    if (rule.mirrored && b) {
        std::swap(a, *b);
    }
    if (rule.on_integers && !a.is_real && !(b && b->is_real)) {
        return operation(*rule.on_integers, false, std::move(a), std::move(b));
    }
    return operation(rule.on_reals, !rule.compares, as_real(std::move(a)),
                     b ? std::optional(as_real(std::move(*b))) : std::nullopt);
}

const Rule& rule_for(std::span<const Rule> rules, std::string_view symbol) {
    const auto found = std::ranges::find(rules, symbol, &Rule::symbol);
    if (found == rules.end()) {
        throw Failure(Cause::usage, "'{}' is no operation on the numbers of one row", symbol);
    }
    return *found;
}

Node binary(std::string_view symbol, Node a, Node b) {
    return apply(rule_for(binary_rules, symbol), std::move(a), std::move(b));
}

Node integer_leaf(std::int64_t value) {
    return {Code::load, false, {}, {}, static_cast<std::uint64_t>(value)};
}

// With NaN taken for missing.
Node known(Node node) {
    return node.is_real ? operation(Code::known, true, std::move(node)) : node;
}

Node first_known(Node a, Node b) {
    const bool is_real = a.is_real || b.is_real;
    return operation(Code::instead, is_real, is_real ? known(as_real(std::move(a))) : std::move(a),
                     is_real ? as_real(std::move(b)) : std::move(b));
}

// The functions of one operand that have no Rule.
std::optional<Node> special(std::string_view symbol, Node& a) {
    const auto negated = [](Node node) { return operation(Code::negate, true, std::move(node)); };
    if (symbol == "not") {
        return binary("==", std::move(a), {});
    }
    if (symbol == "is_missing") {
        return operation(Code::absent, false,
                         known(a.is_leaf() ? as_real(std::move(a)) : std::move(a)));
    }
    if (symbol == "sign") {
        return a.is_real
                   ? operation(Code::sign, true, std::move(a))
                   : binary("max", binary("min", std::move(a), integer_leaf(1)), integer_leaf(-1));
    }
    if (symbol != "floor" && symbol != "ceil" && symbol != "round") {
        return std::nullopt;
    }
    return !a.is_real          ? std::move(a)
           : symbol == "round" ? binary("round", std::move(a), {})
           : symbol == "floor" ? operation(Code::floor, true, std::move(a))
                               : negated(operation(Code::floor, true, negated(std::move(a))));
}

// An integer that is zero where `node` is.
Node truth(Node node) { return node.is_real ? binary("!=", std::move(node), {}) : node; }

class Compiler {
public:
    Compiler(const std::string& name, const std::function<Bound(const std::string&)>& bind,
             ops::Program& program)
        : name_(name), bind_(bind), program_(program) {}

    Node typed(const Term& term, std::span<const Definition> earlier) {
        // A definition that is named twice is computed twice, so a few can stand for very many.
        if (++terms_ > 2 * ops::max_instructions) {
            refuse("operations", ops::max_instructions);
        }
        if (term.symbol.empty()) {
            return leaf(term, earlier);
        }
        const auto operand = [&](std::size_t i) { return typed(term.operands[i], earlier); };
        if (term.operands.empty()) { // null
            return binary("<", {Code::load, true, {}, {}, ops::nan_bits}, {});
        }
        Node first = operand(0);
        if (term.symbol == "in") {
            Node found = binary("==", std::move(first), operand(1));
            for (std::size_t i = 2; i < term.operands.size(); ++i) {
                found = operation(Code::any, false, std::move(found),
                                  binary("==", operand(0), operand(i)));
            }
            return found;
        }
        if (term.symbol == "if") {
            Node yes = operand(1);
            Node no = operand(2);
            const bool is_real = yes.is_real || no.is_real;
            Node chosen = operation(Code::provided, is_real,
                                    is_real ? as_real(std::move(yes)) : std::move(yes),
                                    truth(std::move(first)));
            return operation(Code::otherwise, is_real, std::move(chosen),
                             is_real ? as_real(std::move(no)) : std::move(no));
        }
        if (term.symbol == "and" || term.symbol == "or") {
            return operation(term.symbol == "or" ? Code::any : Code::all, false,
                             truth(std::move(first)), truth(operand(1)));
        }
        if (term.operands.size() == 1) {
            std::optional<Node> node = special(term.symbol, first);
            return node ? std::move(*node)
                        : apply(rule_for(unary_rules, term.symbol), std::move(first));
        }
        for (std::size_t i = 1; i < term.operands.size(); ++i) {
            first = term.symbol == "coalesce" ? first_known(std::move(first), operand(i))
                                              : binary(term.symbol, std::move(first), operand(i));
        }
        return first;
    }

    // Leaves the node's value in the accumulator, and what was there on the stack.
    void emit(const Node& node) {
        if (node.is_leaf()) {
            add(Code::load, &node, false);
            return;
        }
        const Node& a = node.operands.front();
        const Node& b = node.operands.back();
        if (&a == &b) {
            emit(a);
            add(node.code, nullptr, false);
            return;
        }
        const bool b_first = a.is_leaf() ? !b.is_leaf() : b.slots > a.slots;
        emit(b_first ? b : a);
        const Node& second = b_first ? a : b;
        if (!second.is_leaf()) {
            emit(second);
        }
        add(node.code, &second, second.is_leaf() == b_first);
    }

    bool can_fault() const { return can_fault_; }

private:
    [[noreturn]] void refuse(std::string_view what, int limit) const {
        throw Failure(
            Cause::usage,
            "'{}' is too long: the limit is {} {}, with those of the expressions that it uses",
            name_, limit, what);
    }

    Node leaf(const Term& term, std::span<const Definition> earlier) {
        if (const auto* const integer = std::get_if<std::int64_t>(&term.leaf)) {
            return integer_leaf(*integer);
        }
        if (const auto* const real = std::get_if<double>(&term.leaf)) {
            return {Code::load, true, {}, {}, std::bit_cast<std::uint64_t>(*real)};
        }
        if (term.name() == nullptr) {
            term.place.refuse("this is not a number");
        }
        const std::string& name = *term.name();
        for (std::size_t i = 0; i < earlier.size(); ++i) {
            if (earlier[i].name == name) {
                return typed(earlier[i].term, earlier.first(i));
            }
        }
        const Bound bound = bind_(name);
        return {Code::load, bound.is_real, {}, bound.input};
    }

    std::uint8_t constant(std::uint64_t word) {
        std::uint64_t* const end = program_.constants + program_.constant_count;
        std::uint64_t* const found = std::find(program_.constants, end, word);
        if (found == end && program_.constant_count++ == ops::max_constants) {
            refuse("different numbers", ops::max_constants);
        }
        *found = word;
        return static_cast<std::uint8_t>(found - program_.constants);
    }

    void add(Code code, const Node* operand, bool swapped) {
        if (program_.size == ops::max_instructions) {
            refuse("operations", ops::max_instructions);
        }
        ops::Instruction step{code, Operand::none, 0, swapped};
        if (operand != nullptr && operand->input) {
            step.operand = operand->is_real ? Operand::real_input : Operand::integer_input;
            step.index = static_cast<std::uint8_t>(*operand->input);
        } else if (operand != nullptr) {
            step.operand = operand->is_leaf() ? Operand::constant : Operand::stack;
            step.index = operand->is_leaf() ? constant(operand->constant) : 0;
        }
        program_.code[program_.size++] = step;
        can_fault_ |= step.operand == Operand::integer_input || code == Code::negate_integer ||
                      code == Code::absolute_integer ||
                      (code >= Code::add_integer && code <= Code::remainder_integer);
    }

    const std::string& name_;
    const std::function<Bound(const std::string&)>& bind_;
    ops::Program& program_;
    int terms_ = 0;
    bool can_fault_ = false;
};

} // namespace

Compiled compile(std::span<const Definition> definitions,
                 const std::function<Bound(const std::string&)>& bind, ops::Program& program) {
    Compiler compiler(definitions.back().name, bind, program);
    const Node root =
        compiler.typed(definitions.back().term, definitions.first(definitions.size() - 1));
    const int first = program.size;
    compiler.emit(root);
    return {{first, program.size},
            root.is_real ? ops::Domain::real : ops::Domain::integer,
            compiler.can_fault()};
}

Failure fault_failure(std::uint64_t fault, const std::string& name, const std::string& place) {
    const bool by_zero = (fault & ops::divides_by_zero) != 0;
    return {by_zero ? Cause::data : Cause::overflow,
            "integer {} at {} (from 0) in an expression for '{}'",
            by_zero ? "division by zero" : "overflow", place, name};
}

} // namespace windrow::engine
