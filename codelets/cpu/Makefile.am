# The slowest comes first.
libengine_la_SOURCES += \
	codelets/cpu/kernels.cpp \
	codelets/cpu/blocks.inl \
	codelets/cpu/cursor.hpp \
	codelets/cpu/each_range.hpp \
	codelets/cpu/each_segment.hpp \
	codelets/cpu/kernels.hpp \
	codelets/cpu/lanes.inl \
	codelets/cpu/lazy_tree.hpp \
	codelets/cpu/listed.cpp \
	codelets/cpu/middles.inl \
	codelets/cpu/nodes.inl \
	codelets/cpu/one_lane.cpp \
	codelets/cpu/one_lane.hpp \
	codelets/cpu/prefetch.hpp \
	codelets/cpu/results.inl \
	codelets/cpu/run_edges.hpp \
	codelets/cpu/targets.hpp \
	codelets/cpu/tiles.inl \
	codelets/cpu/widen.hpp \
	codelets/cpu/words.inl
