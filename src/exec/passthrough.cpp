#include "src/exec/passthrough.hpp"

#include <algorithm>

#include "src/exec/batch_builder.hpp"

namespace windrow::engine {

void Passthrough::add(std::int64_t first, Batch batch) {
    const Span rows{first, first + batch.rows};
    if (rows.hi > passed_ && !rows.empty()) {
        const std::int64_t bytes = bytes_in(batch);
        held_.push_back({rows, std::move(batch.columns), bytes});
        bytes_ += bytes;
        if (spills_) {
            move_to_file(held_.back());
        }
    }
}

void Passthrough::spill() {
    spills_ = true;
    std::ranges::for_each(held_, std::bind_front(&Passthrough::move_to_file, this));
}

void Passthrough::move_to_file(Held& held) {
    BatchFile& file = file_ ? *file_ : file_.emplace();
    const Batch batch{held.rows.size(), std::exchange(held.columns, {})};
    held.offset = file.size();
    file.append(batch);
    for (const Array& column : batch.columns) {
        if (is_opaque(column)) {
            held.columns.push_back({column.type, nullptr, nullptr, column.strings});
        }
    }
    bytes_ -= std::exchange(held.bytes, bytes_in({0, held.columns}));
    bytes_ += held.bytes;
}

Batch Passthrough::rows_of(const Held& held) const {
    if (!file_) {
        return {held.rows.size(), held.columns};
    }
    std::int64_t offset = held.offset;
    Batch batch = file_->read(offset);
    auto opaque = held.columns.begin();
    for (Array& column : batch.columns) {
        column.strings = is_opaque(column) ? opaque++->strings : column.strings;
    }
    return batch;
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
        const bool consecutive = own.back() - own.front() + 1 == std::ssize(own);
        std::vector<std::int64_t> places(consecutive ? 0 : own.size());
        std::transform(own.begin(), own.begin() + std::ssize(places), places.begin(),
                       [&](std::int64_t row) { return row - held->rows.lo; });
        const std::int64_t first = own.front() - held->rows.lo;
        Batch batch = consecutive ? rows_in(rows_of(*held), {first, first + std::ssize(own)})
                                  : gathered(rows_of(*held), places);
        for (const Array& result : results.arrays) {
            batch.columns.push_back(result.from(number - numbers.begin()));
        }
        number += batch.rows;
        write(std::move(batch));
    }
}

Batch Passthrough::take(Span rows) {
    BatchBuilder all(rows.size());
    for (auto held = held_.begin(); held != held_.end() && held->rows.lo < rows.hi; ++held) {
        const Span own = held->rows.overlap(rows);
        all.append(rows_in(rows_of(*held), {own.lo - held->rows.lo, own.hi - held->rows.lo}));
    }
    release(rows.hi);
    return all.batch();
}

void Passthrough::release(std::int64_t passed) {
    passed_ = std::max(passed_, passed);
    for (; !held_.empty() && held_.front().rows.hi <= passed_; held_.pop_front()) {
        bytes_ -= held_.front().bytes;
    }
}

} // namespace windrow::engine
