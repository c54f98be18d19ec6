TESTS = tests/run-engine tests/run-cli
AM_TESTS_ENVIRONMENT = export PYTHON='$(PYTHON)' WINDROW='$(abs_builddir)/windrow';
EXTRA_DIST += $(TESTS) tests/cli

check_PROGRAMS =
if HAVE_GTEST
check_PROGRAMS += tests/engine-tests
endif
tests_engine_tests_SOURCES = \
	tests/engine/handles_test.cpp \
	tests/engine/harness.cpp \
	tests/engine/harness.hpp \
	tests/engine/order_test.cpp \
	tests/engine/properties_test.cpp \
	tests/engine/reference.cpp \
	tests/engine/reference.hpp \
	tests/engine/stream_test.cpp
# Test code need not be fast, and compiles in half the time this way.
$(tests_engine_tests_OBJECTS): CXXFLAGS += -O1
tests_engine_tests_LDADD = tests/libhash.la libengine.la $(GTEST_LIBS)
AM_CPPFLAGS += $(GTEST_CFLAGS)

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
