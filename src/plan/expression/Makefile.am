plan_sources += \
	src/plan/expression/compiler.cpp \
	src/plan/expression/compiler.hpp \
	src/plan/expression/syntax.cpp \
	src/plan/expression/syntax.hpp
