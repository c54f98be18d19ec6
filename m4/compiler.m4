# WINDROW_COMPILER: the language level and the warnings.
AC_DEFUN([WINDROW_COMPILER], [
  CXX="$CXX -std=c++20"
  AC_MSG_CHECKING([for C++20])
  AC_COMPILE_IFELSE(
    [AC_LANG_PROGRAM([[#include <bit>]], [[return std::bit_cast<int>(0.0F);]])],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_ERROR([windrow needs a C++20 compiler, such as g++ 11 or later])])

  AC_ARG_ENABLE([unity], [AS_HELP_STRING([--disable-unity],
    [compile each source file on its own: slower from scratch, quicker after an edit])])
  AM_CONDITIONAL([UNITY], [test "x$enable_unity" != xno])

  AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
  WARNING_FLAGS="-Wall -Wextra"
  # g++ 12 gives these two falsely, for code in std::string and fmt.
  AS_IF([$CXX --version | grep -q "Free Software"],
    [WARNING_FLAGS="$WARNING_FLAGS -Wno-restrict -Wno-stringop-overflow"
     # These passes copy code. They take a fifth of the build's time, and gain the kernels little.
     PASS_FLAGS="-fno-ipa-cp-clone -fno-split-loops -fno-split-paths --param=ggc-min-heapsize=524288"
     KERNEL_PASS_FLAGS=-fno-unswitch-loops])
  AC_SUBST([PASS_FLAGS])
  AC_SUBST([KERNEL_PASS_FLAGS])
  AS_IF([test "x$enable_werror" = xyes], [
    WARNING_FLAGS="$WARNING_FLAGS -Werror"
    NVCC_WARNING_FLAGS=-Werror=all-warnings])
  AC_SUBST([WARNING_FLAGS])
  AC_SUBST([NVCC_WARNING_FLAGS])
])
