io_sources += \
	src/io/npy/binary_layout.cpp \
	src/io/npy/binary_layout.hpp \
	src/io/npy/binary_reader.cpp \
	src/io/npy/binary_writer.cpp \
	src/io/npy/npy_header.cpp
