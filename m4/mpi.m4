# WINDROW_MPI: finds Open MPI, and the StarPU-MPI that belongs to the chosen StarPU.
AC_DEFUN([WINDROW_MPI], [
  AC_ARG_WITH([mpi],
    [AS_HELP_STRING([--with-mpi], [build windrow-mpi (default: if StarPU-MPI and Open MPI are found)])])
  starpumpi_module=starpumpi-${starpu_module#starpu-}
  AC_MSG_CHECKING([for $starpumpi_module and Open MPI])
  have_mpi=no
  # StarPU-MPI's module leaves out MPI's own flags.
  AS_IF([test "x$with_mpi" != xno && $PKG_CONFIG --exists $starpumpi_module ompi-c &&
         test "`$PKG_CONFIG --variable=libdir $starpumpi_module`" = "$starpu_libdir"], [
    have_mpi=yes
    MPI_CFLAGS=`echo " \`$PKG_CONFIG --cflags ompi-c\` " | sed 's| -I/usr/include | |g; s/ -I/ -isystem /g'`
    MPI_CFLAGS="$MPI_CFLAGS -DOMPI_SKIP_MPICXX"
    MPI_LIBS=`$PKG_CONFIG --libs $starpumpi_module ompi-c`])
  AC_MSG_RESULT([$have_mpi])
  mpi_summary="with Open MPI `$PKG_CONFIG --silence-errors --modversion ompi-c`"
  AS_IF([test $have_mpi = no], [
    mpi_summary="no (it needs StarPU-MPI and libopenmpi-dev)"
    AS_IF([test "x$with_mpi" = xyes], [AC_MSG_ERROR([windrow-mpi needs $starpumpi_module and Open MPI (Debian package libopenmpi-dev)])])])
  AC_SUBST([MPI_CFLAGS])
  AC_SUBST([MPI_LIBS])
  AM_CONDITIONAL([HAVE_MPI], [test $have_mpi = yes])
])
