io_sources += \
	src/io/arrow/arrow_files.cpp \
	src/io/arrow/arrow_files.hpp \
	src/io/arrow/arrow_writer.cpp
