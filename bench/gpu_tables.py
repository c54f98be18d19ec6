"""Times tables that are resident on a GPU, and a keyed median that the cores share with one.

`windrow sweep` does the timing. Every point must have the checksum of the cores.
"""

import argparse
import csv
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from records import save, say, versions
from report import rate_table
from tables import save_table
from timing import Timing

BY_KEY = ["--by", "k"]
IN_TIME = ["--time", "t", "--time-unit", "us"]
RESIDENT = {
    "mean": ["reduce", *BY_KEY],
    "one-minute buckets": ["bucket", "--every", "1min", *IN_TIME],
    "rolling 20 rows": ["rolling", "-w", "20", *BY_KEY],
    "rolling 5min": ["rolling", "-w", "5min", *BY_KEY, *IN_TIME],
}
MEDIAN = ["rolling", "-w", "1000", "-a", "median", *BY_KEY]
ONCE_ON_CORES = ["--workers", "cpu", "--repeats", "1", "--warm-ups", "0"]


def sweep(windrow: str, *arguments: str) -> list[dict[str, str]]:
    say(f"sweep {' '.join(arguments)}")
    command = [windrow, "sweep", *arguments, "-c", "v", "--csv", "-"]
    return list(csv.DictReader(subprocess.check_output(command, text=True).splitlines()))


def seconds(point: dict[str, str]) -> float:
    return float(point["median_ms"]) / 1000


def resident_seconds(windrow: str, query: list[str], repeats: int) -> float:
    (cores,) = sweep(windrow, *query, *ONCE_ON_CORES)
    (point,) = sweep(windrow, *query, "--data", "resident", "--repeats", str(repeats))
    if point["checksum"] != cores["checksum"]:
        raise SystemExit(f"the GPU and the cores disagree on {' '.join(query)}")
    return seconds(point)


def measure(arguments: argparse.Namespace, path: Path) -> Iterator[Timing]:
    repeats = ["--repeats", str(arguments.repeats)]
    for keys in arguments.keys:
        save_table(path, arguments.rows, keys)
        for name, query in RESIDENT.items():
            if "--by" in query or keys == arguments.keys[0]:
                case = f"{name} by {keys:,} keys" if "--by" in query else name
                mean = [*query, "-a", "mean", str(path)]
                time = resident_seconds(arguments.windrow, mean, arguments.repeats)
                yield Timing(case, "windrow", time, arguments.rows)
        if keys == arguments.keys[0]:
            mixes = ["--workers", "cpu,cuda,all"]
            for point in sweep(arguments.windrow, *MEDIAN, str(path), *mixes, *repeats):
                case = f"median by {keys:,} keys in host memory, on {point['workers']} workers"
                yield Timing(case, "windrow", seconds(point), arguments.rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("windrow", help="the path of the executable")
    parser.add_argument("--keys", nargs="+", type=int, default=[1000, 10**6])
    parser.add_argument("--rows", type=int, default=2**26)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--csv", type=Path)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        timings = list(measure(arguments, Path(folder) / "table.npy"))
    print(rate_table(timings))
    save(arguments.csv, list(map(asdict, timings)), versions(["NumPy"]))


if __name__ == "__main__":
    main()
