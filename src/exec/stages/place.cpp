#include "src/exec/stages/place.hpp"

#include <numeric>

namespace windrow::engine {

void Placer::begin(std::vector<Batch> results, std::vector<Array> like, SortKey pending,
                   std::int64_t bin_rows) {
    like_ = std::move(like);
    std::erase_if(waiting_, [&](const Waiting& some) {
        if (some.least < pending) {
            resume(some.batch, bin_rows);
        }
        return some.least < pending;
    });
    for (Batch& batch : results) {
        sources_.push_back({std::move(batch)});
    }
    choose_limits(pending, bin_rows);
}

// A column may have widened while these waited.
void Placer::resume(Batch batch, std::int64_t piece_rows) {
    waiting_rows_ -= batch.rows;
    for (std::size_t c = 0; c < like_.size(); ++c) {
        if (batch.columns[c].type != like_[c].type) {
            const Array wider =
                Array::allocate(like_[c].type, batch.rows, like_[c].valid != nullptr);
            copy_rows(std::exchange(batch.columns[c], wider), batch.rows, wider);
        }
    }
    for (std::int64_t first = 0; first < batch.rows; first += piece_rows) {
        Batch& piece =
            sources_.emplace_back().batch = {std::min(piece_rows, batch.rows - first), {}};
        for (const Array& column : batch.columns) {
            piece.columns.push_back(column.from(first));
        }
    }
}

void Placer::choose_limits(SortKey pending, std::int64_t bin_rows) {
    constexpr std::int64_t samples_per_bin = 16;
    // An odd step does not keep meeting the same place in series of one length.
    const std::int64_t step = bin_rows / samples_per_bin | 1;
    std::vector<SortKey> samples;
    std::int64_t row = step;
    for (const Source& source : sources_) {
        for (; row < source.batch.rows; row += step) {
            samples.push_back(key_of(source.batch, row));
        }
        row -= source.batch.rows;
    }
    std::ranges::sort(samples);
    limits_.clear();
    for (std::size_t i = samples_per_bin; i < samples.size() && samples[i] < pending;
         i += samples_per_bin) {
        limits_.push_back(samples[i]);
    }
    limits_.push_back(pending);
}

void Placer::distribute(std::size_t index) {
    Source& source = sources_[index];
    const std::int64_t rows = source.batch.rows;
    // Neighbours are mostly in one bin, so it goes by runs of them.
    struct Run {
        std::size_t bin;
        std::int64_t end;
    };
    Buffer<Run> runs;
    source.bin_starts.assign(bins() + 2, 0);
    for (std::int64_t row = 0, first = 0; row < rows; first = row) {
        const auto limit = std::ranges::upper_bound(limits_, key_of(source.batch, row));
        const SortKey lo = limit != limits_.begin() ? limit[-1] : SortKey{min_time, min_time};
        const SortKey hi = limit != limits_.end() ? *limit : last_key;
        const auto stays = [&](SortKey key) { return key >= lo && key < hi; };
        while (++row < rows && stays(key_of(source.batch, row))) {
        }
        runs.push_back({static_cast<std::size_t>(limit - limits_.begin()), row});
        source.bin_starts[runs.end()[-1].bin + 1] += row - first;
    }
    std::partial_sum(source.bin_starts.begin(), source.bin_starts.end(), source.bin_starts.begin());
    source.rows.resize(rows);
    std::vector<std::int64_t> next = source.bin_starts;
    std::int64_t row = 0;
    for (const auto [bin, end] : runs) {
        std::iota(&source.rows[next[bin]], &source.rows[next[bin]] + (end - row), row);
        next[bin] += end - std::exchange(row, end);
    }
}

std::int64_t Placer::bin_rows(std::size_t bin) const {
    std::int64_t rows = 0;
    for (const Source& source : sources_) {
        rows += std::ssize(source.in(bin));
    }
    return rows;
}

// One column of a bin. Its rows, source by source, go to `targets`.
Array Placer::moved(std::size_t column, std::size_t bin, Places targets) const {
    Array to =
        Array::allocate(like_[column].type, std::ssize(targets), like_[column].valid != nullptr);
    for (const Source& source : sources_) {
        const Places rows = source.in(bin);
        move_rows(source.batch.columns[column], rows, to, targets);
        targets = targets.subspan(rows.size());
    }
    return to;
}

// Turns `targets` from 0, 1, 2, ... into the places of the rows in the order of their keys.
void Placer::sort(std::size_t bin, const Buffer<std::int64_t>& targets) const {
    const std::int64_t rows = targets.size();
    const Array firsts = moved(0, bin, targets);
    const Places keys(firsts.as<std::int64_t>(), rows);
    if (const auto [least, most] = std::ranges::minmax(keys);
        !two_keys_ && most - least + 1 == rows) { // every input row has a result
        std::ranges::transform(keys, targets.begin(),
                               [least = least](std::int64_t key) { return key - least; });
        return;
    }
    std::vector<std::int64_t> order(targets.begin(), targets.end());
    if (two_keys_) {
        sort_stably(order, moved(1, bin, targets).as<std::int64_t>());
    }
    sort_stably(order, keys.data());
    for (std::int64_t place = 0; place < rows; ++place) {
        targets[order[place]] = place;
    }
}

Batch Placer::collect(std::size_t bin, bool sorted) const {
    Batch batch{bin_rows(bin), {}};
    const Buffer<std::int64_t> targets(batch.rows);
    std::iota(targets.begin(), targets.end(), 0);
    if (sorted && batch.rows > 0) {
        sort(bin, targets);
    }
    for (std::size_t c = 0; c < like_.size(); ++c) {
        batch.columns.push_back(moved(c, bin, targets));
    }
    return batch;
}

void Placer::hold_back() {
    Waiting some{collect(bins(), false), last_key};
    for (std::int64_t row = 0; row < some.batch.rows; ++row) {
        some.least = std::min(some.least, key_of(some.batch, row));
    }
    waiting_rows_ += some.batch.rows;
    waiting_.insert(waiting_.end(), some.batch.rows > 0 ? 1 : 0, some);
}

} // namespace windrow::engine
