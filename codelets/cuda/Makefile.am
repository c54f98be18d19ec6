libengine_la_SOURCES += \
	codelets/cuda/builtin.hpp \
	codelets/cuda/each_range.cuh \
	codelets/cuda/each_segment.cuh \
	codelets/cuda/launch.cuh \
	codelets/cuda/probe.hpp \
	codelets/cuda/range_tiles.cuh \
	codelets/cuda/range_tiling.cuh \
	codelets/cuda/run_tables.cuh \
	codelets/cuda/shared_totals.cuh \
	codelets/cuda/slide.cuh \
	codelets/cuda/slide_tile.cuh \
	codelets/cuda/slide_tiling.cuh \
	codelets/cuda/stage.cuh \
	codelets/cuda/stored_tree.cuh \
	codelets/cuda/strip.cuh \
	codelets/cuda/time_ranges.hpp \
	codelets/cuda/traversal.cuh \
	codelets/cuda/whole_windows.cuh
if HAVE_CUDA
libengine_la_SOURCES += \
	codelets/cuda/builtin.cu \
	codelets/cuda/listed.cu codelets/cuda/missing.cu \
	codelets/cuda/probe.cu \
	codelets/cuda/time_ranges.cu
endif
