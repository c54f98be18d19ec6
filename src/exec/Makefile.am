exec_sources = \
	src/exec/budget.cpp \
	src/exec/budget.hpp \
	src/exec/partitioning.cpp \
	src/exec/partitioning.hpp \
	src/exec/passthrough.cpp \
	src/exec/passthrough.hpp \
	src/exec/portion.hpp \
	src/exec/stream.cpp \
	src/exec/stream.hpp \
	src/exec/submission.cpp \
	src/exec/submission.hpp \
	src/exec/table_graph.cpp \
	src/exec/table_graph.hpp \
	src/exec/table_stream.cpp \
	src/exec/table_stream.hpp \
	src/exec/task.cpp \
	src/exec/task.hpp \
	src/exec/totaller.cpp \
	src/exec/totaller.hpp \
	src/exec/variants.hpp \
	src/exec/whole_table.cpp \
	src/exec/whole_table.hpp
include src/exec/column/Makefile.am
include src/exec/handles/Makefile.am
include src/exec/resident/Makefile.am
include src/exec/spill/Makefile.am
include src/exec/stages/Makefile.am
