#include "src/runtime/arrange.hpp"

#include <array>
#include <bit>
#include <numeric>

namespace windrow {
namespace {

// The hardware follows only a few streams of rows, so those of later ones are announced.
std::int64_t coming(Places places, std::size_t i) {
    return places[std::min(i + 48, places.size() - 1)];
}

struct Ones {
    std::uint8_t operator[](std::int64_t /*row*/) const { return 1; }
};

void prefetch(Ones /*source*/, std::int64_t /*row*/) {}
template <class T> void prefetch(const T* source, std::int64_t row) {
    __builtin_prefetch(source + row, 0, 2);
}

// Calls `move(source, target)` on the elements of both arrays, and on their validity bytes. Where
// only `to` has those, the source is a run of ones.
template <class Mover> void for_each_part(const Array& from, const Array& to, const Mover& move) {
    ops::visit(from.type, [&]<class T>(T /*type*/) { move(from.as<const T>(), to.as<T>()); });
    if (to.valid) {
        from.valid ? move(from.validity(), to.validity()) : move(Ones(), to.validity());
    }
}

// Calls `move(row, place)` as `deal` moves rows. The places are in `dealt`.
template <class T, class Mover>
void for_each_dealt(Codes codes, Places starts, const T* dealt, const Mover& move) {
    constexpr std::size_t ahead = 32;
    const Buffer<std::int64_t> cursors(std::ssize(starts));
    std::int64_t* const next = cursors.begin();
    std::ranges::copy(starts, next);
    std::size_t row = 0;
    if (codes.size() > 8 * starts.size()) {
        // A code with many rows will soon be in its next cache line. That goes to the second-level
        // cache, and on to the first just before a row needs it.
        for (constexpr std::size_t near = 12; row + near < codes.size(); ++row) {
            const std::int64_t place = next[codes[row]]++;
            move(row, place);
            __builtin_prefetch(dealt + place + 64 / sizeof(T), 0, 2);
            __builtin_prefetch(dealt + next[codes[row + near]], 0, 3);
        }
    }
    for (; row + ahead < codes.size(); ++row) {
        __builtin_prefetch(dealt + next[codes[row + ahead]], 0, 2);
        move(row, next[codes[row]]++);
    }
    for (; row < codes.size(); ++row) {
        move(row, next[codes[row]]++);
    }
}

} // namespace

Array gathered(const Array& from, Places places) {
    Array to = Array::allocate(from.type, std::ssize(places), from.valid != nullptr);
    to.strings = from.strings;
    for_each_part(from, to, [places](auto source, auto* target) {
        for (std::size_t i = 0; i < places.size(); ++i) {
            prefetch(source, coming(places, i));
            target[i] = source[places[i]];
        }
    });
    return to;
}

Batch gathered(const Batch& from, Places places) {
    Batch to{std::ssize(places), {}};
    for (const Array& column : from.columns) {
        to.columns.push_back(column.values || places.empty() ? gathered(column, places) : column);
    }
    return to;
}

Batch rows_in(const Batch& batch, Span rows) {
    Batch part{rows.size(), {}};
    for (const Array& column : batch.columns) {
        part.columns.push_back(column.from(rows.lo));
    }
    return part;
}

void scatter(const Array& from, Places places, const Array& to) {
    for_each_part(from, to, [places](auto source, auto* target) {
        for (std::size_t i = 0; i < places.size(); ++i) {
            __builtin_prefetch(target + coming(places, i), 1);
            target[places[i]] = source[i];
        }
    });
}

void deal(const Array& from, Codes codes, Places starts, const Array& to) {
    for_each_part(from, to, [=](auto source, auto* target) {
        for_each_dealt(codes, starts, target,
                       [=](std::int64_t row, std::int64_t place) { target[place] = source[row]; });
    });
}

std::vector<Array> undealt(std::vector<Array> all, Codes codes, Places starts) {
    // A list of the places pays from the second array on.
    if (all.size() > 1 || all.front().valid) {
        const Buffer<std::int64_t> places(std::ssize(codes));
        std::vector<std::int64_t> next(starts.begin(), starts.end());
        std::ranges::transform(codes, places.begin(),
                               [&](std::uint32_t code) { return next[code]++; });
        return gathered({0, std::move(all)}, places).columns;
    }
    const Array from =
        std::exchange(all.front(), Array::allocate(all.front().type, std::ssize(codes)));
    ops::visit(from.type, [&]<class T>(T /*type*/) {
        for_each_dealt(codes, starts, from.as<T>(),
                       [source = from.as<T>(), target = all.front().as<T>()](
                           std::int64_t row, std::int64_t place) { target[row] = source[place]; });
    });
    return all;
}

void move_rows(const Array& from, Places sources, const Array& to, Places targets) {
    for_each_part(from, to, [sources, targets](auto source, auto* target) {
        for (std::size_t i = 0; i < sources.size(); ++i) {
            prefetch(source, coming(sources, i));
            target[targets[i]] = source[sources[i]];
        }
    });
}

void Moves::add(Move move) {
    Move* const last = all_.empty() ? nullptr : &all_.back();
    if (last != nullptr && last->from + last->count == move.from &&
        last->to + last->count == move.to) {
        last->count += move.count;
    } else if (move.count > 0) {
        all_.push_back(move);
    }
}

void Moves::apply(const Array& from, const Array& to) const {
    if (!from.values || !to.values) {
        return;
    }
    constexpr std::int64_t few = 16;
    const auto is_short = [&](const Move& move) {
        return move.count < few && from.type == to.type && (to.valid || !from.valid);
    };
    for_each_part(from, to, [&](auto source, auto* target) {
        for (const Move move : all_) {
            for (std::int64_t i = 0; is_short(move) && i < move.count; ++i) {
                target[move.to + i] = source[move.from + i];
            }
        }
    });
    for (const Move& move : all_) {
        if (!is_short(move)) {
            copy_rows(from, move.from, move.count, to, move.to);
        }
    }
}

// By as many digits as the keys differ in, from the last.
void sort_stably(std::span<std::int64_t> order, const std::int64_t* keys) {
    constexpr int digit_bits = 11;
    const auto key_of = [keys](std::int64_t position) { return keys[position]; };
    if (std::ranges::is_sorted(order, {}, key_of)) {
        return;
    }
    if (order.size() < 256) {
        std::ranges::stable_sort(order, {}, key_of);
        return;
    }
    const auto [first, last] = std::ranges::minmax(order, {}, key_of);
    const auto least = static_cast<std::uint64_t>(keys[first]);
    const Buffer<std::int64_t> spare(std::ssize(order));
    std::span from = order;
    std::span to(spare.begin(), spare.end());
    for (int shift = 0; std::cmp_less(shift, std::bit_width(keys[last] - least));
         shift += digit_bits) {
        const auto digit = [&](std::int64_t position) {
            return ((keys[position] - least) >> shift) % (1 << digit_bits);
        };
        std::array<std::size_t, 1 << digit_bits> starts{};
        std::ranges::for_each(from, [&](std::int64_t position) { ++starts[digit(position)]; });
        std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), std::size_t{0});
        for (const std::int64_t position : from) {
            to[starts[digit(position)]++] = position;
        }
        std::swap(from, to);
    }
    if (from.data() != order.data()) {
        std::ranges::copy(from, order.begin());
    }
}

void ArrayBuilder::extend(const Array& like, std::int64_t count) {
    if (rows_ + count > capacity_ || like.type != array_.type) {
        capacity_ = std::max({rows_ + count, 2 * rows_, expected_});
        const Array larger = Array::allocate(like.type, capacity_, array_.valid != nullptr);
        copy_rows(array_, rows_, larger);
        array_ = larger;
    }
    if (like.valid && count > 0) {
        array_.add_validity(rows_, capacity_);
    }
    rows_ += count;
}

void ArrayBuilder::append(const Array& rows, std::int64_t count) {
    extend(rows, count);
    copy_rows(rows, count, array_.from(rows_ - count));
}

} // namespace windrow
