exec_sources += \
	src/exec/column/graph.cpp \
	src/exec/column/graph.hpp \
	src/exec/column/panel.cpp \
	src/exec/column/panel.hpp \
	src/exec/column/panel_rounds.cpp \
	src/exec/column/panel_rounds.hpp \
	src/exec/column/row_store.cpp \
	src/exec/column/row_store.hpp \
	src/exec/column/row_stream.cpp \
	src/exec/column/row_stream.hpp
