"""Times windrow_compute on many short columns, on all cores, beside Bottleneck."""

import argparse
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from binding import Windrow
from records import save, versions
from report import rate_table
from timing import Timing, take_turns

AGGREGATES = ["mean", "std", "max", "median"]
BUDGET = 4.0  # seconds for one contender in one case


def race(
    windrow: Windrow, panel: NDArray[Any], aggregate: str, width: int, repeats: int
) -> dict[str, float]:
    import bottleneck

    options = {"ddof": 1} if aggregate == "std" else {}
    move = getattr(bottleneck, f"move_{aggregate}")
    runs = {
        "windrow": partial(windrow.panel, panel, aggregate, width),
        "Bottleneck": partial(move, panel, width, min_count=1, axis=1, **options),
    }
    if not np.allclose(runs["windrow"](), runs["Bottleneck"](), 1e-7, 1e-9, equal_nan=True):
        raise SystemExit(f"Bottleneck and windrow disagree on the {aggregate}")
    return take_turns(runs, repeats, BUDGET)


def measure(windrow: Windrow, arguments: argparse.Namespace) -> Iterator[Timing]:
    panel = np.random.default_rng(1).random((arguments.columns, arguments.rows))
    for aggregate in arguments.aggregates:
        case = f"{aggregate}, {arguments.columns:,} columns of {arguments.rows:,} rows"
        times = race(windrow, panel, aggregate, arguments.width, arguments.repeats)
        for who, seconds in times.items():
            yield Timing(case, who, seconds, panel.size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the path of libwindrow.so")
    parser.add_argument("--aggregates", nargs="+", choices=AGGREGATES, default=AGGREGATES)
    parser.add_argument("--columns", type=int, default=5000)
    parser.add_argument("--rows", type=int, default=2520)
    parser.add_argument("--width", type=int, default=20)
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--csv", type=Path)
    arguments = parser.parse_args()

    with closing(Windrow(arguments.library)) as windrow:
        timings = list(measure(windrow, arguments))
    print(rate_table(timings))
    save(arguments.csv, list(map(asdict, timings)), versions(["Bottleneck", "NumPy"]))


if __name__ == "__main__":
    main()
