table_kernel_sources = codelets/table/bounds.cpp codelets/table/order.cpp
libengine_la_SOURCES += \
	codelets/table/bounds.hpp \
	codelets/table/clock.hpp \
	codelets/table/order.hpp \
	codelets/table/parallel.hpp \
	codelets/table/windows.hpp
if HAVE_CUDA
libengine_la_SOURCES += codelets/table/kernels.cu
else
libengine_la_SOURCES += $(table_kernel_sources)
endif
