libengine_la_SOURCES += \
	codelets/formula/arithmetic.hpp \
	codelets/formula/formula.hpp \
	codelets/formula/formula_cpu.cpp \
	codelets/formula/functions.hpp \
	codelets/formula/interpreter.hpp \
	codelets/formula/program.hpp
if HAVE_CUDA
libengine_la_SOURCES += codelets/formula/formula_cuda.cu
endif
