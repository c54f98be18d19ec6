// What a user asks for, before any data is seen.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "codelets/registry.hpp"

namespace windrow::engine {

enum class Shape { whole, rolling, bucket };
enum class Anchor { trailing, centred, forward };
enum class Closed { right, left, both, neither };

struct Window {
    Shape shape = Shape::whole;
    std::int64_t width = ops::endless; // rows; `endless` or more makes it expanding
    std::int64_t step = 1;             // a rolling window's stride, or the rows between buckets
    Anchor anchor = Anchor::trailing;
    Closed closed = Closed::right;

    bool expanding() const { return width >= ops::endless; }
    // The windows over a series of `rows` rows; `endless` while its length is unknown.
    ops::RowRanges ranges(std::int64_t rows) const;
    std::int64_t output_count(std::int64_t rows) const;
};

// An aggregate that is not built in.
struct CustomAggregate {
    std::string name;
    ops::Domain domain;
    codelets::Aggregate aggregate;
};

struct Query {
    Window window;
    std::vector<std::string> aggregates;
    std::optional<std::int64_t> min_count;
    std::int64_t ddof = 1;
    bool precise = false;
    std::vector<CustomAggregate> custom = {}; // these hide built-in ones of the same name

    // Throws a usage Failure unless the query makes sense.
    void check() const;
    std::int64_t least_values() const;
};

} // namespace windrow::engine
