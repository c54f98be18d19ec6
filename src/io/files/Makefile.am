io_sources += \
	src/io/files/codecs.cpp \
	src/io/files/output_file.cpp \
	src/io/files/output_file.hpp \
	src/io/files/source.cpp \
	src/io/files/source.hpp
