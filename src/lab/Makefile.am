sweep_cli_sources = \
	src/cli/sweep.cpp \
	src/cli/sweep.hpp \
	src/cli/sweep_data.cpp \
	src/cli/sweep_design.cpp \
	src/cli/sweep_options.cpp \
	src/cli/trace_file.cpp \
	src/cli/trace_file.hpp
sweep_sources = \
	src/lab/gantt.cpp \
	src/lab/gantt.hpp \
	src/lab/lanes.cpp \
	src/lab/lanes.hpp \
	src/lab/perfetto.cpp \
	src/lab/perfetto.hpp \
	src/lab/svg.cpp \
	src/lab/svg.hpp \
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
