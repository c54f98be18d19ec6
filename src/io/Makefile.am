io_sources = \
	src/io/bad_tally.hpp \
	src/io/column.hpp \
	src/io/compressing_writer.cpp \
	src/io/evidence.cpp \
	src/io/evidence.hpp \
	src/io/extent.hpp \
	src/io/folder.cpp \
	src/io/folder.hpp \
	src/io/format.cpp \
	src/io/format.hpp \
	src/io/input.cpp \
	src/io/input.hpp \
	src/io/input_files.cpp \
	src/io/input_files.hpp \
	src/io/notation.hpp \
	src/io/path_columns.cpp \
	src/io/path_columns.hpp \
	src/io/reader.hpp \
	src/io/selection.cpp \
	src/io/settle.cpp \
	src/io/strings.cpp \
	src/io/strings.hpp \
	src/io/survey.cpp \
	src/io/survey.hpp \
	src/io/writer.hpp
include src/io/arrow/Makefile.am
include src/io/files/Makefile.am
include src/io/json/Makefile.am
include src/io/npy/Makefile.am
include src/io/text/Makefile.am
include src/io/time/Makefile.am
include src/io/typed/Makefile.am

noinst_LTLIBRARIES += libio.la
libio_la_SOURCES =
if UNITY
nodist_libio_la_SOURCES = joined-io.cpp
else
libio_la_SOURCES += $(io_sources)
endif
libio_la_LIBADD = $(ZLIB_LIBS) $(ZSTD_LIBS) $(SIMDJSON_LIBS)
EXTRA_DIST += $(io_sources)

include src/io/arrow/module/Makefile.am
