#include "src/exec/stages/place.hpp"

#include <bit>
#include <numeric>

namespace windrow::engine {
namespace {

Buffer<std::int64_t> counting(std::int64_t from, std::int64_t count) {
    Buffer<std::int64_t> numbers(count);
    std::iota(numbers.begin(), numbers.end(), from);
    return numbers;
}

} // namespace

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
    limits_.clear();
    two_keys_ ? sample_limits(pending, bin_rows) : space_limits(pending.first, bin_rows);
    limits_.push_back(pending);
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
        sources_.push_back({rows_in(batch, {first, std::min(first + piece_rows, batch.rows)})});
    }
}

void Placer::space_limits(std::int64_t pending, std::int64_t bin_rows) {
    numbers_ = {numbers_.hi, std::max(numbers_.hi, pending)};
    std::int64_t rows = 0;
    std::ranges::for_each(sources_, [&](const Source& source) { rows += source.batch.rows; });
    bin_bits_ = std::bit_width(
        std::uint64_t(std::max(bin_rows - 1, numbers_.size() / (rows / bin_rows + 1))));
    for (std::int64_t end = numbers_.lo; (end += std::int64_t{1} << bin_bits_) < numbers_.hi;) {
        limits_.emplace_back(end, 0);
    }
}

std::size_t Placer::bin_of(SortKey key) const {
    return two_keys_                 ? std::ranges::upper_bound(limits_, key) - limits_.begin()
           : key.first < numbers_.hi ? (key.first - numbers_.lo) >> bin_bits_
                                     : bins();
}

void Placer::sample_limits(SortKey pending, std::int64_t bin_rows) {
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
    for (std::size_t i = samples_per_bin; i < samples.size() && samples[i] < pending;
         i += samples_per_bin) {
        limits_.push_back(samples[i]);
    }
}

[[gnu::flatten]] void Placer::distribute(std::size_t index) {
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
        const std::size_t bin = bin_of(key_of(source.batch, row));
        const SortKey lo = bin > 0 ? limits_[bin - 1] : SortKey{min_time, min_time};
        const SortKey hi = bin < bins() ? limits_[bin] : last_key;
        const auto stays = [&](SortKey key) {
            return two_keys_ ? key >= lo && key < hi : bin_of(key) == bin;
        };
        while (++row < rows && stays(key_of(source.batch, row))) {
        }
        runs.push_back({bin, row});
        source.bin_starts[bin + 1] += row - first;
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

// Where the rows of a bin go, source by source, in the order of their keys.
Buffer<std::int64_t> Placer::sorted_places(std::size_t bin) const {
    Buffer<std::int64_t> places = counting(0, bin_rows(bin));
    const Buffer<std::int64_t> order = counting(0, places.size());
    for (int column = two_keys_ ? 1 : 0; column >= 0; --column) {
        sort_stably(order, moved(column, bin, places).as<std::int64_t>());
    }
    for (std::int64_t place = 0; place < order.size(); ++place) {
        places[order[place]] = place;
    }
    return places;
}

// The first columns may be `known` already.
Batch Placer::collect(std::size_t bin, Places targets, std::vector<Array> known) const {
    while (known.size() < like_.size()) {
        known.push_back(moved(known.size(), bin, targets));
    }
    return {std::ssize(targets), std::move(known)};
}

// Where every input row has a result, its number says where that goes.
Batch Placer::collect(std::size_t bin) const {
    const std::int64_t rows = bin_rows(bin);
    const std::int64_t first = bin > 0 ? limits_[bin - 1].first : numbers_.lo;
    if (two_keys_ || rows != limits_[bin].first - first) {
        return collect(bin, sorted_places(bin));
    }
    const Buffer<std::int64_t> places(rows);
    std::int64_t* place = places.begin();
    for (const Source& source : sources_) {
        const Array numbers = gathered(source.batch.columns[0], source.in(bin));
        place = std::transform(numbers.as<std::int64_t>(),
                               numbers.as<std::int64_t>() + source.in(bin).size(), place,
                               [first](std::int64_t number) { return number - first; });
    }
    return collect(bin, places, {{Type::i64, counting(first, rows).bytes(), nullptr}});
}

void Placer::hold_back() {
    Waiting some{collect(bins(), counting(0, bin_rows(bins()))), last_key};
    for (std::int64_t row = 0; row < some.batch.rows; ++row) {
        some.least = std::min(some.least, key_of(some.batch, row));
    }
    waiting_rows_ += some.batch.rows;
    waiting_.insert(waiting_.end(), some.batch.rows > 0 ? 1 : 0, some);
}

std::vector<Batch> Placer::waiting_batches() const {
    std::vector<Batch> all(waiting_.size());
    std::ranges::transform(waiting_, all.begin(), &Waiting::batch);
    return all;
}

Batch Placer::evict() {
    if (waiting_.empty()) {
        return {};
    }
    Batch oldest = std::move(waiting_.front().batch);
    waiting_.erase(waiting_.begin());
    waiting_rows_ -= oldest.rows;
    return oldest;
}

} // namespace windrow::engine
