#include "src/plan/flow/names.hpp"

#include <fmt/ranges.h>

namespace windrow::engine {

const Names::Table* Names::table_with(const std::string& name, Grain grain) const {
    const std::array order = grain == Grain::row ? std::array{&inputs, rolls_ ? &results : &inputs}
                                                 : std::array{&results, rolls_ ? &inputs : &labels};
    const auto* const found =
        std::ranges::find_if(order, [&](const Table* table) { return table->contains(name); });
    return found != order.end() ? *found : nullptr;
}

void Names::refuse(const Term& term) const {
    std::vector<std::string> known = columns_;
    for (const Table* const names : {&inputs, &results, &labels}) {
        for (const auto& [name, value] : *names) {
            known.insert(known.end(), name.empty() || std::ranges::count(known, name) > 0 ? 0 : 1,
                         name);
        }
    }
    const std::string& name = *term.name();
    if (!rolls_ && std::ranges::count(known, name) > 0) {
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
        "the input has no column '{}'{}", name,
        !nearest.empty() ? nearest
                         : fmt::format("; its columns are {}{}", fmt::join(known, ", "), more)));
}

} // namespace windrow::engine
