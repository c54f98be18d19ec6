plan_sources += \
	src/plan/flow/flow.cpp \
	src/plan/flow/flow.hpp \
	src/plan/flow/givens.cpp \
	src/plan/flow/givens.hpp \
	src/plan/flow/lowering.cpp \
	src/plan/flow/lowering.hpp \
	src/plan/flow/names.cpp \
	src/plan/flow/names.hpp \
	src/plan/flow/sections.cpp \
	src/plan/flow/sections.hpp \
	src/plan/flow/values.cpp \
	src/plan/flow/values.hpp
