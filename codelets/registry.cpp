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
    ops::OperatorId id;
    std::span<const ops::Offer> offers;
    std::size_t state_bytes;
    bool can_overflow;
    bool precise;
    bool names_rows;
    bool fusable;
};

template <class Op> constexpr Entry entry(ops::OperatorId id, bool fusable) {
    return {id,
            Op::offers,
            sizeof(typename Op::State),
            Op::can_overflow,
            Op::precise,
            Op::names_rows,
            fusable};
}

#define WINDROW_ENTRY(Op) entry<ops::scalar::Op<domain>>(ops::OperatorId::Op, true),
#define WINDROW_REAL_ENTRY(Op) entry<ops::scalar::Op>(ops::OperatorId::Op, false),
template <Domain domain> constexpr std::array entries {
    WINDROW_OPERATORS(WINDROW_ENTRY)
    WINDROW_REAL_OPERATORS(WINDROW_REAL_ENTRY)
};
#undef WINDROW_ENTRY
#undef WINDROW_REAL_ENTRY

struct ListedEntry {
    std::span<const ops::Offer> offers;
    std::size_t state_bytes;
    Domain domain;
};

#define WINDROW_ENTRY(Op) \
    ListedEntry{ops::scalar::Op::offers, sizeof(ops::scalar::Op::State), ops::scalar::Op::domain},
constexpr std::array listed_entries{WINDROW_LISTED_OPERATORS(WINDROW_ENTRY)};
#undef WINDROW_ENTRY

std::optional<Aggregate> find_listed(std::string_view name, Domain domain) {
    if (name == "distinct" || name == "mad") {
        return Aggregate{ops::variety(domain),
                         name == "mad" ? ops::Yields::real : ops::Yields::index,
                         name == "mad" ? ops::mad_offer : ops::distinct_offer,
                         {}};
    }
    std::optional<Aggregate> found;
    for (std::size_t index = 0; index < listed_entries.size(); ++index) {
        const auto& [offers, state_bytes, own_domain] = listed_entries.at(index);
        const auto offer = std::ranges::find(offers, name, &ops::Offer::name);
        if (offer != offers.end() && (!found || own_domain == domain)) {
            found = {{offers[0].name, state_bytes, false, ops::listed_cpu_kernels(index), {}},
                     offer->yields,
                     static_cast<int>(offer - offers.begin()),
                     {.mode = offer->mode},
                     offer->takes};
#ifdef WINDROW_CUDA
            found->op.cuda = ops::listed_cuda_kernels(index);
#endif
        }
    }
    return found;
}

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
    ops::Operator op{entry.offers[0].name,
                     entry.state_bytes,
                     entry.can_overflow,
                     ops::builtin_cpu_kernels(entry.id, domain),
                     {},
                     entry.names_rows};
#ifdef WINDROW_CUDA
    op.cuda = ops::builtin_cuda_kernels(entry.id, domain);
#endif
    return op;
}

} // namespace

std::optional<Aggregate> find_aggregate(std::string_view name, Domain domain, bool precise) {
    if (const std::optional<int> offer = order_offer(name)) {
        return Aggregate{ops::order_statistics(domain), ops::Yields::real, *offer, {}};
    }
    std::optional<Aggregate> found;
    for (const Entry& entry :
         domain == Domain::real ? entries<Domain::real> : entries<Domain::integer>) {
        for (std::size_t i = 0; i < entry.offers.size(); ++i) {
            if (entry.offers[i].name == name && (!found || entry.precise == precise)) {
                const ops::Offer& offer = entry.offers[i];
                found = {operator_of(entry, domain),
                         offer.yields,
                         name == "count" ? ops::count_offer : static_cast<int>(i),
                         {},
                         offer.takes,
                         entry.fusable ? static_cast<int>(entry.id) : -1};
                found->parameters.mode = offer.mode;
            }
        }
    }
    return found ? found : find_listed(name, domain);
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
    std::ranges::for_each(listed_entries, add);
    return names;
}

} // namespace windrow::codelets
