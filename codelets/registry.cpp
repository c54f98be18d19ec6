#include "codelets/registry.hpp"

#include <algorithm>
#include <span>

#include "codelets/cpu/kernels.hpp"
#include "codelets/cuda/builtin.hpp"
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
};

template <class Op> constexpr Entry entry(ops::OperatorId id) {
    return {id,          Op::offers,    sizeof(typename Op::State), Op::can_overflow,
            Op::precise, Op::names_rows};
}

#define WINDROW_ENTRY(Op) entry<ops::scalar::Op<domain>>(ops::OperatorId::Op),
template <Domain domain> constexpr std::array entries { WINDROW_OPERATORS(WINDROW_ENTRY) };
#undef WINDROW_ENTRY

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
    std::optional<Aggregate> found;
    for (const Entry& entry :
         domain == Domain::real ? entries<Domain::real> : entries<Domain::integer>) {
        for (std::size_t i = 0; i < entry.offers.size(); ++i) {
            if (entry.offers[i].name == name && (!found || entry.precise == precise)) {
                found = {
                    operator_of(entry, domain), entry.offers[i].yields, static_cast<int>(i), {}};
                found->parameters.mode = entry.offers[i].mode;
            }
        }
    }
    return found;
}

std::vector<std::string> aggregate_names() {
    std::vector<std::string> names;
    for (const Entry& entry : entries<Domain::real>) {
        for (const ops::Offer& offer : entry.offers) {
            if (std::find(names.begin(), names.end(), offer.name) == names.end()) {
                names.emplace_back(offer.name);
            }
        }
    }
    return names;
}

} // namespace windrow::codelets
