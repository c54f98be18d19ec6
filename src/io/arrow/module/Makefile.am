# The module that the executable loads for Parquet and Arrow files.
if HAVE_ARROW
pkglib_LTLIBRARIES = windrow-arrow.la
EXTRA_windrow_DEPENDENCIES = windrow-arrow.la
endif
windrow_LDFLAGS = $(AM_LDFLAGS) $(ARROW_RPATH) -export-dynamic
arrow_sources = \
	src/io/arrow/module/decoding.cpp \
	src/io/arrow/module/encoding.cpp \
	src/io/arrow/module/entry.cpp \
	src/io/arrow/module/ipc_table.cpp \
	src/io/arrow/module/kept_array.cpp \
	src/io/arrow/module/parquet_groups.cpp \
	src/io/arrow/module/parquet_groups.hpp \
	src/io/arrow/module/parquet_table.cpp \
	src/io/arrow/module/parts.hpp
windrow_arrow_la_SOURCES =
if UNITY
nodist_windrow_arrow_la_SOURCES = joined-arrow.cpp
else
windrow_arrow_la_SOURCES += $(arrow_sources)
endif
EXTRA_DIST += $(arrow_sources)
windrow_arrow_la_CPPFLAGS = $(AM_CPPFLAGS) $(ARROW_CFLAGS)
windrow_arrow_la_LIBADD = $(FMT_LIBS) $(ARROW_LIBS)
windrow_arrow_la_LDFLAGS = -pthread -module -shared -avoid-version
