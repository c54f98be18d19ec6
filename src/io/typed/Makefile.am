io_sources += \
	src/io/typed/stored_column.hpp \
	src/io/typed/table.hpp \
	src/io/typed/table_reader.cpp
