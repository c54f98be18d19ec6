plan_sources = \
	src/plan/aggregates.cpp \
	src/plan/aggregates.hpp \
	src/plan/calendar.cpp \
	src/plan/calendar.hpp \
	src/plan/duration.cpp \
	src/plan/duration.hpp \
	src/plan/gpu_gain.cpp \
	src/plan/gpu_gain.hpp \
	src/plan/measure.cpp \
	src/plan/measure.hpp \
	src/plan/plan.cpp \
	src/plan/plan.hpp \
	src/plan/query.cpp \
	src/plan/query.hpp \
	src/plan/rowwise.cpp \
	src/plan/rowwise.hpp \
	src/plan/then.cpp \
	src/plan/then.hpp
include src/plan/expression/Makefile.am
include src/plan/flow/Makefile.am
