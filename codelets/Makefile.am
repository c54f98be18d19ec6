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

# Kernels are compiled one by one. The slowest comes first.
libengine_la_SOURCES = \
	codelets/cpu/kernels.cpp \
	codelets/cpu/kernels.hpp \
	codelets/cpu/lanes.inl \
	codelets/cpu/one_lane.cpp \
	codelets/cpu/targets.hpp \
	codelets/cuda/builtin.hpp \
	codelets/cuda/probe.hpp \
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
if HAVE_CUDA
libengine_la_SOURCES += codelets/ranks/on_cuda.cu codelets/ranks/radix_select.cuh \
	codelets/ranks/task.cuh codelets/ranks/wavelet.cuh
libengine_la_SOURCES += codelets/cuda/builtin.cu codelets/cuda/missing.cu codelets/cuda/time_ranges.cu \
	codelets/cuda/probe.cu codelets/formula/formula_cuda.cu
endif

runtime_sources = \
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
	codelets/stretches.cpp \
	codelets/stretches.hpp \
	codelets/team.cpp \
	codelets/team.hpp \
	codelets/unpacker.cpp \
	codelets/unpacker.hpp
include codelets/table/Makefile.am
