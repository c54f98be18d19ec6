exec_sources += \
	src/exec/sections/other_columns.hpp \
	src/exec/sections/section_chain.cpp \
	src/exec/sections/section_chain.hpp \
	src/exec/sections/section_stream.cpp \
	src/exec/sections/section_stream.hpp
