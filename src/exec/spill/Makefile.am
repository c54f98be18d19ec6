exec_sources += \
	src/exec/spill/batch_file.cpp \
	src/exec/spill/batch_file.hpp \
	src/exec/spill/graph_parts.cpp \
	src/exec/spill/sorter.cpp \
	src/exec/spill/sorter.hpp \
	src/exec/spill/spilled_table.cpp \
	src/exec/spill/spilled_table.hpp
