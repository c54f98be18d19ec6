# WINDROW_RELATIVE_PATH(VARIABLE, FROM, TO): the way from one installation folder to another.
AC_DEFUN([WINDROW_RELATIVE_PATH], [
  $1=`
    test "x$prefix" != xNONE || prefix=$ac_default_prefix
    test "x$exec_prefix" != xNONE || exec_prefix=$prefix
    eval "exec_prefix=$exec_prefix"
    eval realpath -ms --relative-to="$2" "$3"`
])

# WINDROW_INCLUDE_PATH: the way from libdir to includedir, for the CMake package.
AC_DEFUN([WINDROW_INCLUDE_PATH], [
  WINDROW_RELATIVE_PATH([LIBDIR_TO_INCLUDEDIR], [$libdir], [$includedir])
  AC_SUBST([LIBDIR_TO_INCLUDEDIR])
])
