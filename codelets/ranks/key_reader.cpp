#include "codelets/ranks/key_reader.hpp"

#include <cmath>

namespace windrow::ops::ranks {
namespace {

template <Domain domain, class T>
std::int64_t read_part(const Piece& piece, Span part, std::uint64_t bias, std::uint32_t offset,
                       Key* keys, std::uint32_t* offsets) {
    const Coding coding{domain, bias};
    const auto* const values = static_cast<const T*>(piece.values);
    const std::uint8_t* const valid = piece.valid;
    const std::int64_t end = part.hi - piece.rows.lo;
    std::int64_t count = 0;
    for (std::int64_t i = part.lo - piece.rows.lo; i < end; ++i) {
        const T value = values[i];
        keys[count] = coding.key(widen<domain>(value));
        offsets[count] = offset++;
        count += (valid == nullptr || valid[i] != 0) && !std::isnan(value) ? 1 : 0;
    }
    return count;
}

} // namespace

std::int64_t KeyReader::read(Span span, Key* keys, std::uint32_t* offsets) const {
    std::int64_t count = 0;
    for (std::int64_t row = span.lo; row < span.hi;) {
        const Piece* const piece = rows.holding({row, row + 1});
        if (piece == nullptr) {
            ++row;
            continue;
        }
        const Span part{row, lesser(span.hi, piece->rows.hi)};
        count += visit(piece->type, [&]<class T>(T /*type*/) {
            const auto reader = coding.domain == Domain::real ? read_part<Domain::real, T>
                                                              : read_part<Domain::integer, T>;
            return reader(*piece, part, coding.bias, static_cast<std::uint32_t>(row - span.lo),
                          keys + count, offsets + count);
        });
        row = part.hi;
    }
    return count;
}

} // namespace windrow::ops::ranks
