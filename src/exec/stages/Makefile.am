exec_sources += \
	src/exec/stages/aggregate.cpp \
	src/exec/stages/aggregate.hpp \
	src/exec/stages/bounds.cpp \
	src/exec/stages/bounds.hpp \
	src/exec/stages/carries.cpp \
	src/exec/stages/carries.hpp \
	src/exec/stages/compute.cpp \
	src/exec/stages/compute.hpp \
	src/exec/stages/derive.cpp \
	src/exec/stages/derive.hpp \
	src/exec/stages/dormant.cpp \
	src/exec/stages/dormant.hpp \
	src/exec/stages/expiry.cpp \
	src/exec/stages/expiry.hpp \
	src/exec/stages/group.cpp \
	src/exec/stages/group.hpp \
	src/exec/stages/keys.cpp \
	src/exec/stages/keys.hpp \
	src/exec/stages/order.cpp \
	src/exec/stages/order.hpp \
	src/exec/stages/packed_series.hpp \
	src/exec/stages/place.cpp \
	src/exec/stages/place.hpp \
	src/exec/stages/series.hpp \
	src/exec/stages/shard.cpp \
	src/exec/stages/shard.hpp \
	src/exec/stages/windows.cpp
