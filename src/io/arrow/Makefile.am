io_sources += \
	src/io/arrow/arrow_files.hpp \
	src/io/arrow/arrow_loader.cpp \
	src/io/arrow/arrow_module.hpp \
	src/io/arrow/arrow_reader.cpp \
	src/io/arrow/arrow_writer.cpp
