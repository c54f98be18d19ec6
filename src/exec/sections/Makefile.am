exec_sources += \
	src/exec/sections/section_stream.cpp \
	src/exec/sections/section_stream.hpp \
	src/exec/sections/whole_sections.cpp \
	src/exec/sections/whole_sections.hpp
