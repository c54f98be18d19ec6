# WINDROW_FIND_CUDA: CUDA is on when both nvcc and a StarPU with CUDA are there.
AC_DEFUN([WINDROW_FIND_CUDA], [
  AC_ARG_ENABLE([cuda],
    [AS_HELP_STRING([--enable-cuda], [insist on CUDA (default: use it if it is there)])])
  AC_ARG_WITH([cuda-arch],
    [AS_HELP_STRING([--with-cuda-arch=LIST],
      [compute capabilities to compile for, such as 80,90 (default: those of this machine's
       GPUs, else 75,90)])])
  AC_ARG_VAR([NVCC], [the CUDA compiler])
  AC_ARG_VAR([NVCCFLAGS], [its flags])
  : "${NVCCFLAGS=-O3}"

  cuda_missing=
  AS_IF([test "x$enable_cuda" = xno], [cuda_missing="disabled"], [
    AC_PATH_PROG([NVCC], [nvcc], [no], [${CUDA_HOME:+$CUDA_HOME/bin:}$PATH:/usr/local/cuda/bin])
    AS_IF([test "$NVCC" = no || test ! -x "$NVCC"], [cuda_missing="nvcc was not found"],
          [test $starpu_has_cuda = no],
          [cuda_missing="StarPU $starpu_version lacks it; run scripts/build-starpu, and then configure --with-starpu=.deps/starpu"])])
  AS_IF([test -n "$cuda_missing" && test "x$enable_cuda" = xyes],
    [AC_MSG_ERROR([CUDA was asked for, but $cuda_missing])])

  AS_IF([test -n "$cuda_missing"], [cuda_summary="no ($cuda_missing)"], [
    cuda_arch=`echo "$with_cuda_arch" | tr , ' '`
    test -n "$cuda_arch" || cuda_arch=`nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null |
      tr -d . | grep -x '[[0-9]]*' | sort -nu | tr '\n' ' '`
    test -n "$cuda_arch" || cuda_arch="75 90"
    # Each capability also gets PTX, which the driver compiles for a newer GPU.
    for arch in $cuda_arch; do
      NVCC_ARCH_FLAGS="$NVCC_ARCH_FLAGS -gencode arch=compute_$arch,code=sm_$arch -gencode arch=compute_$arch,code=compute_$arch"
    done

    AC_MSG_CHECKING([whether nvcc compiles for $cuda_arch])
    echo '__global__ void kernel() {}' >conftest.cu
    AS_IF([$NVCC -std=c++20 $NVCCFLAGS $NVCC_ARCH_FLAGS -c conftest.cu -o conftest.o >&AS_MESSAGE_LOG_FD 2>&1],
      [AC_MSG_RESULT([yes])],
      [AC_MSG_ERROR([it does not; windrow needs CUDA 12 or later. See config.log, or --disable-cuda])])
    rm -f conftest.cu conftest.o

    cuda_home=`dirname "$NVCC"`
    cuda_home=`dirname "$cuda_home"`
    CUDA_LIBS="-lcudart"
    AS_IF([test -f "$cuda_home/lib64/libcudart.so" && test "$cuda_home" != /usr],
      [CUDA_LIBS="-L$cuda_home/lib64 -Wl,-rpath,$cuda_home/lib64 -lcudart"])
    AC_DEFINE([WINDROW_CUDA], [1], [Define when the CUDA kernels are built.])
    cuda_summary="yes, for compute capability $cuda_arch"])
  AC_SUBST([NVCC_ARCH_FLAGS])
  AC_SUBST([CUDA_LIBS])
  AS_IF([test -z "$cuda_missing"], [WINDROW_HAS_CUDA=ON], [WINDROW_HAS_CUDA=OFF])
  AC_SUBST([WINDROW_HAS_CUDA])
  AM_CONDITIONAL([HAVE_CUDA], [test -z "$cuda_missing"])
])
