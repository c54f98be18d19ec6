// The most that the machine can do: the speeds that windrow's are divided by.
#pragma once

#include "src/lab/bench/rig.hpp"

namespace windrow::lab::bench {

struct Ceiling {
    enum class Kind { host_read, host_copy, link_in, link_out, link_both_ways, gpu_copy, cub };

    std::int64_t bytes; // that it reads
    Kind kind;
    Type type = Type::f64; // this and the next only matter to CUB
    CubFunction function = CubFunction::sum;

    std::string name() const;
    // A copy counts twice, unless it only crosses the link once.
    std::int64_t traffic() const;
    Timing measure(Rig& rig, const Repeats& repeats) const;

    auto operator<=>(const Ceiling&) const = default; // NOLINT(modernize-use-nullptr)
};

// At the case's own size. The speeds of several add up.
std::vector<Ceiling> ceilings_of(const Case& test);

} // namespace windrow::lab::bench
