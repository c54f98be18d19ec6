libengine_la_SOURCES += \
	codelets/ranks/key_reader.cpp \
	codelets/ranks/key_reader.hpp \
	codelets/ranks/narrow.cpp \
	codelets/ranks/narrow.hpp \
	codelets/ranks/on_cuda.hpp \
	codelets/ranks/order.hpp \
	codelets/ranks/place_set.hpp \
	codelets/ranks/radix_select.cuh \
	codelets/ranks/ranks.cpp \
	codelets/ranks/ranks.hpp \
	codelets/ranks/selection.cpp \
	codelets/ranks/selection.hpp \
	codelets/ranks/sorting.hpp \
	codelets/ranks/task.cuh \
	codelets/ranks/tile.cpp \
	codelets/ranks/tile.hpp \
	codelets/ranks/variety.cpp \
	codelets/ranks/variety.hpp \
	codelets/ranks/wavelet_tiles.cuh \
	codelets/ranks/wavelet.cuh \
	codelets/ranks/windows.hpp
if HAVE_CUDA
libengine_la_SOURCES += codelets/ranks/on_cuda.cu
endif
