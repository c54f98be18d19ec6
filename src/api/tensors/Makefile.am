api_sources += \
	src/api/tensors/calls.cpp \
	src/api/tensors/calls.hpp \
	src/api/tensors/on_gpu.cpp \
	src/api/tensors/on_host.cpp \
	src/api/tensors/strided.cpp \
	src/api/tensors/strided.hpp
