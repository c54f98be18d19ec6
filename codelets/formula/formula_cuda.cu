#include "codelets/cuda/stored_tree.cuh"
#include "codelets/formula/formula.hpp"
#include "codelets/formula/interpreter.hpp"

namespace windrow::ops {
namespace {

using namespace gpu;

// As many as the registers hold.
template <class Flaws> constexpr int thread_rows = std::is_same_v<Flaws, Flawless> ? 8 : 4;
template <class Flaws> constexpr int sweep_rows = thread_rows<Flaws>* block_threads;
template <class Flaws> using Threaded = Interpreter<thread_rows<Flaws>, block_threads, Flaws>;

template <class Flaws>
__global__
__launch_bounds__(block_threads) void compute_rows(const __grid_constant__ Formula formula,
                                                   const Computed to) {
    const std::int64_t first = std::int64_t{blockIdx.x} * sweep_rows<Flaws>;
    const std::int64_t place = first + threadIdx.x;
    const std::int64_t left = greater(formula.rows.size() - place, 0);
    Threaded<Flaws>(formula, formula.rows.lo + place,
                    static_cast<int>(lesser(divide_up(left, block_threads), thread_rows<Flaws>)))
        .run([&](int r, std::uint64_t word, bool present) {
            to.values[place + r * block_threads] = word;
            if (to.valid != nullptr) {
                to.valid[place + r * block_threads] = present;
            }
        });
}

// The largest state of the operators that can be fused.
using Largest = scalar::Variance<Domain::integer>::State;

template <class Op> __device__ void total_block(const FusedPass& pass, std::int64_t block) {
    static_assert(sizeof(typename Op::State) <= sizeof(Largest));
    const auto op = configured<Op>(pass.parameters);
    const Stage<Op::domain> stage{shared_words(), block * block_threads};
    const int t = static_cast<int>(threadIdx.x);
    auto* const shared = reinterpret_cast<typename Op::State*>(stage.after(block_threads).words);
    climb_block(op, counted_run_total(op, [&](int k) { return stage.row(t, k); }).total, shared,
                [&](int level, int /*place*/, const auto& node) {
                    if (level == block_level) {
                        static_cast<typename Op::State*>(pass.nodes)[blockIdx.x] = node;
                    }
                });
    __syncthreads();
}

template <class Flaws>
__global__ __launch_bounds__(block_threads,
                             3) void total_blocks(const __grid_constant__ Formula formula,
                                                  const __grid_constant__ FusedPasses fused) {
    const std::int64_t block = formula.rows.lo / block_rows + blockIdx.x;
    const Stage<Domain::integer> stage{shared_words(), block * block_threads};
    const int t = static_cast<int>(threadIdx.x);
    const bool integers = !Threaded<Flaws>::plain && formula.domain == Domain::integer;
#pragma unroll 1
    for (int first = 0; first < block_rows; first += sweep_rows<Flaws>) {
        Threaded<Flaws>(formula, block * block_rows + first + t, thread_rows<Flaws>)
            .run([&](int r, std::uint64_t word, bool present) {
                const int row = first + r * block_threads + t;
                stage.word(row) = word;
                if (integers) {
                    stage.mark(row, present);
                }
            });
    }
    __syncthreads();

    for (int p = 0; p < fused.count; ++p) {
        switch (fused.passes[p].id) {
#define WINDROW_CASE(Op)                                                              \
    case OperatorId::Op:                                                              \
        !integers ? total_block<scalar::Op<Domain::real>>(fused.passes[p], block)     \
                  : total_block<scalar::Op<Domain::integer>>(fused.passes[p], block); \
        break;
            WINDROW_OPERATORS(WINDROW_CASE)
#undef WINDROW_CASE
        default:
            break;
        }
    }
}

} // namespace

void compute_on_cuda(const Formula& formula, Computed to, Device device) {
    const bool plain = is_plain(formula, to);
    launch(plain ? compute_rows<Flawless> : compute_rows<unsigned>,
           divide_up(formula.rows.size(), plain ? sweep_rows<Flawless> : sweep_rows<unsigned>),
           block_threads, 0, device, formula, to);
}

void total_blocks_on_cuda(const Formula& formula, const FusedPasses& passes, Device device) {
    const std::size_t shared =
        Stage<Domain::real>::bytes(block_threads) + sizeof(Largest) * (block_threads + run_length);
    launch(is_plain(formula, {}) ? total_blocks<Flawless> : total_blocks<unsigned>,
           formula.rows.size() / block_rows, block_threads, shared, device, formula, passes);
}

} // namespace windrow::ops
