// exp and its relatives from + and * alone, as libm's and CUDA's differ in their last bits.

// e^x for x within ln(2) / 2 of zero, where the Taylor series has converged by x^13.
WINDROW_INLINE Real exp_near_zero(Real x) {
    Real tail = real(1.0 / 6227020800);
    tail = tail * x + real(1.0 / 479001600);
    tail = tail * x + real(1.0 / 39916800);
    tail = tail * x + real(1.0 / 3628800);
    tail = tail * x + real(1.0 / 362880);
    tail = tail * x + real(1.0 / 40320);
    tail = tail * x + real(1.0 / 5040);
    tail = tail * x + real(1.0 / 720);
    tail = tail * x + real(1.0 / 120);
    tail = tail * x + real(1.0 / 24);
    tail = tail * x + real(1.0 / 6);
    tail = tail * x + real(0.5);
    return real(1) + (x + x * x * tail);
}

// 2^k for a whole k from -1022 to 1023, and 0 for -1023. Adding 2^52 puts k in the low bits.
WINDROW_INLINE Real power_of_two(Real k) {
    return as_real(shift_left<52>(as_bits(k + real(0x1p52 + 1023))));
}

// 2^-x for x >= 0, and 0 where that would be subnormal.
WINDROW_INLINE Real halved(Real x) {
    const Real bounded = select(less(x, real(1023)), x, real(1023));
    const Real whole = round_down(bounded + real(0.5));
    return exp_near_zero((whole - bounded) * real(0.6931471805599453)) *
           power_of_two(real(0) - whole);
}
