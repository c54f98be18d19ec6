# WINDROW_INCLUDE_PATH: the way from libdir to includedir, for the CMake package.
AC_DEFUN([WINDROW_INCLUDE_PATH], [
  LIBDIR_TO_INCLUDEDIR=`
    test "x$prefix" != xNONE || prefix=$ac_default_prefix
    test "x$exec_prefix" != xNONE || exec_prefix=$prefix
    eval "exec_prefix=$exec_prefix"
    eval realpath -ms --relative-to="$libdir" "$includedir"`
  AC_SUBST([LIBDIR_TO_INCLUDEDIR])
])
