#include "codelets/formula/formula.hpp"
#include "codelets/formula/interpreter.hpp"

namespace windrow::ops {
namespace {

template <class Flaws> void compute_with(const Formula& formula, Computed to) {
    constexpr int count = 128;
    for (std::int64_t done = 0; done < formula.rows.size(); done += count) {
        const auto rows = static_cast<int>(lesser(count, formula.rows.size() - done));
        Interpreter<count, 1, Flaws>(formula, formula.rows.lo + done, rows)
            .run([&](int r, std::uint64_t word, bool present) {
                to.values[done + r] = word;
                if (to.valid != nullptr) {
                    to.valid[done + r] = present ? 1 : 0;
                }
            });
    }
}

} // namespace

void compute_on_cpu(const Formula& formula, Computed to) {
    is_plain(formula, to) ? compute_with<Flawless>(formula, to)
                          : compute_with<std::uint8_t>(formula, to);
}

} // namespace windrow::ops
