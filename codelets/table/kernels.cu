// nvcc compiles these for both kinds of device, in place of the host's compiler.
#include "codelets/table/bounds.cpp"
#include "codelets/table/order.cpp"
