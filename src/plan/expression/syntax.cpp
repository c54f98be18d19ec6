#include "src/plan/expression/syntax.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <optional>

#include "src/core/failure.hpp"
#include "src/plan/expression/functions.hpp"

namespace windrow::engine {
namespace {

// From the loosest to the tightest. A longer symbol comes before its own first letter.
enum Level { disjunction, conjunction, negation, comparison, sum, product, sign };
constexpr std::array<std::pair<std::string_view, Level>, 16> infixes{{{"or", disjunction},
                                                                      {"in", comparison},
                                                                      {"not", comparison},
                                                                      {"and", conjunction},
                                                                      {"<=", comparison},
                                                                      {">=", comparison},
                                                                      {"==", comparison},
                                                                      {"!=", comparison},
                                                                      {"<", comparison},
                                                                      {">", comparison},
                                                                      {"+", sum},
                                                                      {"-", sum},
                                                                      {"*", product},
                                                                      {"//", product},
                                                                      {"/", product},
                                                                      {"%", product}}};

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_quote(char c) { return c == '"' || c == '`' || c == '\''; }
// The point is for results such as price_p99.9.
bool is_in_word(char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '.' ||
           (c & 0x80) != 0;
}

class Parser {
public:
    explicit Parser(std::string_view text)
        : source_(std::make_shared<const std::string>(text)), text_(*source_) {
        advance(0);
    }

    std::vector<Definition> definitions() {
        std::vector<Definition> all;
        do {
            const std::size_t start = place_;
            const std::optional<std::string> name = column_name();
            if (name && name->empty()) {
                place_ = start;
                refuse("a name cannot be empty");
            }
            if (!name || rest().starts_with("==") || !take("=")) {
                refuse("expected a name and '=' before the expression");
            }
            operators_ = 0;
            all.push_back({*name, windowed()});
        } while (take(";") && !rest().empty());
        expect_end();
        return all;
    }

    Term expression() {
        Term term = windowed();
        expect_end();
        return term;
    }

private:
    Place here() const { return {source_, place_}; }
    [[noreturn]] void refuse(std::string_view reason) const {
        here().refuse(reason, "syntax error");
    }

    void expect_end() const {
        if (!rest().empty()) {
            refuse(rest()[0] == '=' ? "expected an operator; '==' compares"
                   : rest()[0] == ')'
                       ? "this ')' closes nothing"
                       : "expected an operator; put a name with spaces or signs in quotes");
        }
    }

    std::string_view rest() const { return text_.substr(place_); }
    void advance(std::size_t count) {
        place_ = std::min(text_.find_first_not_of(" \t\r\n", place_ + count), text_.size());
    }
    std::string_view word() const {
        return {rest().begin(), std::find_if_not(rest().begin(), rest().end(), is_in_word)};
    }
    bool comes(std::string_view symbol) const {
        return is_in_word(symbol[0]) ? word() == symbol : rest().starts_with(symbol);
    }
    bool take(std::string_view symbol) {
        const bool found = comes(symbol);
        advance(found ? symbol.size() : 0);
        return found;
    }

    // A quote is doubled inside a name that it surrounds.
    std::optional<std::string> column_name() {
        if (rest().empty() || !is_quote(rest()[0])) {
            const std::string_view name = word();
            if (name.empty() || is_digit(name[0]) || name[0] == '.' || name == "and" ||
                name == "or" || name == "not") {
                return std::nullopt;
            }
            advance(name.size());
            return std::string(name);
        }
        const std::string_view text = rest();
        std::string name;
        for (std::size_t i = 1; i < text.size(); name += text[i++]) {
            if (text[i] == text[0] && (++i == text.size() || text[i] != text[0])) {
                advance(i);
                return name;
            }
        }
        refuse("this quote is never closed");
    }

    Term duration() {
        Term term{.place = here()};
        try {
            term.leaf = parse_duration("", word());
        } catch (const Failure&) {
            refuse("this is not a number, nor a duration such as 5min; put a name that starts "
                   "with a digit in quotes");
        }
        advance(word().size());
        return term;
    }

    Term number() {
        const char* const first = rest().data();
        const char* const last = first + rest().size();
        double real = 0;
        std::int64_t integer = 0;
        const auto as_real = std::from_chars(first, last, real);
        const auto as_integer = std::from_chars(first, last, integer);
        const bool whole = as_integer.ptr == as_real.ptr;
        if (as_real.ptr == first || (as_real.ptr != last && is_in_word(*as_real.ptr))) {
            return duration();
        }
        if ((whole ? as_integer : as_real).ec != std::errc()) {
            refuse(whole ? "this integer does not fit in 64 bits" : "this number is out of range");
        }
        const Place start = here();
        advance(as_real.ptr - first);
        return whole ? Term{{}, {}, integer, start} : Term{{}, {}, real, start};
    }

    // With no level, that is an expression that may have a window.
    Term nested(std::optional<Level> level = {}) {
        if (++depth_ > max_nesting) {
            refuse(fmt::format("it is nested more than {} deep, which is the limit", max_nesting));
        }
        Term term = level ? at(*level) : windowed();
        --depth_;
        return term;
    }

    // After the opening bracket.
    void add_operands(Term& term) {
        do {
            term.operands.push_back(nested());
        } while (take(","));
        if (!take(")")) {
            refuse("expected ',' or ')'");
        }
    }

    Term call(const std::string& name, const Place& start) {
        Term term{.symbol = name, .place = start, .is_call = true};
        if (name.empty()) {
            start.refuse("a name cannot be empty", "syntax error");
        }
        if (!take(")")) {
            add_operands(term);
        }
        if (const Function* const function = function_of(term)) {
            check_operand_count(term, function->least_operands, function->most_operands);
        }
        return term;
    }

    Term primary() {
        const Place start = here();
        if (take("(")) {
            Term term = nested();
            if (!take(")")) {
                refuse("expected ')'");
            }
            return term;
        }
        if (!rest().empty() && (is_digit(rest()[0]) || rest()[0] == '.')) {
            return number();
        }
        const bool may_be_text = rest().starts_with('"') || rest().starts_with('\'');
        const std::optional<std::string> name = column_name();
        if (!name) {
            refuse("expected a number, a column or '('");
        }
        return take("(") ? call(*name, start) : Term{{}, {}, *name, start, false, may_be_text};
    }

    // As in Python, -a**b is -(a**b), and a**b**c is a**(b**c).
    Term power() {
        Term base = primary();
        const Place start = here();
        if (!take("**")) {
            return base;
        }
        Term term{.symbol = "**", .place = start};
        term.operands.push_back(std::move(base));
        term.operands.push_back(nested(sign));
        return term;
    }

    // After `in`, or the `not` before it.
    Term membership(Term subject, bool negated, const Place& start) {
        if ((negated && !take("in")) || !take("(")) {
            refuse("expected a list, as in x in (1, 2) or x not in ('a', 'b')");
        }
        Term term{.symbol = "in", .place = start};
        term.operands.push_back(std::move(subject));
        add_operands(term);
        return negated ? Term{"not", {std::move(term)}, {}, start} : term;
    }

    void read_modifiers(Over& over) {
        for (;;) {
            if (comes("center") || comes("forward")) {
                over.anchor = comes("center") ? Anchor::centred : Anchor::forward;
                advance(word().size());
            } else if (take("closed")) {
                constexpr std::array<std::string_view, 4> sides{"right", "left", "both", "neither"};
                const auto* const side = std::ranges::find(sides, word());
                if (side == sides.end()) {
                    refuse("expected right, left, both or neither");
                }
                over.closed = static_cast<Closed>(side - sides.begin());
                advance(side->size());
            } else if (take("min_count")) {
                const std::string_view digits = word();
                const auto [end, error] =
                    std::from_chars(digits.begin(), digits.end(), over.min_count.emplace());
                if (error != std::errc() || end != digits.end()) {
                    refuse("expected a whole number");
                }
                advance(digits.size());
            } else {
                return;
            }
        }
    }

    Term windowed() {
        Term inner = at(disjunction);
        if (!take("over")) {
            return inner;
        }
        Term term{.symbol = "over", .place = here()};
        Over over{std::string(word())};
        if (over.width.empty()) {
            refuse("expected a width, such as 20, 5min or all");
        }
        advance(over.width.size());
        read_modifiers(over);
        if (!rest().empty() && std::string_view(",);").find(rest()[0]) == std::string_view::npos) {
            refuse("expected center, forward, closed or min_count; to compute further, put what "
                   "has the window in brackets, as in (mean(x) over 5) - 1");
        }
        term.leaf = over;
        term.operands.push_back(std::move(inner));
        return term;
    }

    std::optional<std::string_view> infix(Level level) const {
        const auto* const found = std::find_if(
            infixes.begin(), infixes.end(), [&](const auto& known) { return comes(known.first); });
        return found != infixes.end() && found->second == level ? std::optional(found->first)
                                                                : std::nullopt;
    }

    Term at(Level level) {
        if (level == sign && take("+")) {
            return nested(sign);
        }
        const Place start = here();
        if ((level == sign && take("-")) || (level == negation && take("not"))) {
            Term term{.symbol = level == sign ? "-" : "not", .place = start};
            term.operands.push_back(nested(level));
            return term;
        }
        if (level == sign) {
            return power();
        }
        const auto tighter = static_cast<Level>(level + 1);
        Term left = at(tighter);
        for (int count = 0; const auto symbol = infix(level); ++count) {
            if (level == comparison && count > 0) {
                refuse("comparisons do not chain; join them with 'and'");
            }
            if (++operators_ > max_operators) {
                refuse(fmt::format("it has more than {} operators, which is the limit",
                                   max_operators));
            }
            Term joined{.symbol = std::string(*symbol), .place = here()};
            advance(symbol->size());
            if (symbol == "in" || symbol == "not") {
                left = membership(std::move(left), symbol == "not", joined.place);
                continue;
            }
            joined.operands.push_back(std::move(left));
            joined.operands.push_back(at(tighter));
            left = std::move(joined);
        }
        return left;
    }

    static constexpr int max_operators = 255;

    std::shared_ptr<const std::string> source_;
    std::string_view text_;
    std::size_t place_ = 0;
    int depth_ = 0;
    int operators_ = 0;
};

} // namespace

std::vector<Definition> parse_definitions(std::string_view text) {
    return Parser(text).definitions();
}

Term parse_expression(std::string_view text) { return Parser(text).expression(); }

void for_each_term(const Term& term, const std::function<void(const Term&)>& visit) {
    visit(term);
    for (const Term& operand : term.operands) {
        for_each_term(operand, visit);
    }
}

void collect_columns(const Term& term, std::vector<std::string>& names) {
    for_each_term(term, [&](const Term& part) {
        if (part.name() != nullptr && std::ranges::find(names, *part.name()) == names.end()) {
            names.push_back(*part.name());
        }
    });
}

} // namespace windrow::engine
