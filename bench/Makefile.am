EXTRA_DIST += bench/run bench/accuracy.py bench/array_ways.py bench/binding.py bench/chart.py \
    bench/cpu_peers.py bench/features.py bench/file_jobs.py bench/gpu_peers.py bench/gpu_tables.py \
    bench/calibrate.py bench/scheduling.py bench/joins.py bench/long_stream.py bench/ranks.py \
    bench/group_by.py bench/npy_files.py bench/one_core.py bench/panel.py bench/records.py \
    bench/report.py bench/rollbench.py bench/ruff.toml bench/table_peers.py bench/tables.py \
    bench/from_python.py bench/gpu_kernels.py bench/timing.py bench/whole_process.py

EXTRA_PROGRAMS = bench/small-jobs
bench_small_jobs_SOURCES = bench/small_jobs.cpp
bench_small_jobs_LDADD = libwindrow.la $(STARPU_LIBS)
bench_small_jobs_LDFLAGS = $(AM_LDFLAGS) -no-install
CLEANFILES += $(EXTRA_PROGRAMS)
