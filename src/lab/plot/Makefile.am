lab_sources += \
	src/lab/plot/picture.cpp \
	src/lab/plot/plot.cpp \
	src/lab/plot/plot.hpp \
	src/lab/plot/scales.cpp \
	src/lab/plot/scales.hpp \
	src/lab/plot/sketch.cpp
