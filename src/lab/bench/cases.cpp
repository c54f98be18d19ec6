#include "src/lab/bench/cases.hpp"

namespace windrow::lab::bench {

std::int64_t Work::outputs() const {
    return shape == Shape::whole      ? 1
           : shape == Shape::tumbling ? ops::divide_up(data.rows, width)
                                      : data.rows;
}

std::int64_t Work::traffic() const {
    const std::int64_t flags = data.has_validity() ? data.rows * data.columns() : 0;
    const std::int64_t times = shape == Shape::timed ? data.rows : 0;
    return data.value_bytes() + flags + (times + outputs()) * sizeof(std::int64_t);
}

} // namespace windrow::lab::bench
