ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -I$(srcdir)/include $(STARPU_CFLAGS) $(HWY_CFLAGS) $(HWLOC_CFLAGS) $(FMT_CFLAGS) \
	$(ZLIB_CFLAGS) $(ZSTD_CFLAGS) $(SIMDJSON_CFLAGS)
# A fused multiply-add rounds once, so contraction would make the bits depend on the device.
AM_CXXFLAGS = $(WARNING_FLAGS) $(PASS_FLAGS) -pthread $(OPENMP_CXXFLAGS) -ffp-contract=off -fno-math-errno -fvisibility=hidden
AM_LDFLAGS = -pthread $(STARPU_RPATH)

NVCC_COMPILE = $(NVCC) -std=c++20 --fmad=false --extended-lambda --threads 0 $(NVCC_ARCH_FLAGS) $(NVCC_WARNING_FLAGS) \
	--compiler-options=-ffp-contract=off,-fvisibility=hidden -I. -I$(srcdir) -I$(srcdir)/include $(STARPU_CFLAGS) $(NVCCFLAGS)

# Compile once: the static library takes the position-independent objects too.
AM_LIBTOOLFLAGS = $(if $(filter %.lo,$@),--tag=disable-static)

SUFFIXES = .cu
.cu.lo:
	$(AM_V_GEN)$(MKDIR_P) $(@D)/$(DEPDIR) && $(LIBTOOL) $(AM_V_lt) --tag=CXX $(AM_LIBTOOLFLAGS) --mode=compile \
	  $(srcdir)/scripts/nvcc-for-libtool $(NVCC_COMPILE) \
	  -MMD -MP -MT $@ -MF $(@D)/$(DEPDIR)/$(*F).cuda.d -c -o $@ $<
cuda_depfiles = $(wildcard */$(DEPDIR)/*.cuda.d */*/$(DEPDIR)/*.cuda.d */*/*/$(DEPDIR)/*.cuda.d)
-include $(cuda_depfiles)
DISTCLEANFILES = $(cuda_depfiles)

# The codelets, the runtime and the engine.
noinst_LTLIBRARIES = libengine.la
include codelets/Makefile.am
include src/core/Makefile.am
include src/runtime/Makefile.am
include src/plan/Makefile.am
include src/exec/Makefile.am
if UNITY
nodist_libengine_la_SOURCES = joined-exec.cpp joined-runtime.cpp joined-plan.cpp
else
libengine_la_SOURCES += $(plan_sources) $(exec_sources) $(runtime_sources)
endif
libengine_la_LIBADD = $(STARPU_LIBS) $(HWY_LIBS) $(HWLOC_LIBS) $(FMT_LIBS) -lcctz $(CUDA_LIBS)
# For a build that treats the CPU kernels apart, as the one with sanitizers does.
codelets/cpu/%.lo: CXXFLAGS += $(KERNEL_PASS_FLAGS) $(KERNEL_CXXFLAGS)

lib_LTLIBRARIES = libwindrow.la
include src/api/Makefile.am
noinst_LTLIBRARIES += libapi.la
libapi_la_SOURCES =
if UNITY
nodist_libapi_la_SOURCES = joined-api.cpp
else
libapi_la_SOURCES += $(api_sources)
endif
libwindrow_la_SOURCES =
nodist_EXTRA_libwindrow_la_SOURCES = linked-as.cpp
libwindrow_la_LIBADD = libapi.la libengine.la
libwindrow_la_LDFLAGS = $(AM_LDFLAGS) -version-info 1:0:1 -no-undefined \
	-Wl,--version-script=$(srcdir)/packaging/libwindrow.map

noinst_LTLIBRARIES += libcli.la
include src/cli/Makefile.am
libcli_la_SOURCES =
if UNITY
nodist_libcli_la_SOURCES = joined-cli.cpp
else
libcli_la_SOURCES += $(cli_sources)
endif
# Commands, binding and tests need not be fast, and compile in half the time this way.
COLD_CXXFLAGS ?= -O1
joined-cli.lo joined-plan.lo joined-sweep.lo: CXXFLAGS += $(COLD_CXXFLAGS)
# These gain little from -O3.
joined-api.lo windrow_arrow_la-joined-arrow.lo codelets/cpu/one_lane.lo: CXXFLAGS := $(CXXFLAGS:-O3=-O2)

bin_PROGRAMS = windrow
windrow_SOURCES = src/cli/main.cpp
windrow_LDADD = libcli.la liblab.la libapi.la libio.la libengine.la

# Unless configure is given --disable-unity, each of these lists is compiled as one file. So a name in
# an anonymous namespace must be unique in its list.
joined-%.cpp: Makefile
	$(AM_V_GEN)$(srcdir)/scripts/join-sources $($*_sources) >$@
.PRECIOUS: joined-%.cpp

EXTRA_DIST = LICENSE NEWS.md autogen.sh docs examples ruff.toml scripts tests/run-docs
EXTRA_DIST += $(runtime_sources) $(plan_sources) $(exec_sources) $(api_sources) $(cli_sources)
CLEANFILES = joined-*.cpp

include include/windrow/Makefile.am
include src/io/Makefile.am
include src/lab/Makefile.am
include src/mpi/Makefile.am
include src/sim/Makefile.am
include packaging/Makefile.am
include tests/Makefile.am
include python/Makefile.am
include bench/Makefile.am
