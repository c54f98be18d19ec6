// Queries of every kind of window, and their results for one column alone.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>

#include <gtest/gtest.h>
#include <windrow/windrow.hpp>

namespace windrow::cases {

// Values of 64 bits.
struct Cells {
    std::vector<std::uint64_t> values;
    std::vector<std::uint8_t> valid;

    explicit Cells(std::size_t rows = 0) : values(rows, 77), valid(rows, 77) {}
    bool operator==(const Cells&) const = default;

    Cells part(std::size_t first, std::size_t count) const {
        Cells some;
        some.append(values.data() + first, valid.data() + first, count);
        return some;
    }
    void append(const void* words, const std::uint8_t* flags, std::size_t count) {
        const auto* const first = static_cast<const std::uint64_t*>(words);
        values.insert(values.end(), first, first + count);
        flags != nullptr ? valid.insert(valid.end(), flags, flags + count)
                         : valid.insert(valid.end(), count, 1);
    }
    Input input(windrow_type type) const {
        return {{values.data(), valid.data()}, type, std::ssize(values)};
    }
    Output output(windrow_type type) {
        return {{values.data(), valid.data()}, type, std::ssize(values)};
    }
};

// One in twenty is missing.
inline Cells random_cells(std::size_t rows, windrow_type type, std::mt19937_64& random) {
    Cells words(rows);
    for (std::size_t i = 0; i < rows; ++i) {
        const auto number = static_cast<std::int64_t>(random() % 2'000'001) - 1'000'000;
        words.values[i] = type == WINDROW_F64
                              ? std::bit_cast<std::uint64_t>(static_cast<double>(number) / 7)
                              : static_cast<std::uint64_t>(number);
        words.valid[i] = random() % 20 != 0 ? 1 : 0;
    }
    return words;
}

// Narrow windows, and some of about `wide` rows.
inline std::vector<Query> windows(const char* aggregates, std::int64_t wide) {
    std::vector<Query> all{Query(aggregates),
                           Query::rolling(aggregates, 5),
                           Query::rolling(aggregates, wide),
                           Query::rolling(aggregates, WINDROW_EXPANDING),
                           Query::bucket(aggregates, 7),
                           Query::bucket(aggregates, wide)};
    all.emplace_back(Query::rolling(aggregates, wide)).anchor = WINDROW_CENTER;
    all.emplace_back(Query::rolling(aggregates, 9)).anchor = WINDROW_FORWARD;
    all.back().closed = WINDROW_CLOSED_LEFT;
    all.emplace_back(Query::rolling(aggregates, 3)).closed = WINDROW_CLOSED_LEFT;
    all.emplace_back(Query::rolling(aggregates, 2 * wide)).step = wide / 2 + 1;
    all.emplace_back(Query::bucket(aggregates, wide)).width = 3;
    all.emplace_back(Query::bucket(aggregates, wide / 3 + 1)).width = WINDROW_EXPANDING;
    for (Query& query : all) {
        query.min_count = 1;
    }
    return all;
}

constexpr const char* operators = "sum,std,count,argmax,first,ewma:10";
constexpr const char* order_statistics = "median,rank,max";

inline std::string described(const Query& query) {
    return std::string(query.aggregates) + ", window " + std::to_string(query.window) + ", width " +
           std::to_string(query.width) + ", step " + std::to_string(query.step) + ", anchor " +
           std::to_string(query.anchor);
}

inline Options on_cores() {
    Options options;
    options.device = WINDROW_DEVICE_CPU;
    return options;
}

// All of a plan's results, from one call.
inline std::vector<Cells> computed(const Plan& plan, const std::vector<Cells>& columns,
                                   const Options& options = on_cores()) {
    std::vector<Input> from;
    for (const windrow_field& input : plan.inputs()) {
        from.push_back(columns[from.size()].input(input.type));
    }
    std::vector<Cells> results(plan.results().size(), Cells(plan.result_rows(from[0].rows)));
    std::vector<Output> to;
    for (const windrow_field& result : plan.results()) {
        to.push_back(results[to.size()].output(result.type));
    }
    const std::int64_t written = plan.compute(from, to, options);
    for (Cells& result : results) {
        result = result.part(0, written);
    }
    return results;
}

} // namespace windrow::cases
