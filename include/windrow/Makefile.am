pkginclude_HEADERS = \
	include/windrow/arrow_abi.h \
	include/windrow/operator.hpp \
	include/windrow/windrow.h \
	include/windrow/windrow.hpp

# What is installed under this name has the text of the files that it includes.
EXTRA_DIST += include/windrow/internal.hpp
nodist_pkginclude_HEADERS = joined/internal.hpp
joined/internal.hpp: include/windrow/internal.hpp scripts/join-headers $(libengine_la_SOURCES)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && (cd $(srcdir) && scripts/join-headers include/windrow/internal.hpp) >$@.new && mv $@.new $@
CLEANFILES += $(nodist_pkginclude_HEADERS)
