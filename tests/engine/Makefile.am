engine_test_sources = \
	tests/engine/dispatcher_test.cpp \
	tests/engine/handles_test.cpp \
	tests/engine/harness.cpp \
	tests/engine/harness.hpp \
	tests/engine/hash_tree.hpp \
	tests/engine/memory_test.cpp \
	tests/engine/openmp_order.cpp \
	tests/engine/order_test.cpp \
	tests/engine/properties_test.cpp \
	tests/engine/ranks_test.cpp \
	tests/engine/reference.cpp \
	tests/engine/reference.hpp \
	tests/engine/resident_test.cpp \
	tests/engine/statistics_test.cpp \
	tests/engine/stream_test.cpp \
	tests/engine/submission_test.cpp \
	tests/engine/table_harness.cpp \
	tests/engine/table_harness.hpp \
	tests/engine/table_reference.cpp \
	tests/engine/table_reference.hpp \
	tests/engine/table_test.cpp \
	tests/engine/team_test.cpp
tests_engine_tests_SOURCES =
if UNITY
nodist_tests_engine_tests_SOURCES = joined-engine_test.cpp
else
tests_engine_tests_SOURCES += $(engine_test_sources)
endif
EXTRA_DIST += $(engine_test_sources)
tests_engine_tests_LDADD = tests/libhash.la libapi.la libengine.la $(GTEST_LIBS)
# Their references run for minutes if they are not optimised at all.
$(tests_engine_tests_OBJECTS): CXXFLAGS += -O1

check_LTLIBRARIES = tests/libhash.la
tests_libhash_la_SOURCES = \
	tests/engine/hash_cpu.cpp \
	tests/engine/hash_operator.hpp \
	tests/engine/hash_operator.inl
if HAVE_CUDA
tests_libhash_la_SOURCES += tests/engine/hash_cuda.cu
endif
