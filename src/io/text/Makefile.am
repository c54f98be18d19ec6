io_sources += \
	src/io/text/cell_kind.cpp \
	src/io/text/cell_kind.hpp \
	src/io/text/column_parser.cpp \
	src/io/text/column_parser.hpp \
	src/io/text/data_rows.cpp \
	src/io/text/data_rows.hpp \
	src/io/text/footer.cpp \
	src/io/text/footer.hpp \
	src/io/text/head.cpp \
	src/io/text/layout.cpp \
	src/io/text/layout.hpp \
	src/io/text/number_parser.cpp \
	src/io/text/number_spelling.cpp \
	src/io/text/number_spelling.hpp \
	src/io/text/quoting.cpp \
	src/io/text/quoting.hpp \
	src/io/text/records.cpp \
	src/io/text/records.hpp \
	src/io/text/sample.cpp \
	src/io/text/sample.hpp \
	src/io/text/shortest.cpp \
	src/io/text/string_parser.cpp \
	src/io/text/text_file.cpp \
	src/io/text/text_file.hpp \
	src/io/text/text_reader.cpp \
	src/io/text/text_writer.cpp \
	src/io/text/time_parser.cpp
