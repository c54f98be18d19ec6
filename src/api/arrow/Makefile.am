api_sources += \
	src/api/arrow/calls.cpp \
	src/api/arrow/export.cpp \
	src/api/arrow/export.hpp \
	src/api/arrow/import.cpp \
	src/api/arrow/import.hpp \
	src/api/arrow/schema.cpp \
	src/api/arrow/schema.hpp
