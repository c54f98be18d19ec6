python_sources = \
	python/core/arrow_table.cpp \
	python/core/calls.cpp \
	python/core/module.cpp \
	python/core/plan.cpp \
	python/core/stream.cpp \
	python/core/tensor.cpp
EXTRA_DIST += pyproject.toml python/backend python/core python/windrow

# The wheel's backend makes python/TAG/_core.so, where TAG names the interpreter's ABI. It sets
# PYTHON_CPPFLAGS and NANOBIND, so that one build serves any number of interpreters.
nanobind_flags = $(PYTHON_CPPFLAGS) -isystem $(NANOBIND)/include -isystem $(NANOBIND)/ext/robin_map/include \
	-fPIC -ffunction-sections -fdata-sections -DNDEBUG -DNB_COMPACT_ASSERTIONS
python/%/nanobind.o: $(NANOBIND)/src/nb_combined.cpp
	$(AM_V_CXX)$(MKDIR_P) $(@D) && $(CXXCOMPILE) $(nanobind_flags) -O2 -w -fno-strict-aliasing -c -o $@ $<
python/%/core.o: joined-python.cpp $(wildcard $(srcdir)/python/core/* $(srcdir)/include/windrow/*.h) python/%/nanobind.o
	$(AM_V_CXX)$(CXXCOMPILE) $(nanobind_flags) -O2 -c -o $@ $<
python/%/_core.so: python/%/core.o python/%/nanobind.o libwindrow.la
	$(AM_V_CXXLD)$(CXX) -shared -pthread $(LDFLAGS) -Wl,--gc-sections -o $@ $(filter %.o,$^) -L.libs -lwindrow
.PRECIOUS: python/%/core.o python/%/nanobind.o

clean-python:
	rm -rf python/abi3* python/cp3*
