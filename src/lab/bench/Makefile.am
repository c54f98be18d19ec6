lab_sources += \
	src/lab/bench/beside_ceilings.cpp \
	src/lab/bench/benchmarks.hpp \
	src/lab/bench/buffer.cpp \
	src/lab/bench/buffer.hpp \
	src/lab/bench/cases.cpp \
	src/lab/bench/cases.hpp \
	src/lab/bench/ceilings.cpp \
	src/lab/bench/ceilings.hpp \
	src/lab/bench/gpu.hpp \
	src/lab/bench/host.cpp \
	src/lab/bench/host.hpp \
	src/lab/bench/machine.cpp \
	src/lab/bench/machine.hpp \
	src/lab/bench/reduce_sweep.cpp \
	src/lab/bench/reductions.hpp \
	src/lab/bench/reference.cpp \
	src/lab/bench/reference.hpp \
	src/lab/bench/repeats.cpp \
	src/lab/bench/repeats.hpp \
	src/lab/bench/rig.cpp \
	src/lab/bench/rig.hpp

if HAVE_CUDA
liblab_la_SOURCES += \
	src/lab/bench/classic_kernels.cuh \
	src/lab/bench/gpu.cu \
	src/lab/bench/gpu_ways.cuh
endif
