# These see only the public headers and the shared library.
api_test_sources = \
	tests/api/arrays_test.cpp \
	tests/api/arrow_test.cpp \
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
	tests/api/joins_test.cpp \
	tests/api/panel_test.cpp \
	tests/api/queries_test.cpp \
	tests/api/refused.hpp \
	tests/api/tables_test.cpp \
	tests/api/tensors_test.cpp
tests_api_tests_SOURCES =
if UNITY
nodist_tests_api_tests_SOURCES = joined-api_test.cpp
else
tests_api_tests_SOURCES += $(api_test_sources)
endif
EXTRA_DIST += $(api_test_sources)
tests_api_tests_LDADD = libwindrow.la -lgtest_main $(GTEST_LIBS) $(STARPU_LIBS)
tests_api_tests_LDFLAGS = $(AM_LDFLAGS) -no-install
$(tests_api_tests_OBJECTS): CXXFLAGS += $(COLD_CXXFLAGS)

if HAVE_GTEST
if HAVE_MPI
check_PROGRAMS += tests/distributed-tests
endif
endif
tests_distributed_tests_SOURCES = tests/api/distributed_test.cpp
tests_distributed_tests_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
tests_distributed_tests_LDADD = libwindrow.la $(GTEST_LIBS) $(STARPU_LIBS) $(MPI_LIBS)
tests_distributed_tests_LDFLAGS = $(AM_LDFLAGS) -no-install
$(tests_distributed_tests_OBJECTS): CXXFLAGS += $(COLD_CXXFLAGS)
