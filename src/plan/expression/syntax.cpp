#include "src/plan/expression/syntax.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <optional>

#include "src/core/failure.hpp"

namespace windrow::engine {
namespace {

struct Function {
    std::string_view name;
    std::size_t least;
    std::size_t most;
};

constexpr std::array<Function, 8> functions{{{"if", 3, 3},
                                             {"min", 2, SIZE_MAX},
                                             {"max", 2, SIZE_MAX},
                                             {"abs", 1, 1},
                                             {"sqrt", 1, 1},
                                             {"log", 1, 1},
                                             {"exp", 1, 1},
                                             {"floor", 1, 1}}};

// From the loosest to the tightest. A longer symbol comes before its own first letter.
enum Level { disjunction, conjunction, negation, comparison, sum, product, sign };
constexpr std::array<std::pair<std::string_view, Level>, 14> infixes{{{"or", disjunction},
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
bool is_continuation(char c) { return (c & 0xc0) == 0x80; }
// The point is for results such as price_p99.9.
bool is_in_word(char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '.' ||
           (c & 0x80) != 0;
}

class Parser {
public:
    explicit Parser(std::string_view text) : text_(text) { advance(0); }

    std::vector<Definition> definitions() {
        std::vector<Definition> all;
        do {
            const std::optional<std::string> name = column_name();
            if (!name || rest().starts_with("==") || !take("=")) {
                refuse("expected a name and '=' before the expression");
            }
            all.push_back({*name, at(disjunction)});
        } while (take(";") && !rest().empty());
        if (!rest().empty()) {
            refuse(rest()[0] == '=' ? "expected an operator; '==' compares"
                   : rest()[0] == ')'
                       ? "this ')' closes nothing"
                       : "expected an operator; put a name with spaces or signs in quotes");
        }
        return all;
    }

private:
    [[noreturn]] void refuse(std::string_view reason) const {
        constexpr std::size_t reach = 50;
        std::size_t first = place_ - std::min(place_, reach);
        std::size_t end = std::min(place_ + reach, text_.size());
        for (; first < place_ && is_continuation(text_[first]); ++first) {
        }
        for (; end < text_.size() && is_continuation(text_[end]); ++end) {
        }
        std::string shown(text_.substr(first, end - first));
        std::replace_if(
            shown.begin(), shown.end(), [](unsigned char c) { return std::iscntrl(c) != 0; }, ' ');
        const auto letters = [&](std::size_t from) {
            return place_ - from -
                   std::count_if(text_.data() + from, text_.data() + place_, is_continuation);
        };
        throw Failure(Cause::usage,
                      "syntax error at character {} of the expression: {}\n  {}\n  {}^",
                      letters(0) + 1, reason, shown, std::string(letters(first), ' '));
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
                if (name.empty()) {
                    refuse("a name cannot be empty");
                }
                advance(i);
                return name;
            }
        }
        refuse("this quote is never closed");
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
            refuse("this is not a number; put a name that starts with a digit in quotes");
        }
        if ((whole ? as_integer : as_real).ec != std::errc()) {
            refuse(whole ? "this integer does not fit in 64 bits" : "this number is out of range");
        }
        advance(as_real.ptr - first);
        return whole ? Term{{}, {}, integer} : Term{{}, {}, real};
    }

    Term nested(Level level) {
        if (++depth_ > max_nesting) {
            refuse(fmt::format("it is nested more than {} deep, which is the limit", max_nesting));
        }
        Term term = at(level);
        --depth_;
        return term;
    }

    Term call(const std::string& name, std::size_t start) {
        const auto* const function =
            std::find_if(functions.begin(), functions.end(),
                         [&](const Function& known) { return known.name == name; });
        if (function == functions.end()) {
            place_ = start;
            refuse("unknown function; there are if, min, max, abs, sqrt, log, exp and floor");
        }
        Term term{name};
        do {
            term.operands.push_back(nested(disjunction));
        } while (take(","));
        if (!take(")")) {
            refuse("expected ',' or ')'");
        }
        if (term.operands.size() < function->least || term.operands.size() > function->most) {
            place_ = start;
            refuse(fmt::format("{} takes {}{} argument{}", name, function->least,
                               function->least < function->most ? " or more" : "",
                               function->least > 1 ? "s" : ""));
        }
        return term;
    }

    Term primary() {
        const std::size_t start = place_;
        if (take("(")) {
            Term term = nested(disjunction);
            if (!take(")")) {
                refuse("expected ')'");
            }
            return term;
        }
        if (!rest().empty() && (is_digit(rest()[0]) || rest()[0] == '.')) {
            return number();
        }
        const std::optional<std::string> name = column_name();
        if (!name) {
            refuse("expected a number, a column or '('");
        }
        return take("(") ? call(*name, start) : Term{{}, {}, *name};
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
        if ((level == sign && take("-")) || (level == negation && take("not"))) {
            Term term{level == sign ? "-" : "not"};
            term.operands.push_back(nested(level));
            return term;
        }
        if (level == sign) {
            return primary();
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
            advance(symbol->size());
            Term joined{std::string(*symbol)};
            joined.operands.push_back(std::move(left));
            joined.operands.push_back(at(tighter));
            left = std::move(joined);
        }
        return left;
    }

    static constexpr int max_operators = 255;

    std::string_view text_;
    std::size_t place_ = 0;
    int depth_ = 0;
    int operators_ = 0;
};

} // namespace

std::vector<Definition> parse_definitions(std::string_view text) {
    return Parser(text).definitions();
}

void collect_columns(const Term& term, std::vector<std::string>& names) {
    const auto* const name = std::get_if<std::string>(&term.leaf);
    if (name != nullptr && std::find(names.begin(), names.end(), *name) == names.end()) {
        names.push_back(*name);
    }
    for (const Term& operand : term.operands) {
        collect_columns(operand, names);
    }
}

} // namespace windrow::engine
