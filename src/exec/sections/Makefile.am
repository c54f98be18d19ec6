exec_sources += \
	src/exec/sections/section_stream.cpp \
	src/exec/sections/section_stream.hpp \
	src/exec/sections/section_chain.cpp \
	src/exec/sections/section_chain.hpp
