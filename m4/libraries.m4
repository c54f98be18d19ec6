# WINDROW_HEADER(HEADER, DEBIAN-PACKAGE): stops unless a library without a pkg-config module is there.
AC_DEFUN([WINDROW_HEADER], [
  AC_MSG_CHECKING([for $1])
  AC_PREPROC_IFELSE([AC_LANG_SOURCE([[#include <$1>]])],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_ERROR([$1 is missing (Debian package $2)])])
])

# WINDROW_MODULE(VARIABLE, MODULE, DEBIAN-PACKAGE): the same for a pkg-config module.
AC_DEFUN([WINDROW_MODULE], [
  PKG_CHECK_MODULES([$1], [$2], [], [AC_MSG_ERROR([$2 is missing (Debian package $3)])])
])

# WINDROW_LIBRARIES: everything that windrow needs besides StarPU and CUDA.
AC_DEFUN([WINDROW_LIBRARIES], [
  WINDROW_MODULE([HWY], [libhwy-contrib >= 1.0.3 libhwy >= 1.0.3], [libhwy-dev])
  WINDROW_MODULE([HWLOC], [hwloc >= 2.0], [libhwloc-dev])
  WINDROW_MODULE([FMT], [fmt >= 8.0], [libfmt-dev])
  WINDROW_MODULE([ZLIB], [zlib], [zlib1g-dev])
  WINDROW_MODULE([ZSTD], [libzstd >= 1.4], [libzstd-dev])
  WINDROW_MODULE([SIMDJSON], [simdjson >= 3.0], [libsimdjson-dev])
  WINDROW_HEADER([cctz/time_zone.h], [libcctz-dev])
  WINDROW_HEADER([CLI/CLI.hpp], [libcli11-dev])
  WINDROW_HEADER([fast_float/fast_float.h], [libfast-float-dev])
  WINDROW_HEADER([nlohmann/json.hpp], [nlohmann-json3-dev])
])

# WINDROW_TEST_TOOLS: without these, 'make check' reports skips.
AC_DEFUN([WINDROW_TEST_TOOLS], [
  PKG_CHECK_MODULES([GTEST], [gtest gmp], [have_gtest=yes], [have_gtest=no])
  AM_CONDITIONAL([HAVE_GTEST], [test $have_gtest = yes])
  gtest_summary=$have_gtest
  test $have_gtest = yes || gtest_summary="no (they need libgtest-dev and libgmp-dev)"

  AC_ARG_VAR([PYTHON], [a Python 3 with pytest, NumPy and pandas, for the tests])
  AC_CACHE_CHECK([for a Python with pytest, NumPy and pandas], [ac_cv_path_PYTHON], [
    AC_PATH_PROGS_FEATURE_CHECK([PYTHON], [python3],
      [$ac_path_PYTHON -c 'import numpy, pandas, pytest' 2>/dev/null &&
         ac_cv_path_PYTHON=$ac_path_PYTHON ac_path_PYTHON_found=:],
      [ac_cv_path_PYTHON=no], [/usr/bin$PATH_SEPARATOR$PATH])])
  PYTHON=$ac_cv_path_PYTHON
  pytest_summary=yes
  test "$PYTHON" != no || pytest_summary="no (they need python3-pytest and python3-pandas)"
])
