test_scripts = tests/run-engine tests/run-api tests/run-cli
TESTS = $(test_scripts)
AM_TESTS_ENVIRONMENT = export PYTHON='$(PYTHON)' WINDROW='$(abs_builddir)/windrow';
EXTRA_DIST += $(test_scripts) tests/check-install tests/cli tests/fuzz tests/python tests/starpu-leaks.txt tests/starpu-races.txt

check_PROGRAMS =
if HAVE_GTEST
check_PROGRAMS += tests/engine-tests tests/api-tests tests/lab-tests
TESTS += tests/lab-tests
endif
AM_CPPFLAGS += $(GTEST_CFLAGS)
include tests/api/Makefile.am
include tests/engine/Makefile.am
include tests/lab/Makefile.am

.PHONY: test-programs
test-programs: $(check_PROGRAMS)

if HAVE_CUDA
examples_nvcc = $(NVCC)
endif
installcheck-local:
	NVCC='$(examples_nvcc)' $(srcdir)/tests/check-install '$(bindir)' '$(libdir)' '$(datadir)' '$(includedir)'

clean-local: clean-python
	rm -rf tests/models
