# WINDROW_ARROW: finds Apache Arrow C++, in a pyarrow folder or through pkg-config.
AC_DEFUN([WINDROW_ARROW], [
  AC_ARG_WITH([arrow],
    [AS_HELP_STRING([--with-arrow@<:@=DIR@:>@],
      [read and write Parquet and Arrow files; DIR is a prefix, or the folder of the pyarrow package
       (default: if pkg-config finds Arrow)])])
  AS_CASE([$with_arrow], [""|yes|no], [], [
    with_arrow=`cd "$with_arrow" && pwd` || AC_MSG_ERROR([--with-arrow names no folder])])

  arrow_version=
  AS_IF([test -f "$with_arrow/__init__.py"], [
    arrow_libdir=$with_arrow
    arrow_version=`sed -n 's/^.define ARROW_VERSION_STRING "\(.*\)"/\1/p' \
      "$with_arrow/include/arrow/util/config.h"`
    ARROW_CFLAGS="-I$with_arrow/include"
    ARROW_LIBS="-L$with_arrow"
    # A wheel has no links without a version.
    for library in "$with_arrow"/libparquet.so.* "$with_arrow"/libarrow.so.*; do
      ARROW_LIBS="$ARROW_LIBS -l:`basename "$library"`"
    done
  ], [test "x$with_arrow" != xno], [
    arrow_search=$PKG_CONFIG_PATH
    AS_CASE([$with_arrow], [/*],
      [arrow_search=$with_arrow/lib/pkgconfig:$with_arrow/lib64/pkgconfig:$arrow_search])
    arrow_query() { PKG_CONFIG_PATH=$arrow_search $PKG_CONFIG "$[]@" 2>&AS_MESSAGE_LOG_FD; }
    arrow_version=`arrow_query --modversion parquet`
    arrow_libdir=`arrow_query --variable=libdir parquet`
    ARROW_CFLAGS=`arrow_query --cflags parquet arrow`
    ARROW_LIBS=`arrow_query --libs parquet arrow`
  ])

  AC_MSG_CHECKING([for Apache Arrow 23 or later])
  AC_MSG_RESULT([${arrow_version:-no}])
  arrow_major=${arrow_version%%.*}
  AS_IF([test "${arrow_major:-0}" -ge 23], [
    arrow_summary="with Apache Arrow $arrow_version"
    ARROW_CFLAGS=`echo " $ARROW_CFLAGS " | sed 's| -I/usr/include | |g; s/ -I/ -isystem /g'`
    AS_CASE([$arrow_libdir], [/usr/lib|/usr/lib64|/usr/lib/*-linux-*], [],
      [ARROW_LIBS="$ARROW_LIBS -Wl,-rpath,$arrow_libdir"
       # A conda environment has a newer C++ library, which the process must have from its start.
       AS_IF([test -e "$arrow_libdir/libstdc++.so.6"], [ARROW_RPATH="-Wl,-rpath,$arrow_libdir"])])
  ], [
    AS_CASE([$with_arrow], [""|no], [],
      [AC_MSG_ERROR([found no Apache Arrow 23 or later; scripts/setup-arrow fetches one])])
    arrow_summary="no (scripts/setup-arrow adds them)"
    ARROW_CFLAGS= ARROW_LIBS=
  ])
  AC_SUBST([ARROW_CFLAGS])
  AC_SUBST([ARROW_LIBS])
  AC_SUBST([ARROW_RPATH])
  AM_CONDITIONAL([HAVE_ARROW], [test -n "$ARROW_LIBS"])

  AC_SEARCH_LIBS([dlopen], [dl])
  WINDROW_RELATIVE_PATH([bindir_to_libdir], [$bindir], [$libdir])
  AC_DEFINE_UNQUOTED([WINDROW_BINDIR_TO_MODULES], ["$bindir_to_libdir/$PACKAGE"],
    [The way from the installed executable to the Arrow module.])
])
