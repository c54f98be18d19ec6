// Every built-in operator. operators.hpp lists them.

#include "moments.inl"
#include "picks.inl"
#include "sums.inl"
