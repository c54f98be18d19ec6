EXTRA_DIST += bench/one_core.py bench/run bench/torch_median.py bench/whole_process.py
