#include "codelets/registry.hpp"

#include <algorithm>
#include <span>

#include "codelets/cpu/kernels.hpp"
#include "codelets/cuda/builtin.hpp"
#include "codelets/ops/listed.hpp"
#include "codelets/ranks/ranks.hpp"
#include "codelets/ranks/variety.hpp"
#include "config.h"

namespace windrow::codelets {
namespace {

using ops::Domain;

struct Entry {
    int place; // in its list
    bool listed;
    bool fusable;
    Domain domain;
    std::span<const ops::Offer> offers;
    std::size_t state_bytes;
    bool can_overflow;
    bool precise;
    bool names_rows;
    bool uses_positions;
};

template <class Op, class Id> constexpr Entry entry(Id id, bool fusable) {
    return {static_cast<int>(id),
            std::is_same_v<Id, ops::ListedId>,
            fusable,
            Op::domain,
            Op::offers,
            sizeof(typename Op::State),
            Op::can_overflow,
            Op::precise,
            Op::names_rows,
            Op::names_rows || Op::follows_time || Op::weighs_by_position};
}

#define WINDROW_ENTRY(Op) entry<ops::scalar::Op<domain>>(ops::OperatorId::Op, true),
#define WINDROW_REAL_ENTRY(Op) entry<ops::scalar::Op>(ops::OperatorId::Op, false),
#define WINDROW_LISTED_ENTRY(Op) entry<ops::scalar::Op>(ops::ListedId::Op, false),
template <Domain domain> constexpr std::array entries {
    WINDROW_OPERATORS(WINDROW_ENTRY)
    WINDROW_REAL_OPERATORS(WINDROW_REAL_ENTRY)
    WINDROW_LISTED_OPERATORS(WINDROW_LISTED_ENTRY)
};
#undef WINDROW_ENTRY
#undef WINDROW_REAL_ENTRY
#undef WINDROW_LISTED_ENTRY

// The offer of median, rank, or a percentile such as p99.9.
std::optional<int> order_offer(std::string_view name) {
    if (name == "median" || name == "rank") {
        return name == "rank" ? ops::rank_offer : ops::whole_quantile / 2;
    }
    constexpr std::size_t decimals = 7;
    const std::size_t point = std::min(name.find('.'), name.size());
    const std::string_view fraction = name.substr(std::min(point + 1, name.size()));
    if (!name.starts_with('p') || point < 2 || point > 4 || fraction.size() > decimals ||
        name.ends_with('.')) {
        return std::nullopt;
    }
    std::string digits(name.substr(1, point - 1));
    digits.append(fraction).append(decimals - fraction.size(), '0');
    if (digits.find_first_not_of("0123456789") != std::string::npos ||
        std::stoll(digits) > ops::whole_quantile) {
        return std::nullopt;
    }
    return std::stoi(digits);
}

ops::Operator operator_of(const Entry& entry, Domain domain) {
    const auto id = static_cast<ops::OperatorId>(entry.place);
    const auto listed = static_cast<ops::ListedId>(entry.place);
    ops::Operator op{entry.offers[0].name,
                     entry.state_bytes,
                     entry.can_overflow,
                     entry.listed ? ops::listed_cpu_kernels(listed)
                                  : ops::builtin_cpu_kernels(id, domain),
                     {},
                     entry.names_rows};
#ifdef WINDROW_CUDA
    op.cuda =
        entry.listed ? ops::listed_cuda_kernels(listed) : ops::builtin_cuda_kernels(id, domain);
#endif
    return op;
}

} // namespace

std::optional<Aggregate> find_aggregate(std::string_view name, Domain domain, bool precise) {
    if (const std::optional<int> offer = order_offer(name)) {
        return Aggregate{
            ops::order_statistics(domain), ops::Yields::real, *offer, {}, ops::Takes::nothing, -1,
            *offer == ops::rank_offer};
    }
    if (name == "distinct" || name == "mad") {
        return Aggregate{
            ops::variety(name == "mad" ? ops::Variety::mad : ops::Variety::distinct, domain),
            name == "mad" ? ops::Yields::real : ops::Yields::index,
            0,
            {}};
    }
    std::optional<Aggregate> found;
    for (const Entry& entry :
         domain == Domain::real ? entries<Domain::real> : entries<Domain::integer>) {
        for (std::size_t i = 0; i < entry.offers.size(); ++i) {
            if (entry.offers[i].name == name &&
                (!found || (entry.listed ? entry.domain == domain : entry.precise == precise))) {
                const ops::Offer& offer = entry.offers[i];
                found = {operator_of(entry, domain),
                         offer.yields,
                         name == "count" ? ops::count_offer : static_cast<int>(i),
                         {},
                         offer.takes,
                         entry.fusable ? entry.place : -1,
                         entry.uses_positions};
                found->parameters.mode = offer.mode;
            }
        }
    }
    return found;
}

std::vector<std::string> aggregate_names() {
    std::vector<std::string> names;
    const auto add = [&](const auto& entry) {
        for (const ops::Offer& offer : entry.offers) {
            constexpr std::array arguments{"", ":COL", ":HALFLIFE", ":SPAN", ":COL:HALFLIFE", ""};
            const std::string name =
                offer.name + std::string(arguments.at(static_cast<std::size_t>(offer.takes)));
            if (std::find(names.begin(), names.end(), name) == names.end()) {
                names.push_back(name);
            }
        }
    };
    std::ranges::for_each(entries<Domain::real>, add);
    names.insert(names.end(), {"median", "pNN", "rank", "rows", "distinct", "mad"});
    return names;
}

} // namespace windrow::codelets
