io_sources += \
	src/io/time/iso_time.cpp \
	src/io/time/iso_time.hpp \
	src/io/time/pattern.cpp \
	src/io/time/scanner.hpp \
	src/io/time/spelling.cpp \
	src/io/time/spelling.hpp \
	src/io/time/timeline.cpp \
	src/io/time/timeline.hpp
