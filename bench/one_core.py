"""Times windrow_compute on one core beside its peers, and checks that their results agree."""

import argparse
import os
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import cpu_peers
from binding import Windrow
from cpu_peers import Array, Contender
from records import save, versions
from report import OWN_NARROW, one_core_tables
from timing import Timing, case_name, take_turns

AGGREGATES = ["mean", "std", "max", "median"]
PEERS = ["Bottleneck", "Polars", "numbagg", "pandas"]
NARROW, WIDE = 1000, 10**6
SMALL_ROWS, SMALL_CALLS = 10_000, 200
BUDGET = 3.0  # seconds for one contender in one case


def keep_to_one_core() -> None:
    """Must come before the peers are imported, since that sizes their thread pools."""
    core = max(os.sched_getaffinity(0))
    for thread in os.listdir("/proc/self/task"):  # NumPy's BLAS has started some
        os.sched_setaffinity(int(thread), {core})
    os.environ.update(POLARS_MAX_THREADS="1", NUMBA_NUM_THREADS="1", OMP_NUM_THREADS="1")


def race(
    contenders: dict[str, Contender], values: Array, aggregate: str, width: int, repeats: int
) -> dict[str, float]:
    expected = contenders["windrow"].rolling(values, aggregate, width)
    runs = {}
    for name, contender in contenders.items():
        if aggregate in contender.aggregates:
            contender.rolling(contender.load(values[: 4 * width]), aggregate, width)  # compiles
            runs[name] = partial(contender.rolling, contender.load(values), aggregate, width)
    unchecked = set(runs) - {"windrow"}

    def check(name: str, result: Any) -> None:
        if name in unchecked:
            unchecked.remove(name)
            if not np.allclose(contenders[name].unload(result), expected, 1e-7, 0, equal_nan=True):
                raise SystemExit(f"{name} and windrow disagree on the {aggregate} of width {width}")

    return take_turns(runs, repeats, BUDGET, check)


def small_calls(windrow: Windrow, peer: Contender, values: Array, repeats: int) -> Iterator[Timing]:
    def many(call: Callable[[], Any]) -> Any:
        for _ in range(SMALL_CALLS):
            result = call()
        return result

    with windrow.prepared("mean", NARROW) as rolling:
        calls = {
            "windrow": partial(rolling, values),
            "Bottleneck": partial(peer.rolling, values, "mean", NARROW),
        }
        if not np.allclose(calls["windrow"](), calls["Bottleneck"](), 1e-7, 0):
            raise SystemExit("Bottleneck and windrow disagree on a small call")
        runs = {name: partial(many, call) for name, call in calls.items()}
        for name, seconds in take_turns(runs, 3 * repeats).items():
            yield Timing(f"mean of {len(values):,} rows", name, seconds / SMALL_CALLS, len(values))


def measure(windrow: Windrow, arguments: argparse.Namespace) -> Iterator[Timing]:
    contenders = {"windrow": Contender(windrow.rolling)} | cpu_peers.installed(arguments.peers)
    rows = arguments.rows
    random = np.random.default_rng(1)
    full = random.random(rows)
    columns = {False: full, True: np.where(random.random(rows) < 0.01, np.nan, full)}
    for aggregate in arguments.aggregates:
        for width in arguments.widths:
            for missing, values in columns.items():
                times = race(contenders, values, aggregate, width, arguments.repeats)
                for name, seconds in times.items():
                    yield Timing(case_name(aggregate, width, missing), name, seconds, rows)
    if "mean" in arguments.aggregates and "Bottleneck" in contenders:
        yield from small_calls(
            windrow, contenders["Bottleneck"], full[:SMALL_ROWS], arguments.repeats
        )
    if "mean" in arguments.aggregates and rows > WIDE:
        for missing, values in columns.items():
            runs = {
                name: partial(windrow.rolling, values, "mean", width)
                for name, width in {"windrow": WIDE, OWN_NARROW: NARROW}.items()
            }
            if not np.isclose(runs["windrow"]()[-1], np.nanmean(values[-WIDE:]), 1e-12, 0):
                raise SystemExit(f"windrow's mean of width {WIDE} is wrong")
            case = case_name("mean", WIDE, missing) + f", against {NARROW}"
            for name, seconds in take_turns(runs, arguments.repeats, BUDGET).items():
                yield Timing(case, name, seconds, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the path of libwindrow.so")
    parser.add_argument("--aggregates", nargs="+", choices=AGGREGATES, default=AGGREGATES)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--widths", nargs="+", type=int, default=[16, NARROW])
    parser.add_argument("--rows", type=int, default=2**24)
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--csv", type=Path)
    arguments = parser.parse_args()

    keep_to_one_core()
    with closing(Windrow(arguments.library)) as windrow:
        timings = list(measure(windrow, arguments))
    print(one_core_tables(timings))
    save(arguments.csv, list(map(asdict, timings)), versions([*arguments.peers, "NumPy"]))


if __name__ == "__main__":
    main()
