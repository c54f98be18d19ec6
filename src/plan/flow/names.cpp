#include "src/plan/flow/names.hpp"

#include <fmt/ranges.h>

namespace windrow::engine {

const Names::Table* Names::table_with(const std::string& name, Grain grain) const {
    const std::array order = grain == Grain::row
                                 ? std::array{&inputs, per_row_ ? &results : &inputs}
                                 : std::array{&results, per_row_ ? &inputs : &labels};
    const auto* const found =
        std::ranges::find_if(order, [&](const Table* table) { return table->contains(name); });
    return found != order.end() ? *found : nullptr;
}

// A name that the other table has is missed only where input rows are meant.
void Names::refuse_misplaced(const Term& term) const {
    const std::string& name = *term.name();
    const auto is_other = [&](std::string_view own) {
        return std::ranges::count(at_->surroundings.names, own) > 0;
    };
    if (is_other(name) ||
        (name.starts_with(at_prefix) && is_other(name.substr(at_prefix.size())))) {
        term.place.refuse(fmt::format("'{}' is a column of the other table, so it can stand only "
                                      "beside aggregates, and not in one, in -e or in --where",
                                      name));
    }
}

void Names::refuse(const Term& term) const {
    std::vector<std::string> known = columns_;
    if (at_ != nullptr) {
        refuse_misplaced(term);
        std::ranges::copy_if(
            at_->surroundings.names, std::back_inserter(known),
            [&](const std::string& name) { return std::ranges::count(columns_, name) == 0; });
    }
    for (const Table* const names : {&inputs, &results, &labels}) {
        for (const auto& [name, value] : *names) {
            known.insert(known.end(), name.empty() || std::ranges::count(known, name) > 0 ? 0 : 1,
                         name);
        }
    }
    const std::string& name = *term.name();
    if (!per_row_ && std::ranges::count(known, name) > 0) {
        term.place.refuse(fmt::format(
            results.contains(name) || labels.contains(name)
                ? fmt::runtime("'{0}' has a value for each result, not for each input row; "
                               "aggregate it in --then")
                : fmt::runtime("'{0}' has a value for each input row; aggregate it in -a, as in "
                               "last({0})"),
            name));
    }
    constexpr std::size_t most_listed = 40;
    const std::string nearest = suggestion(name, known);
    const char* const more = known.size() > most_listed ? " and more" : "";
    known.resize(std::min(known.size(), most_listed));
    term.place.refuse(fmt::format(
        "{} column '{}'{}", at_ != nullptr ? "neither table has a" : "the input has no", name,
        !nearest.empty() ? nearest
                         : fmt::format("; {} columns are {}{}", at_ != nullptr ? "their" : "its",
                                       fmt::join(known, ", "), more)));
}

} // namespace windrow::engine
