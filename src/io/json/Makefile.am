io_sources += \
	src/io/json/json_rows.cpp \
	src/io/json/json_rows.hpp \
	src/io/json/json_source.cpp \
	src/io/json/json_source.hpp \
	src/io/json/json_writer.cpp \
	src/io/json/members.cpp \
	src/io/json/members.hpp \
	src/io/json/objects.cpp \
	src/io/json/objects.hpp
