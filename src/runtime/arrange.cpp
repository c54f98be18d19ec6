#include "src/runtime/arrange.hpp"

#include <algorithm>

namespace windrow {
namespace {

// Calls `move(source, target)` on the elements of both arrays, and on their validity bytes.
template <class Move> void move_rows(const Array& from, const Array& to, const Move& move) {
    ops::visit(from.type, [&]<class T>(T /*type*/) { move(from.as<T>(), to.as<T>()); });
    if (from.valid) {
        move(from.validity(), to.validity());
    }
}

} // namespace

Array gathered(const Array& from, Places places) {
    Array to = Array::allocate(from.type, std::ssize(places), from.valid != nullptr);
    to.strings = from.strings;
    gather(from, places, to);
    return to;
}

void gather(const Array& from, Places places, const Array& to) {
    move_rows(from, to, [places](const auto* source, auto* target) {
        for (const std::int64_t place : places) {
            *target++ = source[place];
        }
    });
}

void scatter(const Array& from, Places places, const Array& to) {
    move_rows(from, to, [places](const auto* source, auto* target) {
        for (const std::int64_t place : places) {
            target[place] = *source++;
        }
    });
    for (std::size_t i = 0; to.valid && !from.valid && i < places.size(); ++i) {
        to.validity()[places[i]] = 1;
    }
}

void for_each_piece(const runtime::Fork& fork, std::size_t columns, std::int64_t rows,
                    const std::function<void(std::size_t column, Span piece)>& work) {
    constexpr std::int64_t piece_rows = 1 << 16;
    const auto pieces = static_cast<std::size_t>(ops::divide_up(rows, piece_rows));
    fork(columns * pieces, rows, [&](std::size_t job) {
        const std::int64_t first = static_cast<std::int64_t>(job % pieces) * piece_rows;
        work(job / pieces, {first, std::min(first + piece_rows, rows)});
    });
}

void Pile::append(const Array& rows, std::int64_t count) {
    if (rows_ + count > capacity_ || rows.type != array_.type) {
        capacity_ = std::max({rows_ + count, 2 * rows_, expected_});
        const Array larger = Array::allocate(rows.type, capacity_, array_.valid != nullptr);
        copy_rows(array_, rows_, larger);
        array_ = larger;
    }
    if (rows.valid && count > 0) {
        array_.add_validity(rows_, capacity_);
    }
    copy_rows(rows, count, array_.from(rows_));
    rows_ += count;
}

} // namespace windrow
