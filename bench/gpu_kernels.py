"""Times rolling kernels on rows that are on a GPU, as shares of a copy's rows a second."""

import argparse
import csv
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from gpu_tables import resident_seconds
from records import save, versions
from report import copy_table
from timing import Timing

BENCH = [
    "resident:mean,max,std,median:w=1000",
    "resident:mean:w=1000000",
    "resident:mean:w=1s,5min",
]
# What `windrow bench` has no reference for.
SWEPT = [
    *(
        ("1000", name)
        for name in ("mean,std,min,max", "skew", "kurt", "corr:u", "cov:u", "slope:u")
    ),
    *(("all", name) for name in ("ewma:100", "ema:100")),
]


def measure(windrow: str, rows: int, repeats: int, path: Path) -> Iterator[Timing]:
    command = [windrow, "bench", *BENCH, "--size", str(8 * rows), "--csv", "-"]
    timings = {
        line["case"]: Timing(line["case"], "windrow", float(line["ms"]) / 1000, rows)
        for line in csv.DictReader(subprocess.check_output(command, text=True).splitlines())
    }
    copy = replace(timings.pop("GPU copy"), contender="copy")
    rows //= 4  # these come from a file
    values = np.random.default_rng(1).random(2 * rows)
    np.save(path, values.view([("v", "f8"), ("u", "f8")]))
    for width, names in SWEPT:
        query = ["rolling", "-w", width, "-a", names, str(path)]
        case = f"resident:{names}:w={width}"
        timings[case] = Timing(case, "windrow", resident_seconds(windrow, query, repeats), rows)
    for case, timing in timings.items():
        yield timing
        yield replace(copy, case=case)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("windrow", help="the path of the executable")
    parser.add_argument("--rows", type=int, default=2**29)
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--csv", type=Path)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "columns.npy"
        timings = list(measure(arguments.windrow, arguments.rows, arguments.repeats, path))
    print(copy_table(timings))
    save(arguments.csv, list(map(asdict, timings)), versions(["NumPy"]))


if __name__ == "__main__":
    main()
