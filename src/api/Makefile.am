api_sources = \
	src/api/arrays.cpp \
	src/api/boundary.cpp \
	src/api/boundary.hpp \
	src/api/handles.cpp \
	src/api/outcome.cpp \
	src/api/outcome.hpp \
	src/api/plans.cpp \
	src/api/plans.hpp \
	src/api/scheduling.cpp \
	src/api/tables.cpp \
	src/api/tables.hpp
