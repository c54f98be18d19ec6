"""Times the installed Python package beside Bottleneck, pandas and Polars, conversions included."""

import argparse
import csv
import importlib.util
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import bottleneck
import numpy as np
import pandas as pd
import polars as pl
import windrow as wr
import windrow.bottleneck

from records import save, versions
from report import rate_table
from timing import Timing, take_turns

BUDGET = 20.0  # seconds for one contender in one case


def race(
    case: str, rows: int, runs: dict[str, Callable[[], Any]], repeats: int
) -> Iterator[Timing]:
    ours, theirs = (np.asarray(run()) for run in runs.values())
    if not np.allclose(ours, theirs, 1e-7, 1e-9, equal_nan=True):
        raise SystemExit(f"{' and '.join(runs)} disagree on {case}")
    for who, seconds in take_turns(runs, repeats, BUDGET).items():
        yield Timing(case, who, seconds, rows)


def repeated(calls: int, move: Callable[..., Any], array: Any, window: int, axis: int) -> Any:
    for _ in range(calls - 1):
        move(array, window, None, axis)
    return move(array, window, None, axis)


def moving_means(largest: int, repeats: int) -> Iterator[Timing]:
    for shape in [(100,), (10**4,), (10**6,), (largest,), (2520, largest // 2520)]:
        array = np.random.default_rng(1).random(shape)
        calls = max(10**6 // array.size, 1)
        runs: dict[str, Callable[[], Any]] = {
            name: partial(repeated, calls, module.move_mean, array, 20, 0 if shape[1:] else -1)
            for name, module in (("windrow", windrow.bottleneck), ("Bottleneck", bottleneck))
        }
        case = f"move_mean of {' by '.join(f'{length:,}' for length in shape)} values"
        yield from race(case, calls * array.size, runs, repeats)


def keyed_windows(rows: int, keys: int, repeats: int) -> Iterator[Timing]:
    random = np.random.default_rng(1)
    names = pl.Series([f"S{key:04}" for key in range(keys)])
    polars = pl.DataFrame(
        {
            "ts": np.cumsum(random.integers(1, 20_000, rows)).astype("datetime64[us]"),
            "symbol": names[random.integers(0, keys, rows)],
            "price": random.random(rows),
        }
    )
    pandas: pd.DataFrame = polars.to_pandas()

    def with_windrow(frame: Any) -> Any:
        return wr.rolling(frame, "mean", "5min", time="ts", by="symbol")["price_mean"]

    def with_pandas() -> Any:
        means = pandas.groupby("symbol", sort=False).rolling("5min", on="ts")[["price", "ts"]]
        return means.mean()["price"].droplevel(0).sort_index()

    def with_polars() -> Any:
        return polars.select(pl.col("price").rolling_mean_by("ts", "5m").over("symbol"))["price"]

    for name, frame, peer in (("pandas", pandas, with_pandas), ("Polars", polars, with_polars)):
        runs: dict[str, Callable[[], Any]] = {"windrow": partial(with_windrow, frame), name: peer}
        yield from race(f"5min mean by {keys:,} text keys, {name} frame", rows, runs, repeats)


def on_gpu(repeats: int) -> Iterator[Timing]:
    import cupy

    case, array = "rolling mean of 1 GiB in CuPy", cupy.random.default_rng(1).random(1 << 27)
    query = wr.Query.rolling("mean", 1000)
    if not cupy.allclose(query(array)[-1], array[-1000:].mean()):
        raise SystemExit(f"CuPy and windrow disagree on the {case}")
    seconds = take_turns({"windrow": partial(query, array)}, repeats)["windrow"]
    yield Timing(case, "windrow", seconds, array.size)
    command = [sys.executable, "-m", "windrow", "bench", "resident:mean:w=1000", "--size", "1G"]
    lines = subprocess.check_output([*command, "--csv", "-"], text=True).splitlines()
    (own,) = (line for line in csv.DictReader(lines) if line["case"].startswith("resident"))
    yield Timing(case, "windrow bench", float(own["ms"]) / 1000, array.size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10**7)
    parser.add_argument("--keys", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--csv", type=Path)
    arguments = parser.parse_args()

    timings = list(moving_means(arguments.rows, arguments.repeats))
    timings += keyed_windows(arguments.rows, arguments.keys, arguments.repeats)
    if importlib.util.find_spec("cupy"):
        timings += on_gpu(arguments.repeats)
    print(rate_table(timings))
    packages = ["Bottleneck", "NumPy", "pandas", "Polars", "PyArrow"]
    save(arguments.csv, list(map(asdict, timings)), versions(packages))


if __name__ == "__main__":
    main()
