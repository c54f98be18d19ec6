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

# Kernels are compiled one by one.
libengine_la_SOURCES =
include codelets/cpu/Makefile.am
include codelets/cuda/Makefile.am
include codelets/formula/Makefile.am
include codelets/ops/Makefile.am
include codelets/ranks/Makefile.am
include codelets/table/Makefile.am
