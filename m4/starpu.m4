# WINDROW_STARPU: finds StarPU 1.4 or 1.3, and learns what it was built with.
AC_DEFUN([WINDROW_STARPU], [
  AC_ARG_WITH([starpu],
    [AS_HELP_STRING([--with-starpu=DIR], [use the StarPU installed under DIR])])
  AS_CASE([$with_starpu], [""|yes], [], [
    AS_IF([test ! -d "$with_starpu/lib/pkgconfig"],
      [AC_MSG_ERROR([there is no StarPU under $with_starpu; scripts/build-starpu builds one])])
    with_starpu=`cd "$with_starpu" && pwd`
    export PKG_CONFIG_PATH="$with_starpu/lib/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}"])

  # 1.4 also installs a starpu-1.3.pc, so the folder that comes first decides, not the name.
  starpu_module=starpu-1.3
  AS_IF([$PKG_CONFIG --exists starpu-1.4], [starpu_module=starpu-1.4])
  AS_IF([test -n "$with_starpu" && test -f "$with_starpu/lib/pkgconfig/starpu-1.3.pc" &&
         test ! -f "$with_starpu/lib/pkgconfig/starpu-1.4.pc"], [starpu_module=starpu-1.3])
  WINDROW_MODULE([STARPU], [$starpu_module], [libstarpu-dev])
  starpu_version=`$PKG_CONFIG --modversion $starpu_module`
  AC_SUBST([STARPU_MODULE], [$starpu_module])

  starpu_libdir=`$PKG_CONFIG --variable=libdir $starpu_module`
  AS_CASE([$starpu_libdir], [/usr/lib*|/lib*], [], [STARPU_RPATH="-Wl,-rpath,$starpu_libdir"])
  AC_SUBST([STARPU_RPATH])
  # Warnings in StarPU's and CUDA's headers are not ours to fix.
  STARPU_CFLAGS=`echo " $STARPU_CFLAGS" | sed 's| -I/usr/include | |g; s/ -I/ -isystem /g'`

  saved_cppflags=$CPPFLAGS
  CPPFLAGS="$CPPFLAGS $STARPU_CFLAGS"
  AC_COMPUTE_INT([starpu_max_cpus], [STARPU_MAXCPUS], [#include <starpu_config.h>])
  AC_CHECK_DECL([STARPU_USE_CUDA], [starpu_has_cuda=yes], [starpu_has_cuda=no],
    [#include <starpu_config.h>])
  CPPFLAGS=$saved_cppflags
])
