# WINDROW_SIMGRID: finds a second StarPU, built for SimGrid, which windrow-sim links.
AC_DEFUN([WINDROW_SIMGRID], [
  AC_ARG_WITH([simgrid],
    [AS_HELP_STRING([--with-simgrid=DIR],
      [build windrow-sim with the StarPU for SimGrid under DIR (default: that of scripts/setup-simgrid, if any)])])
  AS_IF([test -z "$with_simgrid" && test -e "$srcdir/.deps/starpu-simgrid/.complete"], [with_simgrid=yes])
  AS_CASE([$with_simgrid], [yes], [with_simgrid=$srcdir/.deps/starpu-simgrid])
  simgrid_summary="no (scripts/setup-simgrid adds it)"
  AS_CASE([$with_simgrid], [""|no], [], [
    AS_IF([! grep -qs '^#define STARPU_SIMGRID 1' "$with_simgrid/include/starpu/1.4/starpu_config.h"],
      [AC_MSG_ERROR([there is no StarPU for SimGrid under $with_simgrid; scripts/setup-simgrid builds one])])
    with_simgrid=`cd "$with_simgrid" && pwd`
    AC_SUBST([SIMGRID_CFLAGS], ["-isystem $with_simgrid/include/starpu/1.4"])
    AC_SUBST([SIMGRID_LIBS], ["-L$with_simgrid/lib -Wl,-rpath,$with_simgrid/lib -lstarpu-1.4 -lsimgrid"])
    simgrid_summary=yes])
  AM_CONDITIONAL([HAVE_SIMGRID], [test "$simgrid_summary" = yes])
])
