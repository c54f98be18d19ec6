// Your own associative operator, for any window, on the CPU and on CUDA. C++17.
//
//     struct SumOfSquares {
//         using Value = double; // any column; std::int64_t or std::uint64_t: integer columns
//         using State = double; // trivially copyable, up to 120 bytes
//         WINDROW_INLINE State identity() const { return 0; }
//         WINDROW_INLINE State lift(Value x) const { return x * x; } // or lift(x, row)
//         WINDROW_INLINE State combine(State a, State later) const { return a + later; }
//         WINDROW_INLINE double finish(State s) const { return s; } // or std::int64_t
//     };
//
// `combine` need not be commutative. Missing rows are skipped. The struct may have up to 64 bytes
// of trivially copyable members. Any of these make it take more:
//
//     static constexpr bool paired = true; // name(x, y): lift(x, y) or lift(x, y, row); y is a
//     double static constexpr bool timed = true;  // `row` is then the row's time, in ticks static
//     constexpr int numbers = 2;    // name(x, 0.5, 1h): up to 4, after the columns const char*
//     configure(const windrow::Call& call);
//
// While a plan is made, `configure` runs on a copy of the struct for each call, perhaps more than
// once. It sets members from `call.numbers`, where a duration is seconds, and from
// `call.ticks_per_second`. It returns nullptr, or a string literal that says why it refuses. A row
// is missing if either column is.
//
// The file that instantiates Operator gets CUDA kernels if nvcc compiles it. For equal bits on
// every device, compile with -ffp-contract=off, or --fmad=false -Xcompiler -ffp-contract=off.
#pragma once

#include <string>

#include "internal.hpp"
#include "windrow.hpp"

#ifdef __CUDACC__
#define WINDROW_OPERATOR_BUILD with_cuda
#else
#define WINDROW_OPERATOR_BUILD without_cuda
#endif

namespace windrow {

using ops::Call;

inline namespace WINDROW_OPERATOR_BUILD {

// Its name is letters, digits and _. It must live until the plans that name it are made. The code
// behind it must stay loaded.
class Operator {
public:
    template <class User> Operator(const char* name, const User& user) : name_(name) {
        using Op = ops::Adapted<User>;
        described_.op = {"custom", sizeof(typename Op::State), false, {}, {}};
#ifndef __CUDA_ARCH__
        described_.op.cpu = ops::scalar::cpu_kernels<Op, Op>();
#endif
#ifdef __CUDACC__
        described_.op.cuda = ops::gpu::device_kernels<Op>();
#endif
        described_.name = name_.c_str();
        described_.domain = Op::domain;
        described_.yields = Op::yields;
        described_.signature = Op::signature();
        memcpy(described_.parameters.user, &user, std::is_empty_v<User> ? 0 : sizeof user);
    }
    Operator(const Operator&) = delete;
    Operator& operator=(const Operator&) = delete;

    // For windrow_query::operators.
    const windrow_operator* get() const { return &described_; }

private:
    std::string name_;
    windrow_operator described_;
};

} // namespace WINDROW_OPERATOR_BUILD
} // namespace windrow
