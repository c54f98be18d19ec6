// Every built-in operator. operators.hpp lists them.

#include "elementary.inl"
#include "moments.inl"
#include "picks.inl"
#include "shapes.inl"
#include "sums.inl"
#include "weights.inl"
