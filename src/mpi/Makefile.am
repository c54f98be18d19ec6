# The executable for several ranks. Only this links MPI.
if HAVE_MPI
bin_PROGRAMS += windrow-mpi
endif
mpi_sources = \
	src/mpi/aggregate.cpp \
	src/mpi/aggregate.hpp \
	src/mpi/attempt.cpp \
	src/mpi/attempt.hpp \
	src/mpi/collector.hpp \
	src/mpi/dealing.cpp \
	src/mpi/dealing.hpp \
	src/mpi/depot.cpp \
	src/mpi/depot.hpp \
	src/mpi/division.cpp \
	src/mpi/division.hpp \
	src/mpi/exchange.cpp \
	src/mpi/exchange.hpp \
	src/mpi/host.cpp \
	src/mpi/host.hpp \
	src/mpi/key_plan.cpp \
	src/mpi/key_plan.hpp \
	src/mpi/lane_rows.cpp \
	src/mpi/lane_rows.hpp \
	src/mpi/lane_runs.cpp \
	src/mpi/lane_runs.hpp \
	src/mpi/lanes.cpp \
	src/mpi/lanes.hpp \
	src/mpi/main.cpp \
	src/mpi/part_folder.cpp \
	src/mpi/part_folder.hpp \
	src/mpi/part_reader.cpp \
	src/mpi/part_reader.hpp \
	src/mpi/rank_output.cpp \
	src/mpi/rank_output.hpp \
	src/mpi/returning.cpp \
	src/mpi/series.cpp \
	src/mpi/series.hpp \
	src/mpi/shared_output.cpp \
	src/mpi/shared_output.hpp \
	src/mpi/shuffle.cpp \
	src/mpi/shuffle.hpp \
	src/mpi/sorting.cpp \
	src/mpi/time_division.cpp \
	src/mpi/time_division.hpp \
	src/mpi/time_survey.cpp \
	src/mpi/time_survey.hpp \
	src/mpi/transport.cpp \
	src/mpi/transport.hpp \
	src/mpi/world.cpp \
	src/mpi/world.hpp
windrow_mpi_SOURCES =
if UNITY
nodist_windrow_mpi_SOURCES = joined-mpi.cpp
else
windrow_mpi_SOURCES += $(mpi_sources)
endif
EXTRA_DIST += $(mpi_sources)
windrow_mpi_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
windrow_mpi_LDFLAGS = $(AM_LDFLAGS) $(ARROW_RPATH) -export-dynamic
windrow_mpi_LDADD = $(windrow_LDADD) $(MPI_LIBS)
$(windrow_mpi_OBJECTS): CXXFLAGS := $(CXXFLAGS:-O3=-O2)
