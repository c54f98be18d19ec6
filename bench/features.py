"""Times many windows over the returns of many keys, in one query, beside Polars and DuckDB."""

import argparse
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from binding import DEVICES, ROLLING, Windrow
from records import save, versions
from report import rate_table
from table_peers import Table, duckdb_with
from timing import Timing, take_turns

BUDGET = 10.0  # seconds for one contender in one case
WIDTHS = [5, 10, 20, 60, 250]
# Each aggregate's name in SQL.
AGGREGATES = {
    "sum": "sum",
    "mean": "avg",
    "min": "min",
    "max": "max",
    "var": "var_samp",
    "std": "stddev_samp",
    "median": "median",
    "skew": "skewness",
}
TEN = "mean,sum,count,min,max,first,last,var,std,skew"


def make_table(keys: int, days: int) -> Table:
    """Day by day, as prices arrive."""
    steps = np.random.default_rng(1).normal(0, 0.01, (days, keys))
    prices = 100 * np.exp(steps.cumsum(axis=0))
    return {"k": np.tile(np.arange(keys, dtype=np.int32), days), "price": prices.ravel()}


class Polars:
    def __init__(self, table: Table) -> None:
        import polars as pl

        def feature(name: str, width: int) -> Any:
            options = {"bias": False} if name == "skew" else {}
            rolled = getattr(pl.col("r"), f"rolling_{name}")(window_size=width, **options)
            return rolled.over("k").alias(f"{name}_{width}")

        returns = (pl.col("price") / pl.col("price").shift()).log().over("k")
        features = [feature(name, width) for name in AGGREGATES for width in WIDTHS]
        self.query = pl.DataFrame(table).lazy().with_columns(r=returns).select(features)

    def run(self) -> Any:
        return self.query.collect()

    def last_rows(self, result: Any, count: int) -> NDArray[Any]:
        return np.asarray(result.tail(count).to_numpy().T)


class DuckDB:
    """Its results stay in its own memory, in any order."""

    def __init__(self, table: Table) -> None:
        self.database = duckdb_with(table | {"i": np.arange(len(table["k"]))})

    def run(self) -> None:
        series = "PARTITION BY k ORDER BY i"
        features = ", ".join(
            f"{name}(r) OVER ({series} ROWS {width - 1} PRECEDING) AS {name}_{width}"
            for name in AGGREGATES.values()
            for width in WIDTHS
        )
        returns = f"SELECT i, k, ln(price / lag(price) OVER ({series})) AS r FROM input"
        self.database.execute(
            f"CREATE OR REPLACE TABLE output AS SELECT i, {features} FROM ({returns})"
        )

    def last_rows(self, _: None, count: int) -> NDArray[Any]:
        last = f"SELECT * EXCLUDE (i) FROM output ORDER BY i DESC LIMIT {count}"
        return np.array(self.database.execute(last).fetchall())[::-1].T


PEERS: dict[str, type[Polars] | type[DuckDB]] = {"Polars": Polars, "DuckDB": DuckDB}


def measure(windrow: Windrow, arguments: argparse.Namespace) -> Iterator[Timing]:
    table = make_table(arguments.keys, arguments.days)
    rows = len(table["k"])
    keyed = partial(windrow.table, table, window=ROLLING, by=b"k", min_count=-1)
    ours = partial(
        keyed,
        ",".join(AGGREGATES),
        expressions=b"r=log(price/lag(price))",
        widths=",".join(map(str, WIDTHS)).encode(),
    )
    expected = np.array([column[-arguments.keys :] for column in ours()])
    peers = {name: PEERS[name](table) for name in arguments.peers}

    def check(name: str, result: Any) -> None:
        if name in peers and not np.allclose(
            peers[name].last_rows(result, arguments.keys), expected, 1e-6, 1e-9
        ):
            raise SystemExit(f"{name} and windrow disagree on the features")

    runs = {"windrow": ours, **{name: peer.run for name, peer in peers.items()}}
    for who, seconds in take_turns(runs, arguments.repeats, BUDGET, check).items():
        yield Timing(f"{len(expected)} features by {arguments.keys:,} keys", who, seconds, rows)
    counts = {"one aggregate": "mean", "ten aggregates": TEN}
    lists = {case: partial(keyed, names, width=20) for case, names in counts.items()}
    for case, seconds in take_turns(lists, arguments.repeats).items():
        yield Timing(f"{case} over 20 rows", "windrow", seconds, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the path of libwindrow.so")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--device", choices=DEVICES, default="auto", help="of the session")
    parser.add_argument("--keys", type=int, default=5000)
    parser.add_argument("--days", type=int, default=2520)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--csv", type=Path)
    arguments = parser.parse_args()

    with closing(Windrow(arguments.library, arguments.device)) as windrow:
        timings = list(measure(windrow, arguments))
    print(rate_table(timings))
    save(arguments.csv, list(map(asdict, timings)), versions([*arguments.peers, "NumPy"]))


if __name__ == "__main__":
    main()
