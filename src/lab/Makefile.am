lab_sources = \
	src/lab/bound.cpp \
	src/lab/bound.hpp \
	src/lab/dot.cpp \
	src/lab/dot.hpp \
	src/lab/gantt.cpp \
	src/lab/gantt.hpp \
	src/lab/lanes.cpp \
	src/lab/lanes.hpp \
	src/lab/perfetto.cpp \
	src/lab/perfetto.hpp \
	src/lab/report.cpp \
	src/lab/report.hpp \
	src/lab/samples.cpp \
	src/lab/samples.hpp \
	src/lab/svg.cpp \
	src/lab/svg.hpp \
	src/lab/task_times.cpp \
	src/lab/task_times.hpp \
	src/lab/timing.cpp \
	src/lab/timing.hpp
sweep_sources =

noinst_LTLIBRARIES += liblab.la
liblab_la_SOURCES =
if UNITY
nodist_liblab_la_SOURCES = joined-lab.cpp joined-sweep.cpp
else
liblab_la_SOURCES += $(lab_sources) $(sweep_sources)
endif
EXTRA_DIST += $(lab_sources) $(sweep_sources)

include src/lab/bench/Makefile.am
include src/lab/plot/Makefile.am
include src/lab/simulation/Makefile.am
include src/lab/sweep/Makefile.am
