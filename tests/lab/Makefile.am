tests_lab_tests_SOURCES = \
	tests/lab/bench_check_test.cpp \
	tests/lab/sweep_test.cpp
tests_lab_tests_LDADD = liblab.la libapi.la libio.la libengine.la -lgtest_main $(GTEST_LIBS)
$(tests_lab_tests_OBJECTS): CXXFLAGS += $(COLD_CXXFLAGS)
