#include "src/exec/passthrough.hpp"

#include <algorithm>

#include "src/runtime/arrange.hpp"

namespace windrow::engine {

std::int64_t bytes_in(const Batch& batch) {
    std::size_t bytes = 0;
    const Strings* shared = nullptr;
    for (const Array& array : batch.columns) {
        bytes += sizeof array + batch.rows * (ops::size_of(array.type) + (array.valid ? 1 : 0));
        bytes += array.strings && array.strings.get() != shared ? array.strings->bytes() : 0;
        shared = array.strings ? array.strings.get() : shared;
    }
    return static_cast<std::int64_t>(bytes);
}

void Passthrough::add(std::int64_t first, Batch batch) {
    const Span rows{first, first + batch.rows};
    if (rows.hi > passed_ && !rows.empty()) {
        const std::int64_t bytes = bytes_in(batch);
        held_.push_back({rows, std::move(batch.columns), bytes});
        bytes_ += bytes;
    }
}

void Passthrough::join(const Results& results, const std::function<void(Batch)>& write) const {
    const Places numbers(results.labels[0].as<std::int64_t>(), results.outputs.size());
    auto number = numbers.begin();
    const auto is_before = [&](const Held& held) {
        return !numbers.empty() && held.rows.hi <= numbers[0];
    };
    for (auto held = std::ranges::partition_point(held_, is_before); number != numbers.end();
         ++held) {
        const Places own(number, std::lower_bound(number, numbers.end(), held->rows.hi));
        if (own.empty()) {
            continue;
        }
        Batch batch{std::ssize(own), {}};
        const bool consecutive = own.back() - own.front() + 1 == batch.rows;
        std::vector<std::int64_t> places(consecutive ? 0 : own.size());
        std::transform(own.begin(), own.begin() + std::ssize(places), places.begin(),
                       [&](std::int64_t row) { return row - held->rows.lo; });
        for (const Array& column : held->columns) {
            batch.columns.push_back(consecutive ? column.from(own.front() - held->rows.lo)
                                                : gathered(column, places));
        }
        for (const Array& result : results.arrays) {
            batch.columns.push_back(result.from(number - numbers.begin()));
        }
        number += batch.rows;
        write(std::move(batch));
    }
}

void Passthrough::release(std::int64_t passed) {
    passed_ = std::max(passed_, passed);
    for (; !held_.empty() && held_.front().rows.hi <= passed_; held_.pop_front()) {
        bytes_ -= held_.front().bytes;
    }
}

} // namespace windrow::engine
