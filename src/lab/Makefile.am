sweep_cli_sources =
sweep_sources =

noinst_LTLIBRARIES += liblab.la
lab_sources = \
	$(bench_sources) \
	$(sweep_sources) \
	src/lab/report.cpp \
	src/lab/report.hpp \
	src/lab/samples.cpp \
	src/lab/samples.hpp \
	src/lab/timing.cpp \
	src/lab/timing.hpp
liblab_la_SOURCES =
if UNITY
nodist_liblab_la_SOURCES = joined-lab.cpp
else
liblab_la_SOURCES += $(lab_sources)
endif
EXTRA_DIST += $(lab_sources)

include src/lab/bench/Makefile.am
