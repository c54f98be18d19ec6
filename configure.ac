AC_PREREQ([2.69])
AC_INIT([windrow], [0.1.0])
AC_CONFIG_SRCDIR([src/cli/main.cpp])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

: "${CXXFLAGS=-O3}"
AC_PROG_CC
AC_PROG_CXX
AM_PROG_AR
LT_INIT([pic-only])
AC_LANG([C++])
AC_OPENMP
test -n "$OPENMP_CXXFLAGS" || AC_MSG_ERROR([windrow needs OpenMP (with clang, Debian package libomp-dev)])
PKG_PROG_PKG_CONFIG

WINDROW_COMPILER
WINDROW_LIBRARIES
WINDROW_STARPU
WINDROW_FIND_CUDA
WINDROW_MPI
WINDROW_SIMGRID
WINDROW_ARROW
WINDROW_TEST_TOOLS

WINDROW_INCLUDE_PATH

AC_CONFIG_FILES([
  Makefile
  packaging/windrow-config-version.cmake
  packaging/windrow-config.cmake
  packaging/windrow.pc
])
AC_OUTPUT

AC_MSG_NOTICE([

  windrow $PACKAGE_VERSION
  StarPU          $starpu_version, for up to $starpu_max_cpus CPU workers
  CUDA            $cuda_summary
  windrow-mpi     $mpi_summary
  windrow-sim     $simgrid_summary
  Parquet, Arrow  $arrow_summary
  engine tests    $gtest_summary
  command tests   $pytest_summary
  prefix          $prefix
])
