# The executable for simulated machines. Only this links the StarPU that was built for SimGrid, and
# the policy is compiled again for that.
if HAVE_SIMGRID
bin_PROGRAMS += windrow-sim
endif
sim_own_sources = \
	src/sim/main.cpp \
	src/sim/player.cpp \
	src/sim/player.hpp \
	src/sim/transfers.cpp \
	src/sim/transfers.hpp
sim_sources = \
	$(sim_own_sources) \
	codelets/environment.cpp \
	src/core/file.cpp \
	src/lab/sweep/channel.cpp \
	src/runtime/dispatcher.cpp \
	src/runtime/nodes.cpp \
	src/runtime/policies.cpp \
	src/runtime/policy.cpp \
	src/runtime/pricing.cpp \
	src/runtime/profile.cpp
nodist_windrow_sim_SOURCES = joined-sim.cpp
EXTRA_DIST += $(sim_own_sources)
windrow_sim_CPPFLAGS = -I$(srcdir)/include $(SIMGRID_CFLAGS) $(FMT_CFLAGS)
windrow_sim_LDFLAGS = -pthread -export-dynamic
windrow_sim_LDADD = $(SIMGRID_LIBS) $(FMT_LIBS)
$(windrow_sim_OBJECTS): CXXFLAGS += $(COLD_CXXFLAGS)
