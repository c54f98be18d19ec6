lab_sources += \
	src/lab/sweep/chart.cpp \
	src/lab/sweep/chart.hpp \
	src/lab/sweep/checksum.cpp \
	src/lab/sweep/checksum.hpp \
	src/lab/sweep/host_runner.cpp \
	src/lab/sweep/resident_runner.cpp \
	src/lab/sweep/runner.hpp \
	src/lab/sweep/summary.cpp \
	src/lab/sweep/summary.hpp \
	src/lab/sweep/sweep.cpp \
	src/lab/sweep/sweep.hpp \
	src/lab/sweep/workload.cpp \
	src/lab/sweep/workload.hpp
