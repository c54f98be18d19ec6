"""Times windrow-mpi on this host beside one process with all of its cores, on keyed Parquet."""

import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path

from records import save, say, versions
from report import ranks_table
from tables import save_table
from timing import Timing, time_process

KEYS = 1000
FILES = 4  # of the smaller table
TIME = "--time t --time-unit us"
# With the format of the output. A slash has the ranks write a folder of parts.
QUERIES = {
    "hourly": (f"bucket --every 1h -a mean -c v --by k {TIME}", "parquet"),
    "median": ("reduce -a median -c v --by k", "parquet"),
    "rolling mean": (f"rolling -w 5min -a mean -c v --by k {TIME}", "parquet/"),
    "rolling median": (f"rolling -w 1d -a median -c v --by k {TIME}", "parquet/"),
    "rolling mean to NPY": (f"rolling -w 5min -a mean -c v --by k {TIME}", "npy"),
}


def write_parts(windrow: str, folder: Path, rows: int, parts: int) -> list[str]:
    def write(part: int) -> str:
        table, path = folder / f"{part}.npy", str(folder / f"{part}.parquet")
        save_table(table, rows, KEYS, part)
        copy = f"rolling -w 1 -a v=last(v) --by k {TIME} --device cpu"
        subprocess.run([windrow, *copy.split(), table, "-o", path], check=True)
        table.unlink()
        return path

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
        return list(threads.map(write, range(parts)))


def digest(windrow: str, output: str) -> bytes:
    """Changes if any row does, or if rows are in another order."""
    query = "bucket --every 100000 -a sum,first,last,count --device cpu"
    return subprocess.run([windrow, *query.split(), output], capture_output=True, check=True).stdout


def race(options: argparse.Namespace, name: str, files: list[str], folder: Path) -> list[Timing]:
    """The median time and the highest peak of each. One process has the budgets of all ranks."""
    query, suffix = QUERIES[name]
    launcher = ["mpirun", "-n", str(options.ranks), "--oversubscribe", "--bind-to", "none"]
    programs = {
        "one process": ([options.windrow], options.memory * options.ranks),
        "ranks": ([*launcher, f"{options.windrow}-mpi"], options.memory),
    }
    outputs = {
        "one process": f"{folder}/one.{suffix.rstrip('/')}",
        "ranks": f"{folder}/all.{suffix}",
    }
    turns: dict[str, list[Timing]] = {contender: [] for contender in programs}
    for turn in range(options.repeats):
        folder.mkdir()
        for contender, (program, budget) in programs.items():
            more = ["--device", "cpu", "--memory", f"{budget}M", "-o", outputs[contender]]
            command = [*program, *query.split(), *files, *more]
            turns[contender].append(time_process(command, folder / "stdout"))
        if turn == 0 and len({digest(options.windrow, path) for path in outputs.values()}) > 1:
            raise SystemExit(f"the ranks' results of {query} differ")
        shutil.rmtree(folder)
    return [
        replace(
            max(own, key=lambda timing: timing.peak_mb or 0),
            case=f"{name}, {options.rows // FILES * len(files):,} rows",
            contender=contender,
            seconds=statistics.median(timing.seconds for timing in own),
        )
        for contender, own in turns.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("windrow", help="the executable; windrow-mpi lies beside it")
    parser.add_argument("--queries", nargs="+", choices=QUERIES, default=list(QUERIES))
    parser.add_argument("--rows", type=int, default=30_000_000)
    parser.add_argument("--times", type=int, nargs="+", default=[1, 10], help="those rows")
    parser.add_argument("--ranks", type=int, default=4)
    parser.add_argument("--memory", type=int, default=1024, help="MiB for each rank")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--csv", type=Path)
    options = parser.parse_args()

    timings: list[Timing] = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        parts = FILES * max(options.times)
        files = write_parts(options.windrow, folder, options.rows // FILES, parts)
        for times in options.times:
            for name in options.queries:
                timings += race(options, name, files[: FILES * times], folder / "out")
                say(f"{timings[-1].case}: {timings[-2]}; on ranks {timings[-1]}")
    print(ranks_table(timings))
    save(options.csv, list(map(asdict, timings)), versions(["NumPy"]))


if __name__ == "__main__":
    main()
