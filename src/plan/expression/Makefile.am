plan_sources += \
	src/plan/expression/compiler.cpp \
	src/plan/expression/compiler.hpp \
	src/plan/expression/functions.cpp \
	src/plan/expression/functions.hpp \
	src/plan/expression/place.cpp \
	src/plan/expression/place.hpp \
	src/plan/expression/syntax.cpp \
	src/plan/expression/syntax.hpp
