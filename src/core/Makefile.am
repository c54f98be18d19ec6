runtime_sources += \
	src/core/decimal.hpp \
	src/core/exports.hpp \
	src/core/failure.hpp \
	src/core/file.cpp \
	src/core/file.hpp \
	src/core/lists.hpp \
	src/core/wire.hpp \
	src/core/zone.cpp \
	src/core/zone.hpp
