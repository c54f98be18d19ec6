// What windrow is timed on, and where.
#pragma once

#include <initializer_list>
#include <string>

#include "src/runtime/array.hpp"

namespace windrow::lab::bench {

// The first three find their rows in host memory, and leave their results there.
enum class Place { cores, gpu, both, resident };
inline const std::initializer_list<std::string_view> place_names{"cores", "gpu", "both",
                                                                 "resident"};

// Those that the reference knows.
enum class Aggregate { sum, mean, min, max, count, var, std, median };
inline const std::initializer_list<std::string_view> aggregate_names{
    "sum", "mean", "min", "max", "count", "var", "std", "median"};

template <class Enum>
std::string name_among(std::initializer_list<std::string_view> names, Enum value) {
    return std::string(std::data(names)[static_cast<int>(value)]);
}

// Random columns.
struct Data {
    Type type = Type::f64;
    std::int64_t rows = 0;
    bool missing = false; // a hundredth of the values
    bool abcd = false;    // four columns, of which a*b/c+d is aggregated

    int columns() const { return abcd ? 4 : 1; }
    bool has_validity() const { return missing && !ops::is_float(type); }
    std::int64_t value_bytes() const { return rows * columns() * ops::size_of(type); }
    bool operator==(const Data&) const = default;
};

enum class Shape { whole, rolling, tumbling, timed };

// Timed rows come one in each interval of this many nanoseconds, at a random point of it.
constexpr std::int64_t row_interval = 1'000'000;

struct Work {
    Data data;
    Aggregate aggregate = Aggregate::sum;
    Shape shape = Shape::whole;
    std::int64_t width = 0; // rows, or ops::endless to expand; nanoseconds if timed

    std::int64_t outputs() const;
    // Each input and each result once.
    std::int64_t traffic() const;
    bool operator==(const Work&) const = default;
};

struct Case {
    std::string name;
    Place place = Place::cores;
    Work work;
};

} // namespace windrow::lab::bench
