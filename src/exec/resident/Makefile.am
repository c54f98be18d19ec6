exec_sources += \
	src/exec/resident/device_column.cpp \
	src/exec/resident/device_column.hpp \
	src/exec/resident/device_formulas.cpp \
	src/exec/resident/device_formulas.hpp \
	src/exec/resident/device_order.cpp \
	src/exec/resident/device_order.hpp \
	src/exec/resident/device_windows.cpp \
	src/exec/resident/device_windows.hpp \
	src/exec/resident/gpu_claim.hpp \
	src/exec/resident/host_column.cpp \
	src/exec/resident/host_column.hpp \
	src/exec/resident/resident_table.cpp \
	src/exec/resident/resident_table.hpp \
	src/exec/resident/staged_table.cpp \
	src/exec/resident/staged_table.hpp \
	src/exec/resident/table_job.cpp \
	src/exec/resident/table_job.hpp \
	src/exec/resident/window_list.cpp \
	src/exec/resident/window_list.hpp
