pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = packaging/windrow.pc

cmakedir = $(libdir)/cmake/windrow
cmake_DATA = packaging/windrow-config.cmake packaging/windrow-config-version.cmake

completiondir = $(datadir)/bash-completion/completions
completion_DATA = packaging/windrow
packaging/windrow: packaging/completion.bash
	$(AM_V_GEN)cp -f $< $@

man1_MANS = packaging/windrow.1
packaging/windrow.1: windrow$(EXEEXT) packaging/make-man
	$(AM_V_GEN)$(srcdir)/packaging/make-man ./windrow$(EXEEXT) >$@.new && mv $@.new $@

CLEANFILES += $(completion_DATA) $(man1_MANS)
EXTRA_DIST += packaging/completion.bash packaging/libwindrow.map packaging/make-man
