"""Times windrow_compute on tables in memory beside Polars and DuckDB, on all cores."""

import argparse
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from binding import BUCKET, ROLLING, WHOLE, Windrow
from records import save, versions
from report import rate_table
from table_peers import Table, duckdb_with
from timing import Timing, take_turns

BUDGET = 4.0  # seconds for one contender in one case
TICK = 10_000  # microseconds from row to row, on average
MINUTE = 60_000_000


@dataclass(frozen=True)
class Shape:
    """One query in each language. SQL gives a label `id` that orders the means `m`."""

    columns: str
    windrow: dict[str, Any]
    polars: Callable[[Any, Any], Any]
    sql: str


def over(frame: str) -> str:
    return f"SELECT t AS id, avg(v) OVER (PARTITION BY k ORDER BY t {frame}) AS m FROM input"


SHAPES = {
    "mean": Shape(
        "kv",
        {"window": WHOLE, "by": b"k"},
        lambda pl, rows: rows.group_by(id="k").agg(m=pl.col("v").mean()),
        "SELECT k AS id, avg(v) AS m FROM input GROUP BY k",
    ),
    "one-minute buckets": Shape(
        "tv",
        {"window": BUCKET, "time": b"t", "time_unit": b"us", "every": b"1min"},
        lambda pl, rows: (
            rows.set_sorted("t")
            .group_by_dynamic("t", every="1m")
            .agg(m=pl.col("v").mean())
            .rename({"t": "id"})
        ),
        f"SELECT t // {MINUTE} AS id, avg(v) AS m FROM input GROUP BY id",
    ),
    "rolling 20 rows": Shape(
        "kv",
        {"window": ROLLING, "by": b"k", "width": 20},
        lambda pl, rows: rows.select(
            id="t", m=pl.col("v").rolling_mean(20, min_samples=1).over("k")
        ),
        over("ROWS 19 PRECEDING"),
    ),
    "rolling 5min": Shape(
        "ktv",
        {"window": ROLLING, "by": b"k", "time": b"t", "time_unit": b"us", "duration": b"5min"},
        lambda pl, rows: rows.select(id="t", m=pl.col("v").rolling_mean_by("t", "5m").over("k")),
        over(f"RANGE {5 * MINUTE - 1} PRECEDING"),
    ),
}


def make_table(rows: int, keys: int, skewed: bool, part: int = 0) -> Table:
    """Each part follows the one before in time."""
    random = np.random.default_rng(1 + part)
    key = random.integers(0, keys, rows, np.int32)
    if skewed:
        key[random.random(rows) < 0.6] = 0
    time = np.arange(part * rows, (part + 1) * rows) * TICK + random.integers(0, TICK, rows)
    return {"k": key, "t": time, "v": random.random(rows)}


def save_table(path: Path, rows: int, keys: int, part: int = 0) -> None:
    table = make_table(rows, keys, False, part)
    layout = np.dtype([(name, column.dtype) for name, column in table.items()])
    np.save(path, np.rec.fromarrays(list(table.values()), layout))


def by_label(labels: NDArray[Any], means: NDArray[Any]) -> NDArray[Any]:
    return means[np.argsort(labels, kind="stable")]


class Polars:
    def __init__(self, table: Table) -> None:
        import polars

        self.pl = polars
        self.rows = polars.DataFrame(table | {"t": table["t"].view("M8[us]")}).lazy()

    def run(self, shape: Shape) -> Any:
        return shape.polars(self.pl, self.rows).collect()

    def means(self, result: Any) -> NDArray[Any]:
        return by_label(result["id"].to_numpy(), result["m"].to_numpy())


class DuckDB:
    """Its results stay in its own memory, in any order."""

    def __init__(self, table: Table) -> None:
        self.database = duckdb_with(table)

    def run(self, shape: Shape) -> None:
        self.database.execute(f"CREATE OR REPLACE TABLE output AS {shape.sql}")

    def means(self, _: None) -> NDArray[Any]:
        result = self.database.execute("SELECT * FROM output").fetchnumpy()
        return by_label(result["id"], result["m"])


PEERS: dict[str, type[Polars] | type[DuckDB]] = {"Polars": Polars, "DuckDB": DuckDB}


def race(
    windrow: Windrow, peers: dict[str, Polars | DuckDB], table: Table, shape: Shape, repeats: int
) -> dict[str, float]:
    ours = partial(windrow.table, {name: table[name] for name in shape.columns}, **shape.windrow)
    results = ours()
    expected = by_label(results[0], results[-1]) if len(results) > 1 else results[0]
    unchecked = set(peers)

    def check(name: str, result: Any) -> None:
        if name in unchecked:
            unchecked.remove(name)
            if not np.allclose(peers[name].means(result), expected, 1e-7, 1e-9):
                raise SystemExit(f"{name} and windrow disagree on {shape.sql}")

    runs = {name: partial(peer.run, shape) for name, peer in peers.items()}
    return take_turns({"windrow": ours, **runs}, repeats, BUDGET, check)


def measure(windrow: Windrow, arguments: argparse.Namespace) -> Iterator[Timing]:
    spreads = [(keys, False) for keys in arguments.keys] + [(arguments.keys[0], True)]
    for keys, skewed in spreads:
        table = make_table(arguments.rows, keys, skewed)
        peers = {name: PEERS[name](table) for name in arguments.peers}
        for name, shape in SHAPES.items():
            keyed = "k" in shape.columns
            if name in arguments.queries and (keyed or (keys, skewed) == spreads[0]):
                case = f"{name} by {keys:,} keys" if keyed else name
                case += ", one with 60% of the rows" if skewed else ""
                for who, seconds in race(windrow, peers, table, shape, arguments.repeats).items():
                    yield Timing(case, who, seconds, arguments.rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the path of libwindrow.so")
    parser.add_argument("--queries", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--keys", nargs="+", type=int, default=[1000, 10**6])
    parser.add_argument("--rows", type=int, default=30_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--csv", type=Path)
    arguments = parser.parse_args()

    with closing(Windrow(arguments.library)) as windrow:
        timings = list(measure(windrow, arguments))
    print(rate_table(timings))
    save(arguments.csv, list(map(asdict, timings)), versions([*arguments.peers, "NumPy"]))


if __name__ == "__main__":
    main()
