// Brings rows of any type, from any pieces, into the one form that operators read.
#pragma once

#include <algorithm>

#include "../ops/job.hpp"

namespace windrow::ops {

// Whole runs of rows as 64-bit words.
template <int runs> struct WideRows {
    const void* values = nullptr; // the caller's memory where that needs no change, else `buffer`
    alignas(64) std::uint64_t present[runs]; // integer domain: a bit for each row of a run
    alignas(64) std::uint64_t buffer[runs * run_length];

    // Inlined so that the conversion loops are vectorised for the caller's instruction set.
    template <Domain domain> WINDROW_INLINE void load(const Rows& rows, std::int64_t first_run) {
        const Span span{first_run * run_length, (first_run + runs) * run_length};
        const Piece* const piece = rows.holding(span);
        values = buffer;
        if (piece == nullptr || piece->valid != nullptr) {
            load_ragged<domain>(rows, span);
            return;
        }
        if constexpr (domain == Domain::integer) {
            std::fill_n(present, runs, ~std::uint64_t{0});
        }
        const std::int64_t skipped = span.lo - piece->rows.lo;
        if (is_native(piece->type, domain)) {
            values = static_cast<const std::uint64_t*>(piece->values) + skipped;
        } else {
            visit(piece->type, Convert<domain>{piece->values, skipped, span.size(), buffer});
        }
    }

    WINDROW_INLINE const std::uint64_t* run(std::int64_t index) const {
        return static_cast<const std::uint64_t*>(values) + index * run_length;
    }

private:
    template <Domain domain> struct Convert {
        const void* from;
        std::int64_t skipped;
        std::int64_t count;
        std::uint64_t* to;

        template <class T> WINDROW_INLINE void operator()(T /*type*/) const {
            const T* __restrict const source = static_cast<const T*>(from) + skipped;
            std::uint64_t* __restrict const target = to;
            const std::int64_t size = count;
            for (std::int64_t i = 0; i < size; ++i) {
                target[i] = widen<domain>(source[i]);
            }
        }
    };

    // For spans with a validity mask, several pieces, or rows that no piece has.
    template <Domain domain>
    __attribute__((noinline)) void load_ragged(const Rows& rows, Span span) {
        std::fill_n(buffer, span.size(), nan_bits);
        std::fill_n(present, runs, 0);
        for (int p = 0; p < rows.count; ++p) {
            const Piece& piece = rows.pieces[p];
            const Span part = piece.rows.overlap(span);
            if (part.empty()) {
                continue;
            }
            visit(piece.type, Convert<domain>{piece.values, part.lo - piece.rows.lo, part.size(),
                                              buffer + (part.lo - span.lo)});
            if (domain == Domain::real && piece.valid == nullptr) {
                continue;
            }
            for (std::int64_t row = part.lo; row < part.hi; ++row) {
                const bool valid = piece.valid == nullptr || piece.valid[row - piece.rows.lo] != 0;
                const std::int64_t i = row - span.lo;
                if constexpr (domain == Domain::real) {
                    buffer[i] = valid ? buffer[i] : nan_bits;
                } else {
                    present[i >> run_bits] |= std::uint64_t{valid} << (i & (run_length - 1));
                }
            }
        }
    }
};

} // namespace windrow::ops
