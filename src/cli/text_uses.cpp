#include "src/cli/text_uses.hpp"

#include "src/io/strings.hpp"
#include "src/plan/aggregates.hpp"

namespace windrow::cli {
namespace {

using engine::Term;

bool is_number_leaf(const Term& term) { return term.symbol.empty() && term.name() == nullptr; }

void find_words(const Term& term, io::Selection& selection) {
    const bool searches = io::is_among(term.symbol, "contains|starts_with|ends_with");
    const bool compares = searches || io::is_among(term.symbol, "==|!=|in");
    const bool chooses = io::is_among(term.symbol, "if|coalesce");
    const bool orders = io::is_among(term.symbol, "<|<=|>|>=");
    const auto operands = std::span(term.operands).subspan(term.symbol == "if" ? 1 : 0);
    if ((!compares && !chooses && !orders) || operands.size() < 2 ||
        std::ranges::any_of(operands, is_number_leaf)) {
        return;
    }
    const Term& subject = operands[operands[0].may_be_text && !operands[1].may_be_text ? 1 : 0];
    for (const Term& operand : operands) {
        if (operand.may_be_text && (chooses || &operand != &subject)) {
            selection.words.insert(*operand.name());
            if (compares && subject.name() != nullptr) {
                selection.tested.emplace(*subject.name(),
                                         searches ? std::nullopt : std::optional(*operand.name()));
            }
        }
    }
}

} // namespace

void find_text_uses(const engine::Query& query, io::Selection& selection) {
    std::set<std::string>& identifiers = selection.identifiers;
    if (selection.takes_text && std::ranges::count(query.aggregates, "distinct") > 0) {
        identifiers.insert(selection.values.begin(), selection.values.end());
    }
    if (query.aggregates == std::vector<std::string>{"count"}) {
        selection.counted.insert(selection.values.begin(), selection.values.end());
    }
    std::map<std::string, int> other_uses;
    query.for_each_term([&](const Term& term) {
        if (term.name() != nullptr) {
            ++other_uses[*term.name()];
        } else if (!term.operands.empty()) {
            find_words(term, selection);
            const std::string* const name = term.operands[0].name();
            if (name != nullptr && engine::takes_text(term.symbol)) {
                --other_uses[*name];
            }
            if (name != nullptr && (term.symbol == "count" || term.symbol == "is_missing")) {
                selection.counted.insert(*name);
                other_uses[*name] -= term.symbol == "count" ? 0 : 1;
            }
            if (name != nullptr && term.symbol == "distinct") {
                identifiers.insert(*name);
            }
        }
    });
    const auto is_number = [&](const std::string& name) {
        return other_uses[name] > 0 || (selection.all_values && !selection.takes_text);
    };
    std::erase_if(identifiers, is_number);
    std::erase_if(selection.counted, is_number);
}

} // namespace windrow::cli
