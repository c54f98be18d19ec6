#include "codelets/table/order.hpp"

#include <bit>
#include <cmath>

#include "codelets/table/parallel.hpp"

namespace windrow::ops::table {
namespace {

// What one pass of a sort goes by: a column's distance from its least word, or whether it is there.
struct Digits {
    Piece column;
    std::uint64_t least;
    int bits;
    bool presence;

    WINDROW_INLINE std::uint64_t at(std::int64_t row) const {
        const KeyWord key = key_at(column, row);
        return !key.present ? 0 : presence ? 1 : key.word - least;
    }
};

// The most significant come first. A column with one value has none.
std::vector<Digits> digits_of(std::span<const SortColumn> columns) {
    std::vector<Digits> all;
    for (const auto& [values, extent] : columns) {
        if (extent.gaps) {
            all.push_back({values, 0, 1, true});
        }
        if (extent.least < extent.most) {
            const auto least = static_cast<std::uint64_t>(extent.least);
            all.push_back({values, least, 64 - std::countl_zero(extent.most - least), false});
        }
    }
    return all;
}

void read_digits(const Digits& digits, std::int64_t rows, Pairs to, Device device) {
    for_each(device, rows,
             [=] WINDROW_SHARED(std::int64_t i) { to.words[i] = digits.at(to.numbers[i]); });
}

// `sorted` has the words of the first of `keys`. It overwrites those, and `starts`.
void find_series(std::span<const Digits> keys, std::int64_t rows, Pairs sorted,
                 std::uint64_t* starts, Grouping to, Device device) {
    for (std::size_t k = 0; k < keys.size(); ++k) {
        if (k > 0) {
            read_digits(keys[k], rows, sorted, device);
        }
        for_each(device, rows, [=] WINDROW_SHARED(std::int64_t i) {
            const bool changes = i > 0 && sorted.words[i] != sorted.words[i - 1];
            starts[i] = changes || (k > 0 && starts[i] != 0) ? 1 : 0;
        });
    }
    const bool several = !keys.empty();
    scan(
        device, rows,
        [=] WINDROW_SHARED(std::int64_t i) -> std::int64_t { return several && starts[i] != 0; },
        to.series);
    for_each(device, rows + 1, [=] WINDROW_SHARED(std::int64_t i) {
        if (i == 0 || i == rows || to.series[i] != to.series[i - 1]) {
            const std::int64_t series = i > 0 ? to.series[i - 1] + 1 : 0;
            to.offsets[series] = i;
            to.first_numbers[series] = i < rows ? sorted.numbers[i] : rows;
        }
    });
}

// After a sort by time, that is not always the series' first row.
void find_first_numbers(std::int64_t rows, const std::int64_t* numbers, Grouping of,
                        Device device) {
    for_each(device, rows, [=] WINDROW_SHARED(std::int64_t i) {
        if (std::int64_t* const first = &of.first_numbers[of.series[i]]; numbers[i] < *first) {
            lower(reinterpret_cast<std::uint64_t*>(first), numbers[i]);
        }
    });
}

template <class Word>
void gather_words(Piece from, const std::int64_t* sources, std::int64_t count, Target to,
                  Device device) {
    const auto missing = static_cast<Word>(ResultRows{.type = from.type}.missing());
    for_each(device, to.rows.size(), [=] WINDROW_SHARED(std::int64_t i) {
        const std::int64_t row = to.rows.lo + i;
        const bool there = row < count;
        const std::int64_t source =
            (there && sources != nullptr ? sources[row] : row) - from.rows.lo;
        const bool flagged = there && from.valid != nullptr && from.valid[source] == 0;
        static_cast<Word*>(to.values)[i] = there && !(flagged && to.valid == nullptr)
                                               ? static_cast<const Word*>(from.values)[source]
                                               : missing;
        if (to.valid != nullptr) {
            to.valid[i] = !there ? 0 : from.valid != nullptr ? from.valid[source] : 1;
        }
    });
}

} // namespace

void survey(const Piece& column, Extent* extent, Device device) {
    const auto of_row = [=] WINDROW_SHARED(std::int64_t row) -> Extent {
        const KeyWord key = key_at(column, row);
        const auto word = static_cast<std::int64_t>(key.word);
        const auto before = static_cast<std::int64_t>(key_at(column, greater(row - 1, 0)).word);
        return key.present ? Extent{word, word, false, word < before} : Extent{.gaps = true};
    };
    add_up(device, column.rows.size(), of_row, extent);
}

void sort_rows(std::span<const SortColumn> columns, std::size_t keys, std::int64_t rows,
               std::int64_t* permutation, const Grouping& grouping, Device device) {
    auto* const words =
        static_cast<std::uint64_t*>(device.scratch) + primitive_scratch(rows) / sizeof rows;
    const std::int64_t stride = divide_up(rows, 32) * 32;
    Pairs pairs{words, permutation};
    Pairs spare{words + stride, reinterpret_cast<std::int64_t*>(words + 2 * stride)};
    fill_steps(permutation, rows, 0, 1, device);
    const std::vector<Digits> all = digits_of(columns);
    for (auto digits = all.rbegin(); digits != all.rend(); ++digits) {
        read_digits(*digits, rows, pairs, device);
        sort_pairs(device, rows, digits->bits, pairs, spare);
    }
    if (pairs.numbers != permutation) {
        gather({pairs.numbers, nullptr, {}, Type::i64}, nullptr, rows,
               {permutation, nullptr, {0, rows}}, device);
    }
    if (keys > 0) {
        find_series(digits_of(columns.first(keys)), rows, pairs, spare.words, grouping, device);
    }
    if (keys > 0 && keys < columns.size()) {
        find_first_numbers(rows, permutation, grouping, device);
    }
}

void invert(const std::int64_t* permutation, std::int64_t rows, std::int64_t* inverse,
            Device device) {
    for_each(device, rows, [=] WINDROW_SHARED(std::int64_t i) { inverse[permutation[i]] = i; });
}

void gather(const Piece& from, const std::int64_t* sources, std::int64_t count, const Target& to,
            Device device) {
    size_of(from.type) == sizeof(std::uint64_t)
        ? gather_words<std::uint64_t>(from, sources, count, to, device)
        : gather_words<std::uint32_t>(from, sources, count, to, device);
}

void gather_keys(const Piece& from, const std::int64_t* sources, const Target& to, Device device) {
    for_each(device, to.rows.size(), [=] WINDROW_SHARED(std::int64_t i) {
        const KeyWord key = key_at(from, sources[i]);
        static_cast<std::uint64_t*>(to.values)[i] =
            key.present ? key.word : ResultRows{.type = widened(from.type)}.missing();
        to.valid[i] = key.present ? 1 : 0;
    });
}

void fill_steps(std::int64_t* words, std::int64_t count, std::int64_t first, std::int64_t step,
                Device device) {
    for_each(device, count, [=] WINDROW_SHARED(std::int64_t i) { words[i] = first + i * step; });
}

} // namespace windrow::ops::table
