exec_sources += \
	src/exec/handles/chunk_source.cpp \
	src/exec/handles/chunk_source.hpp \
	src/exec/handles/chunks.cpp \
	src/exec/handles/chunks.hpp \
	src/exec/handles/continuation.cpp \
	src/exec/handles/continuation.hpp \
	src/exec/handles/continued_table.cpp \
	src/exec/handles/continued_table.hpp \
	src/exec/handles/lone_task.cpp \
	src/exec/handles/lone_task.hpp \
	src/exec/handles/on_handles.cpp \
	src/exec/handles/on_handles.hpp \
	src/exec/handles/table_continuation.cpp \
	src/exec/handles/table_continuation.hpp
