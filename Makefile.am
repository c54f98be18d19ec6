ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -I$(srcdir)/include $(STARPU_CFLAGS) $(HWY_CFLAGS) $(HWLOC_CFLAGS) $(FMT_CFLAGS) \
	$(ZLIB_CFLAGS) $(ZSTD_CFLAGS)
# A fused multiply-add rounds once, so contraction would make the bits depend on the device.
AM_CXXFLAGS = $(WARNING_FLAGS) -pthread $(OPENMP_CXXFLAGS) -ffp-contract=off -fno-math-errno -fvisibility=hidden
AM_LDFLAGS = -pthread $(STARPU_RPATH)

NVCC_COMPILE = $(NVCC) -std=c++20 --fmad=false --threads 0 $(NVCC_ARCH_FLAGS) $(NVCC_WARNING_FLAGS) \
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

pkginclude_HEADERS = include/windrow/operator.hpp include/windrow/windrow.h include/windrow/windrow.hpp
# Users compile their own operators with these.
nobase_pkginclude_HEADERS = \
	codelets/ops/basics.hpp \
	codelets/ops/contract.inl \
	codelets/ops/custom.hpp \
	codelets/ops/elementary.inl \
	codelets/ops/job.hpp \
	codelets/ops/moments.inl \
	codelets/ops/operators.hpp \
	codelets/ops/operators.inl \
	codelets/ops/picks.inl \
	codelets/ops/ranges.hpp \
	codelets/ops/run.inl \
	codelets/ops/scalar.hpp \
	codelets/ops/segments.hpp \
	codelets/ops/shapes.inl \
	codelets/ops/summary.hpp \
	codelets/ops/sums.inl \
	codelets/ops/tree.hpp \
	codelets/ops/weights.inl \
	codelets/cpu/blocks.inl \
	codelets/cpu/cursor.hpp \
	codelets/cpu/each_range.hpp \
	codelets/cpu/each_segment.hpp \
	codelets/cpu/lazy_tree.hpp \
	codelets/cpu/middles.inl \
	codelets/cpu/one_lane.hpp \
	codelets/cpu/prefetch.hpp \
	codelets/cpu/results.inl \
	codelets/cpu/tiles.inl \
	codelets/cpu/uncounted.inl \
	codelets/cpu/widen.hpp \
	codelets/cuda/each_range.cuh \
	codelets/cuda/each_segment.cuh \
	codelets/cuda/launch.cuh \
	codelets/cuda/range_tiles.cuh \
	codelets/cuda/range_tiling.cuh \
	codelets/cuda/run_tables.cuh \
	codelets/cuda/shared_totals.cuh \
	codelets/cuda/slide.cuh \
	codelets/cuda/stage.cuh \
	codelets/cuda/stored_tree.cuh \
	codelets/cuda/strip.cuh \
	codelets/cuda/traversal.cuh \
	codelets/cuda/whole_windows.cuh

# The codelets, the runtime and the engine. The slowest file to compile comes first.
noinst_LTLIBRARIES = libengine.la
libengine_la_SOURCES = \
	codelets/cpu/kernels.cpp \
	codelets/cpu/kernels.hpp \
	codelets/cpu/lanes.inl \
	codelets/cpu/one_lane.cpp \
	codelets/cpu/targets.hpp \
	codelets/cuda/builtin.hpp \
	codelets/cuda/time_ranges.hpp \
	codelets/ranks/key_reader.cpp \
	codelets/ranks/key_reader.hpp \
	codelets/ranks/narrow.cpp \
	codelets/ranks/narrow.hpp \
	codelets/ranks/on_cuda.hpp \
	codelets/ranks/order.hpp \
	codelets/ranks/place_set.hpp \
	codelets/ranks/ranks.cpp \
	codelets/ranks/ranks.hpp \
	codelets/ranks/selection.cpp \
	codelets/ranks/selection.hpp \
	codelets/ranks/sorting.hpp \
	codelets/ranks/tile.cpp \
	codelets/ranks/tile.hpp \
	codelets/ranks/windows.hpp \
	codelets/formula/arithmetic.hpp \
	codelets/formula/formula.hpp \
	codelets/formula/formula_cpu.cpp \
	codelets/formula/interpreter.hpp \
	codelets/formula/program.hpp
include src/core/Makefile.am
runtime_sources = \
	$(core_sources) \
	codelets/arguments.hpp \
	codelets/codelet.cpp \
	codelets/codelet.hpp \
	codelets/effort.cpp \
	codelets/effort.hpp \
	codelets/environment.cpp \
	codelets/environment.hpp \
	codelets/missing.hpp \
	codelets/registry.cpp \
	codelets/registry.hpp \
	codelets/team.cpp \
	codelets/team.hpp \
	codelets/unpacker.cpp \
	codelets/unpacker.hpp \
	src/runtime/affinity.cpp \
	src/runtime/affinity.hpp \
	src/runtime/arrange.cpp \
	src/runtime/arrange.hpp \
	src/runtime/array.cpp \
	src/runtime/array.hpp \
	src/runtime/dispatcher.cpp \
	src/runtime/dispatcher.hpp \
	src/runtime/distinct_strings.hpp \
	src/runtime/handle.cpp \
	src/runtime/handle.hpp \
	src/runtime/jobs.cpp \
	src/runtime/jobs.hpp \
	src/runtime/memory.cpp \
	src/runtime/memory.hpp \
	src/runtime/model_files.cpp \
	src/runtime/model_files.hpp \
	src/runtime/model_folder.cpp \
	src/runtime/model_folder.hpp \
	src/runtime/policies.cpp \
	src/runtime/policies.hpp \
	src/runtime/policy.cpp \
	src/runtime/policy.hpp \
	src/runtime/pricing.cpp \
	src/runtime/pricing.hpp \
	src/runtime/runtime.cpp \
	src/runtime/runtime.hpp \
	src/runtime/session.cpp \
	src/runtime/session.hpp \
	src/runtime/topology.cpp \
	src/runtime/topology.hpp \
	src/runtime/trace.cpp \
	src/runtime/trace.hpp
engine_sources = \
	src/engine/aggregates.cpp \
	src/engine/aggregates.hpp \
	src/engine/chunk_source.cpp \
	src/engine/chunk_source.hpp \
	src/engine/chunks.cpp \
	src/engine/chunks.hpp \
	src/engine/duration.cpp \
	src/engine/duration.hpp \
	src/engine/expression/compiler.cpp \
	src/engine/expression/compiler.hpp \
	src/engine/expression/syntax.cpp \
	src/engine/expression/syntax.hpp \
	src/engine/expression/then.cpp \
	src/engine/expression/then.hpp \
	src/engine/gpu_gain.cpp \
	src/engine/gpu_gain.hpp \
	src/engine/graph.cpp \
	src/engine/graph.hpp \
	src/engine/lone_task.cpp \
	src/engine/lone_task.hpp \
	src/engine/on_handles.cpp \
	src/engine/on_handles.hpp \
	src/engine/partitioning.cpp \
	src/engine/partitioning.hpp \
	src/engine/passthrough.cpp \
	src/engine/passthrough.hpp \
	src/engine/plan.cpp \
	src/engine/plan.hpp \
	src/engine/portion.hpp \
	src/engine/query.cpp \
	src/engine/query.hpp \
	src/engine/resident_times.cpp \
	src/engine/resident_times.hpp \
	src/engine/row_store.cpp \
	src/engine/row_store.hpp \
	src/engine/row_stream.cpp \
	src/engine/row_stream.hpp \
	src/engine/stream.cpp \
	src/engine/stream.hpp \
	src/engine/submission.cpp \
	src/engine/submission.hpp \
	src/engine/table/calendar.cpp \
	src/engine/table/calendar.hpp \
	src/engine/table/carries.cpp \
	src/engine/table/carries.hpp \
	src/engine/table/held_rows.cpp \
	src/engine/table/held_rows.hpp \
	src/engine/table/keys.cpp \
	src/engine/table/keys.hpp \
	src/engine/table/lister.cpp \
	src/engine/table/lister.hpp \
	src/engine/table/outbox.cpp \
	src/engine/table/outbox.hpp \
	src/engine/table/segment_graph.cpp \
	src/engine/table/segment_graph.hpp \
	src/engine/table/table_stream.cpp \
	src/engine/table/table_stream.hpp \
	src/engine/task.cpp \
	src/engine/task.hpp \
	src/engine/totaller.cpp \
	src/engine/totaller.hpp \
	src/engine/variants.hpp
if UNITY
nodist_libengine_la_SOURCES = joined-engine.cpp joined-runtime.cpp
else
libengine_la_SOURCES += $(engine_sources) $(runtime_sources)
endif
libengine_la_LIBADD = $(STARPU_LIBS) $(HWY_LIBS) $(HWLOC_LIBS) $(FMT_LIBS) -lcctz $(CUDA_LIBS)
# For a build that treats the CPU kernels apart, as the one with sanitizers does.
codelets/cpu/%.lo: CXXFLAGS += $(KERNEL_CXXFLAGS)
if HAVE_CUDA
libengine_la_SOURCES += codelets/ranks/on_cuda.cu codelets/ranks/radix_select.cuh \
	codelets/ranks/task.cuh codelets/ranks/wavelet.cuh
libengine_la_SOURCES += codelets/cuda/builtin.cu codelets/cuda/missing.cu codelets/cuda/time_ranges.cu \
	codelets/formula/formula_cuda.cu
endif

lib_LTLIBRARIES = libwindrow.la
api_sources = \
	src/api/arrays.cpp \
	src/api/boundary.cpp \
	src/api/boundary.hpp \
	src/api/handles.cpp \
	src/api/plans.cpp \
	src/api/plans.hpp \
	src/api/scheduling.cpp \
	src/api/tables.cpp \
	src/api/tables.hpp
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
cli_sources = \
	src/cli/aggregate.cpp \
	src/cli/aggregate_options.cpp \
	$(bench_cli_sources) \
	$(sweep_cli_sources) \
	src/cli/commands.hpp \
	src/cli/declare.hpp \
	src/cli/devices.cpp \
	src/cli/devices.hpp \
	src/cli/generate.cpp \
	src/cli/info.cpp \
	src/cli/layout.cpp \
	src/cli/layout.hpp \
	src/cli/options.cpp \
	src/cli/options.hpp \
	src/cli/outlet.cpp \
	src/cli/outlet.hpp \
	src/cli/overwrites.cpp \
	src/cli/overwrites.hpp \
	src/cli/process.cpp \
	src/cli/process.hpp \
	src/cli/progress.cpp \
	src/cli/progress.hpp \
	src/cli/reports.cpp \
	src/cli/reports.hpp \
	src/cli/stats.cpp \
	src/cli/stats.hpp \
	src/cli/text_options.cpp \
	src/cli/text_options.hpp \
	src/cli/values.cpp \
	src/cli/values.hpp
libcli_la_SOURCES =
if UNITY
nodist_libcli_la_SOURCES = joined-cli.cpp
else
libcli_la_SOURCES += $(cli_sources)
endif
# Commands and tests need not be fast, and compile in half the time this way.
COLD_CXXFLAGS ?= -O1
joined-cli.lo: CXXFLAGS += $(COLD_CXXFLAGS)

bin_PROGRAMS = windrow
windrow_SOURCES = src/cli/main.cpp
windrow_LDADD = libcli.la liblab.la libapi.la libio.la libengine.la

# Unless configure is given --disable-unity, each of these lists is compiled as one file. So a name in
# an anonymous namespace must be unique in its list.
joined-%.cpp: Makefile
	$(AM_V_GEN)$(srcdir)/scripts/join-sources $($*_sources) >$@
.PRECIOUS: joined-%.cpp

EXTRA_DIST = LICENSE NEWS.md autogen.sh docs examples scripts
EXTRA_DIST += $(runtime_sources) $(engine_sources) $(api_sources) $(cli_sources)
CLEANFILES = joined-*.cpp

include src/io/Makefile.am
include src/lab/Makefile.am
include src/mpi/Makefile.am
include packaging/Makefile.am
include tests/Makefile.am
include bench/Makefile.am
