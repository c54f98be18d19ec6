// What the hash operator must give, from the range tree's definition.
#pragma once

#include "config.h"
#include "tests/engine/harness.hpp"
#include "tests/engine/hash_operator.hpp"

namespace windrow::test {

using Hash = std::optional<std::uint64_t>;

inline Hash join(Hash a, Hash b) {
    if (!a || !b) {
        return a ? a : b;
    }
    return ((3 * *a) ^ (*a >> 29)) + (*b ^ (*b >> 7)) + 0x9e3779b97f4a7c15;
}

inline Hash settled(Hash hash, std::size_t level) {
    return hash && level >= 2 ? *hash + 12345 : hash;
}

// The tree of docs/architecture.md, with every node stored.
class Tree {
public:
    explicit Tree(const Column& column) : levels_(1) {
        for (std::int64_t row = 0; row < column.rows(); ++row) {
            levels_[0].push_back(column.present[row] != 0 ? Hash(column.words[row] + row) : Hash());
        }
        while (!levels_.back().empty()) {
            std::vector<Hash> nodes;
            for (std::int64_t i = 0; i + 16 <= std::ssize(levels_.back()); i += 16) {
                nodes.push_back(
                    settled(left_to_right(levels_.size() - 1, i, i + 16), levels_.size()));
            }
            levels_.push_back(nodes);
        }
    }

    Hash total(std::size_t level, std::int64_t lo, std::int64_t hi) const {
        const std::int64_t first_run = (lo + 15) / 16;
        const std::int64_t last_run = hi / 16;
        if (lo >= hi || first_run > last_run) {
            return settled(left_to_right(level, lo, hi), level);
        }
        Hash suffix;
        for (std::int64_t i = 16 * first_run - 1; i >= lo; --i) {
            suffix = join(levels_[level][i], suffix);
        }
        const Hash middle = total(level + 1, first_run, last_run);
        return settled(join(join(suffix, middle), left_to_right(level, 16 * last_run, hi)), level);
    }

private:
    Hash left_to_right(std::size_t level, std::int64_t lo, std::int64_t hi) const {
        Hash total;
        for (std::int64_t i = lo; i < hi; ++i) {
            total = join(total, levels_[level][i]);
        }
        return total;
    }

    std::vector<std::vector<Hash>> levels_;
};

inline engine::Query hash_query(const engine::Window& window, Type type) {
    const auto domain = ops::is_float(type) ? ops::Domain::real : ops::Domain::integer;
    ops::Operator op{"hash", 16, false, ops::hash_cpu_kernels(domain), {}};
#ifdef WINDROW_CUDA
    op.cuda = ops::hash_cuda_kernels(domain);
#endif
    engine::Query query{window, {"hash"}, 0};
    query.custom = {{"hash", domain, {op, ops::Yields::index, 0, {}}}};
    return query;
}

} // namespace windrow::test
