# Builds the examples against an installed windrow; 'make check' runs them.
# With NVCC=nvcc, the .cu files get their GPU code. That needs a windrow that has CUDA.

PROGRAMS = arrays arrow stream pipeline loop custom_operator
CPPFLAGS += $(shell pkg-config --cflags windrow)
CFLAGS += -std=c99 -O2 -Wall -Wextra -pedantic
CXXFLAGS += -std=c++17 -O2 -Wall -Wextra -ffp-contract=off
NVCCFLAGS += -std=c++17 -O2 --fmad=false -Xcompiler -ffp-contract=off
LDLIBS += $(shell pkg-config --libs windrow) -Wl,-rpath,$(shell pkg-config --variable=libdir windrow) -pthread

all: $(PROGRAMS) own_policy.so

own_policy.so: own_policy.c
	$(CC) $(CPPFLAGS) $(CFLAGS) -std=gnu99 -Wno-pedantic -shared -fPIC $< -o $@

# 'make distributed' needs Open MPI and StarPU-MPI.
distributed: CC = mpicc
distributed: CFLAGS += -std=gnu99 -Wno-pedantic
distributed: LDLIBS += $(patsubst -lstarpu-%,-lstarpumpi-%,$(filter -lstarpu-%,$(shell pkg-config --libs windrow)))

%.o: %.cu
ifdef NVCC
	$(NVCC) $(CPPFLAGS) $(NVCCFLAGS) -c $< -o $@
else
	$(CXX) $(CPPFLAGS) $(CXXFLAGS) -x c++ -c $< -o $@
endif

pipeline.o loop.o: stages.hpp

pipeline loop custom_operator: %: %.o
	$(CXX) $(LDFLAGS) $< $(LDLIBS) -o $@

check: all
	set -e; for program in $(PROGRAMS); do ./$$program; done

.PHONY: all check
