TESTS = tests/run-engine tests/run-api tests/run-cli
AM_TESTS_ENVIRONMENT = export PYTHON='$(PYTHON)' WINDROW='$(abs_builddir)/windrow';
EXTRA_DIST += $(TESTS) tests/check-install tests/cli tests/fuzz

check_PROGRAMS =
if HAVE_GTEST
check_PROGRAMS += tests/engine-tests tests/api-tests
endif
engine_test_sources = \
	tests/engine/dispatcher_test.cpp \
	tests/engine/bench_check_test.cpp \
	tests/engine/handles_test.cpp \
	tests/engine/harness.cpp \
	tests/engine/harness.hpp \
	tests/engine/hash_tree.hpp \
	tests/engine/order_test.cpp \
	tests/engine/properties_test.cpp \
	tests/engine/ranks_test.cpp \
	tests/engine/reference.cpp \
	tests/engine/reference.hpp \
	tests/engine/resident_test.cpp \
	tests/engine/statistics_test.cpp \
	tests/engine/stream_test.cpp \
	tests/engine/table_test.cpp \
	tests/engine/team_test.cpp
tests_engine_tests_SOURCES =
if UNITY
nodist_tests_engine_tests_SOURCES = joined-engine_test.cpp
else
tests_engine_tests_SOURCES += $(engine_test_sources)
endif
EXTRA_DIST += $(engine_test_sources)
tests_engine_tests_LDADD = tests/libhash.la liblab.la libapi.la libio.la libengine.la $(GTEST_LIBS)

# These see only the public headers and the shared library.
api_test_sources = \
	tests/api/arrays_test.cpp \
	tests/api/cases.hpp \
	tests/api/child.hpp \
	tests/api/environment_test.cpp \
	tests/api/fork_test.cpp \
	tests/api/guest.hpp \
	tests/api/guest_devices.hpp \
	tests/api/guest_outcome_test.cpp \
	tests/api/guest_panel_test.cpp \
	tests/api/guest_results_test.cpp \
	tests/api/guest_series_test.cpp \
	tests/api/guest_tables_test.cpp \
	tests/api/guest_test.cpp \
	tests/api/panel_test.cpp \
	tests/api/refused.hpp \
	tests/api/tables_test.cpp
tests_api_tests_SOURCES =
if UNITY
nodist_tests_api_tests_SOURCES = joined-api_test.cpp
else
tests_api_tests_SOURCES += $(api_test_sources)
endif
EXTRA_DIST += $(api_test_sources)
tests_api_tests_LDADD = libwindrow.la -lgtest_main $(GTEST_LIBS) $(STARPU_LIBS)
tests_api_tests_LDFLAGS = $(AM_LDFLAGS) -no-install

AM_CPPFLAGS += $(GTEST_CFLAGS)
$(tests_api_tests_OBJECTS): CXXFLAGS += $(COLD_CXXFLAGS)
# Their references run for minutes if they are not optimised at all.
REFERENCE_CXXFLAGS ?= -O1
$(tests_engine_tests_OBJECTS): CXXFLAGS += $(REFERENCE_CXXFLAGS)

check_LTLIBRARIES = tests/libhash.la
tests_libhash_la_SOURCES = \
	tests/engine/hash_cpu.cpp \
	tests/engine/hash_operator.hpp \
	tests/engine/hash_operator.inl
if HAVE_CUDA
tests_libhash_la_SOURCES += tests/engine/hash_cuda.cu
endif

.PHONY: test-programs
test-programs: $(check_PROGRAMS)

if HAVE_CUDA
examples_nvcc = $(NVCC)
endif
installcheck-local:
	NVCC='$(examples_nvcc)' $(srcdir)/tests/check-install '$(bindir)' '$(libdir)' '$(datadir)'

clean-local:
	rm -rf tests/models
