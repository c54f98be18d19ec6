sweep_sources += \
	src/lab/simulation/h100.inc \
	src/lab/simulation/machine.cpp \
	src/lab/simulation/machine.hpp \
	src/lab/simulation/platform.cpp \
	src/lab/simulation/platform.hpp \
	src/lab/simulation/replay.hpp \
	src/lab/simulation/simulate.cpp \
	src/lab/simulation/simulate.hpp
