// Fits a user's operator (see <windrow/operator.hpp>) to the contract of contract.inl.
#pragma once

#include <utility>

#include "scalar.hpp"

namespace windrow::ops {

// A user's kernels are compiled from these headers, and called by the library. Raise this with any
// change to job.hpp, to the layout of summaries or to the order of the tree.
constexpr int kernel_interface = 4;

// The members that a user's operator may leave out.
template <class User, class = void> constexpr bool is_paired = false;
template <class User> constexpr bool is_paired<User, std::enable_if_t<User::paired>> = true;
template <class User, class = void> constexpr bool is_timed = false;
template <class User> constexpr bool is_timed<User, std::enable_if_t<User::timed>> = true;
template <class User, class = void> constexpr int numbers_of = 0;
template <class User>
constexpr int numbers_of<User, std::enable_if_t<(User::numbers > 0)>> = User::numbers;
template <class User, class = void> constexpr bool configures = false;
template <class User>
constexpr bool configures<User, std::void_t<decltype(std::declval<User&>().configure(Call()))>> =
    true;

template <class Void, class User, class... Values> constexpr bool lifts_with_row = false;
template <class User, class... Values>
constexpr bool lifts_with_row<
    std::void_t<decltype(std::declval<const User&>().lift(Values()..., std::int64_t()))>, User,
    Values...> = true;

template <class User>
struct Adapted : scalar::OperatorBase<std::is_integral_v<typename User::Value> ? Domain::integer
                                                                               : Domain::real> {
    using Value = typename User::Value;
    using Inner = typename User::State;
    using Finished = decltype(std::declval<const User&>().finish(std::declval<Inner>()));

    static_assert(sizeof(Value) == 8, "Value must be double, std::int64_t or std::uint64_t");
    static_assert(std::is_same_v<Finished, double> || std::is_same_v<Finished, std::int64_t>,
                  "finish must return double or std::int64_t");
    static_assert(std::is_trivially_copyable_v<Inner> && sizeof(Inner) <= 120 &&
                      alignof(Inner) <= 8,
                  "State must be trivially copyable, of up to 120 bytes, and aligned to at most 8");
    static_assert(
        std::is_trivially_copyable_v<User> && sizeof(User) <= sizeof(Parameters::user) &&
            alignof(User) <= 8,
        "the operator must be trivially copyable, of up to 64 bytes, and aligned to at most 8");

    static_assert(numbers_of<User> <= max_numbers, "an operator takes up to 4 numbers");
    static_assert(numbers_of<User> == 0 || configures<User>,
                  "an operator that takes numbers needs `const char* configure(const Call&)`");

    static constexpr bool paired = is_paired<User>;
    static constexpr bool follows_time = is_timed<User>;
    static constexpr Yields yields = std::is_integral_v<Finished> ? Yields::index : Yields::real;
    static constexpr Offer offers[] = {{"custom", yields}};

    struct State {
        double n;
        Inner inner;
    };

    WINDROW_INLINE State identity() const { return {0, own().identity()}; }
    template <class AnyRow> WINDROW_INLINE State lift(const AnyRow& row) const {
        if (!row.present) {
            return identity();
        }
        const auto index = static_cast<std::int64_t>(row.index);
        if constexpr (paired) {
            return {1, lifted(index, bit_cast<Value>(row.value), bit_cast<double>(row.partner))};
        } else {
            return {1, lifted(index, bit_cast<Value>(row.value))};
        }
    }
    // Kernels pad with the identity in different places, so it must not touch a bit. That is too
    // much to ask of a user's: 0 + -0 is not -0.
    WINDROW_INLINE State combine(const State& a, const State& b) const {
        return a.n == 0 ? b : b.n == 0 ? a : State{a.n + b.n, own().combine(a.inner, b.inner)};
    }
    WINDROW_INLINE scalar::Result finish(const State& state, int /*offer*/) const {
        return scalar::result(bit_cast<std::uint64_t>(own().finish(state.inner)), true);
    }

    static Signature signature() {
        Signature own{paired, follows_time, numbers_of<User>};
        if constexpr (configures<User>) {
            own.configure = [](Parameters& parameters, const Call& call) -> const char* {
                return reinterpret_cast<User*>(parameters.user)->configure(call);
            };
        }
        return own;
    }

private:
    template <class... Values>
    WINDROW_INLINE Inner lifted([[maybe_unused]] std::int64_t index, Values... values) const {
        if constexpr (lifts_with_row<void, User, Values...>) {
            return own().lift(values..., index);
        } else {
            return own().lift(values...);
        }
    }
    WINDROW_INLINE const User& own() const { return *reinterpret_cast<const User*>(this->user); }
};

} // namespace windrow::ops

struct windrow_operator {
    int interface = windrow::ops::kernel_interface; // first in every release
    const char* name = nullptr;
    windrow::ops::Operator op;
    windrow::ops::Domain domain = windrow::ops::Domain::real;
    windrow::ops::Yields yields = windrow::ops::Yields::real;
    windrow::ops::Parameters parameters;
    windrow::ops::Signature signature;
};
