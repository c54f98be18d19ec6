if HAVE_CUDA
EXTRA_PROGRAMS += bench/resident
EXTRA_LTLIBRARIES += bench/libpeers.la
endif
bench_libpeers_la_SOURCES = bench/peers.cu bench/peers.hpp
bench_libpeers_la_LINK = $(CXXLINK)
bench_resident_SOURCES = bench/resident.cpp
bench_resident_CXXFLAGS = $(AM_CXXFLAGS) $(OPENMP_CXXFLAGS)
bench_resident_LDADD = bench/libpeers.la libwindrow.la libengine.la
bench_resident_LDFLAGS = $(AM_LDFLAGS) -static

EXTRA_DIST += bench/one_core.py bench/run bench/torch_median.py

.PHONY: bench-programs
bench-programs: $(EXTRA_PROGRAMS)
