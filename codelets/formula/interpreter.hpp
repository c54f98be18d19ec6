// Runs a formula on several rows at a time, so that decoding an instruction is paid once for all.
// A CPU core takes neighbouring rows, and a CUDA thread rows that lie a thread block apart.
#pragma once

#include <algorithm>

#include "arithmetic.hpp"

namespace windrow::ops {

// Whether all of a formula is plain arithmetic on reals, so that it can run without flaws.
inline bool is_plain(const Formula& formula, Computed to) {
    const Instruction* const code = formula.program.code;
    return formula.domain == Domain::real && to.valid == nullptr &&
           std::all_of(code + formula.code.lo, code + formula.code.hi, [](Instruction step) {
               return step.code == Code::load || arithmetic::is_plain(step.code);
           });
}

// Takes the place of flaws for such a formula, and no memory or time.
struct Flawless {};

// `Flaws` is that, or the type in which the device handles small numbers best.
template <int count, int stride, class Flaws> class Interpreter {
public:
    static constexpr bool plain = std::is_same_v<Flaws, Flawless>;

    struct Values {
        std::uint64_t words[count];
        Flaws flaws[plain ? 1 : count];
    };

    // For `rows` rows from `first` on. The other places get results of no meaning.
    WINDROW_INLINE Interpreter(const Formula& formula, std::int64_t first, int rows)
        : formula_(formula), first_(first), rows_(rows) {}

    // Calls `store(r, word, present)` for each row.
    template <class Store> WINDROW_INLINE void run(const Store& store) const {
        Values result{};
        Values stack[max_stack];
        int depth = 0;
        load(formula_.program.code[formula_.code.lo], result);
        for (auto i = static_cast<int>(formula_.code.lo) + 1; i < formula_.code.hi; ++i) {
            const Instruction step = formula_.program.code[i];
            Values operand;
            if (step.operand == Operand::stack) {
                operand = stack[--depth];
            } else {
                load(step, operand);
            }
            if (step.swapped) {
                const Values left = operand;
                operand = result;
                result = left;
            }
            execute(step.code, result, operand, stack, depth);
        }
        WINDROW_UNROLL
        for (int r = 0; r < count; ++r) {
            if (r < rows_) {
                finish(r, result.words[r], flaws_of(result, r), store);
            }
        }
    }

private:
    WINDROW_INLINE static unsigned flaws_of(const Values& values, int r) {
        if constexpr (plain) {
            return 0;
        } else {
            return values.flaws[r];
        }
    }
    WINDROW_INLINE static void set_flaws(Values& values, int r, unsigned flaws) {
        if constexpr (plain) {
            values.words[r] = flaws != 0 ? nan_bits : values.words[r];
        } else {
            values.flaws[r] = static_cast<Flaws>(flaws);
        }
    }

    template <class Store>
    WINDROW_INLINE void finish(int r, std::uint64_t word, unsigned flaws,
                               const Store& store) const {
        if (flaws > is_missing) {
            lower(formula_.first_fault,
                  static_cast<std::uint64_t>(first_ + r * stride) << flaw_bits | flaws);
        }
        const auto number = bit_cast<double>(word);
        const bool no_number = formula_.domain == Domain::real && (flaws != 0 || number != number);
        store(r, no_number ? nan_bits : flaws != 0 ? 0 : word, flaws == 0);
    }

    template <Domain domain> struct Load {
        const Interpreter& self;
        const Piece& piece;
        Values& to;

        template <class T> WINDROW_INLINE void operator()(T /*type*/) const {
            const std::int64_t skipped = self.first_ - piece.rows.lo;
            const T* const from = static_cast<const T*>(piece.values) + skipped;
            const bool all = self.rows_ == count;
            WINDROW_UNROLL
            for (int r = 0; r < count; ++r) {
                to.words[r] = widen<domain>(all || r < self.rows_ ? from[r * stride] : T{});
            }
            WINDROW_UNROLL
            for (int r = 0; r < count; ++r) {
                const auto number = bit_cast<double>(to.words[r]);
                const bool too_large = domain == Domain::integer &&
                                       std::is_same_v<T, std::uint64_t> && to.words[r] >= sign_bit;
                set_flaws(to, r,
                          plain                                               ? 0
                          : too_large                                         ? overflows
                          : std::is_floating_point_v<T> && std::isnan(number) ? is_missing
                                                                              : 0);
            }
            if (piece.valid != nullptr) {
                // With validity bytes, NaN is a result that is undefined, and not a missing one.
                WINDROW_UNROLL
                for (int r = 0; r < count; ++r) {
                    const bool present = r < self.rows_ && piece.valid[skipped + r * stride] != 0;
                    set_flaws(to, r, present ? flaws_of(to, r) & overflows : unsigned{is_missing});
                }
            }
        }
    };

    WINDROW_INLINE void load(Instruction step, Values& to) const {
        if (step.operand == Operand::real_input) {
            const Piece& piece = formula_.inputs[step.index];
            visit(piece.type, Load<Domain::real>{*this, piece, to});
        } else if (!plain && step.operand == Operand::integer_input) {
            const Piece& piece = formula_.inputs[step.index];
            visit(piece.type, Load<Domain::integer>{*this, piece, to});
        } else {
            WINDROW_UNROLL
            for (int r = 0; r < count; ++r) {
                to.words[r] = formula_.program.constants[step.index];
                set_flaws(to, r, 0);
            }
        }
    }

    template <Code code> WINDROW_INLINE static void on_all(Values& a, const Values& b) {
        WINDROW_UNROLL
        for (int r = 0; r < count; ++r) {
            if constexpr (!plain) {
                arithmetic::apply<code>(a.words[r], a.flaws[r], b.words[r], b.flaws[r]);
            } else if constexpr (arithmetic::is_plain(code)) {
                unsigned none = 0;
                arithmetic::apply<code>(a.words[r], none, b.words[r], 0U);
            }
        }
    }

    WINDROW_INLINE static void execute(Code code, Values& result, const Values& operand,
                                       Values* stack, int& depth) {
        switch (code) {
#define WINDROW_CASE(name) \
    case Code::name:       \
        return on_all<Code::name>(result, operand);
            WINDROW_UNARY_CODES(WINDROW_CASE)
            WINDROW_BINARY_CODES(WINDROW_CASE)
#undef WINDROW_CASE
        case Code::load:
            stack[depth++] = result;
            result = operand;
        }
    }

    const Formula& formula_;
    std::int64_t first_;
    int rows_;
};

} // namespace windrow::ops
