api_sources = \
	src/api/arrays.cpp \
	src/api/boundary.cpp \
	src/api/boundary.hpp \
	src/api/distributed.cpp \
	src/api/distributed.hpp \
	src/api/handles.cpp \
	src/api/outcome.cpp \
	src/api/outcome.hpp \
	src/api/plans.cpp \
	src/api/plans.hpp \
	src/api/queries.cpp \
	src/api/queries.hpp \
	src/api/scheduling.cpp \
	src/api/streams.cpp \
	src/api/streams.hpp \
	src/api/tables.cpp \
	src/api/tables.hpp
include src/api/arrow/Makefile.am
include src/api/tensors/Makefile.am
