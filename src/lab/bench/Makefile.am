bench_cli_sources = src/cli/bench.cpp
bench_sources =
