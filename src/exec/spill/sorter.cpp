#include "src/exec/spill/sorter.hpp"

#include <numeric>

namespace windrow::engine {
namespace {

constexpr std::int64_t least_block_bytes = 16 << 10;
constexpr std::int64_t least_fan_in = 8;
constexpr std::int64_t most_fan_in = 256;
// A longer run misses the cache more than it saves merging.
constexpr std::int64_t most_run_bytes = 64 << 20;
// What sort_stably needs for a row.
constexpr std::int64_t sorting_bytes = 2 * sizeof(std::int64_t);

} // namespace

// A heap of the runs' next rows. Rows are copied run by run, and then moved to their places.
class Sorter::Merge {
public:
    Merge(const Sorter& sorter, const BatchFile& file, std::span<const Span> runs)
        : sorter_(sorter), file_(file) {
        for (const Span offsets : runs) {
            Run& run = runs_.emplace_back(Run{offsets});
            read_block(run);
            heap_.emplace_back(key_of(run), runs_.size() - 1);
        }
        std::ranges::sort(heap_);
    }

    bool done() const { return heap_.empty(); }

    Batch next(std::int64_t most_rows) {
        taken_ = BatchBuilder(most_rows);
        places_.clear();
        for (std::int64_t place = 0;
             place < most_rows && !done() && taken_.bytes() < sorter_.memory_; ++place) {
            runs_[heap_[0].second].places.push_back(place);
            advance();
        }
        std::ranges::for_each(runs_, std::bind_front(&Merge::take_rows, this));
        Batch batch = std::exchange(taken_, BatchBuilder()).batch();
        for (Array& array : batch.columns) {
            Array sorted = Array::allocate(array.type, batch.rows, array.valid != nullptr);
            sorted.strings = array.strings;
            scatter(array, places_, sorted);
            array = sorted;
        }
        return batch;
    }

private:
    struct Run {
        Span unread;
        Batch block = {};
        std::int64_t row = 0;                  // the next
        std::vector<std::int64_t> places = {}; // of the rows before that, until they are taken
    };

    SortKey key_of(const Run& run) const {
        const auto number = [&](std::size_t column) {
            return run.block.columns[column].as<std::int64_t>()[run.row];
        };
        return {number(sorter_.keys_.front()), number(sorter_.keys_.back())};
    }

    void read_block(Run& run) const {
        run.block = file_.read(run.unread.lo);
        run.row = 0;
        for (std::size_t c = 0; c < run.block.columns.size(); ++c) {
            Array& array = run.block.columns[c];
            const Array& like = sorter_.like_[c];
            if (array.type != like.type || (array.valid && !like.valid)) {
                const Array wider =
                    Array::allocate(like.type, run.block.rows, like.valid != nullptr);
                copy_rows(std::exchange(array, wider), run.block.rows, wider);
            }
        }
    }

    void take_rows(Run& run) {
        if (!run.places.empty()) {
            taken_.append(rows_in(run.block, {run.row - std::ssize(run.places), run.row}));
            places_.insert(places_.end(), run.places.begin(), run.places.end());
            run.places.clear();
        }
    }

    void advance() {
        Run& run = runs_[heap_[0].second];
        if (++run.row == run.block.rows) {
            take_rows(run);
            if (run.unread.empty()) {
                std::ranges::pop_heap(heap_, std::greater());
                return heap_.pop_back();
            }
            read_block(run);
        }
        const std::pair next{key_of(run), heap_[0].second};
        std::size_t at = 0;
        for (std::size_t child = 1; child < heap_.size(); child = 2 * at + 1) {
            child += child + 1 < heap_.size() && heap_[child + 1] < heap_[child] ? 1 : 0;
            if (next < heap_[child]) {
                break;
            }
            heap_[std::exchange(at, child)] = heap_[child];
        }
        heap_[at] = next;
    }

    const Sorter& sorter_;
    const BatchFile& file_;
    std::vector<Run> runs_;
    std::vector<std::pair<SortKey, std::size_t>> heap_; // the least first
    BatchBuilder taken_;
    std::vector<std::int64_t> places_; // of those
};

Sorter::Sorter(std::vector<std::size_t> keys, std::int64_t memory)
    : keys_(std::move(keys)), memory_(std::min(memory, most_run_bytes)),
      fan_in_(std::clamp(memory_ / least_block_bytes, least_fan_in, most_fan_in)) {}

void Sorter::add(const Batch& batch) {
    if (batch.rows == 0) {
        return;
    }
    like_.resize(batch.columns.size());
    for (std::size_t c = 0; c < like_.size(); ++c) {
        const Array& array = batch.columns[c];
        // Floats can do without the validity bytes that the integers before them had.
        const bool had =
            like_[c].valid && (like_[c].type == array.type || !ops::is_float(array.type));
        like_[c] = Array::allocate(array.type, 0, had || array.valid);
    }
    const std::int64_t run_rows = memory_ / (fixed_row_bytes(batch) + sorting_bytes) + 1;
    for (std::int64_t done = 0; done < batch.rows;) {
        if (unsorted_.rows() == 0) {
            unsorted_ = BatchBuilder(run_rows);
        }
        const std::int64_t room = std::max<std::int64_t>(run_rows - unsorted_.rows(), 1);
        const Span rows{done, std::min(batch.rows, done + room)};
        unsorted_.append(rows_in(batch, rows));
        done = rows.hi;
        if (unsorted_.bytes() + unsorted_.rows() * sorting_bytes >= memory_) {
            write_run();
        }
    }
}

std::int64_t Sorter::block_rows() const { return memory_ / fan_in_ / row_bytes_ + 1; }

void Sorter::write_run() {
    if (unsorted_.rows() == 0) {
        return;
    }
    row_bytes_ = std::max(row_bytes_, unsorted_.bytes() / unsorted_.rows());
    const Batch all = std::exchange(unsorted_, BatchBuilder()).batch();
    const Buffer<std::int64_t> order(all.rows);
    std::iota(order.begin(), order.end(), 0);
    for (auto key = keys_.rbegin(); key != keys_.rend(); ++key) {
        sort_stably(order, all.columns[*key].as<std::int64_t>());
    }
    BatchFile& file = file_ ? *file_ : file_.emplace();
    const std::int64_t start = file.size();
    for (std::int64_t first = 0; first < all.rows; first += block_rows()) {
        file.append(gathered(all, Places(&order[first], std::min(block_rows(), all.rows - first))));
    }
    runs_.push_back({start, file.size()});
}

// Into fewer and longer ones, in a new file.
void Sorter::merge_runs() {
    BatchFile merged;
    const std::vector<Span> runs = std::exchange(runs_, {});
    for (std::span rest(runs); file_ && !rest.empty();) {
        const std::size_t count = std::min<std::size_t>(fan_in_, rest.size());
        const std::int64_t start = merged.size();
        for (Merge merge(*this, *file_, rest.first(count)); !merge.done();) {
            merged.append(merge.next(block_rows()));
        }
        runs_.push_back({start, merged.size()});
        rest = rest.subspan(count);
    }
    file_ = merged;
}

void Sorter::drain(std::int64_t rows, const std::function<void(const Batch&)>& take) {
    write_run();
    while (std::ssize(runs_) > fan_in_) {
        merge_runs();
    }
    if (const std::optional<BatchFile> file = std::exchange(file_, std::nullopt)) {
        for (Merge merge(*this, *file, runs_); !merge.done();) {
            take(merge.next(rows));
        }
    }
}

} // namespace windrow::engine
