exec_sources += \
	src/exec/resident/resident_times.cpp \
	src/exec/resident/resident_times.hpp
