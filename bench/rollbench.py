"""Runs data.table's rolling benchmark with windrow, Polars and DuckDB, in memory on all cores."""

import argparse
import itertools
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from binding import ROLLING, Windrow
from records import save, versions
from report import seconds_table
from table_peers import Table, duckdb_with
from timing import Timing, take_turns, totals

CHECKED_ROWS = 100_000  # at the end


@dataclass(frozen=True)
class Case:
    aggregate: str
    width: int
    quadruple: bool

    def columns(self) -> list[str]:
        return ["V1", "V2"] if self.quadruple else ["V1"]

    def widths(self) -> list[int]:
        return [self.width - 10, self.width + 10] if self.quadruple else [self.width]

    def results(self) -> list[tuple[int, str]]:
        return list(itertools.product(self.widths(), self.columns()))


class Ours:
    def __init__(self, windrow: Windrow, table: Table) -> None:
        self.windrow, self.table = windrow, table

    def run(self, case: Case) -> list[NDArray[Any]]:
        columns = {name: self.table[name] for name in case.columns()}
        roll = partial(self.windrow.table, columns, case.aggregate, window=ROLLING, min_count=-1)
        return [result for width in case.widths() for result in roll(width=width)]

    def last_rows(self, results: list[NDArray[Any]]) -> NDArray[Any]:
        return np.array([result[-CHECKED_ROWS:] for result in results])


class Polars:
    def __init__(self, table: Table) -> None:
        import polars

        self.pl, self.rows = polars, polars.DataFrame(table)

    def run(self, case: Case) -> Any:
        return self.rows.select(
            getattr(self.pl.col(name), f"rolling_{case.aggregate}")(width).alias(f"{name}_{width}")
            for width, name in case.results()
        )

    def last_rows(self, results: Any) -> NDArray[Any]:
        return np.asarray(results.tail(CHECKED_ROWS).to_numpy().T)


class DuckDB:
    def __init__(self, table: Table) -> None:
        self.database = duckdb_with(table | {"i": np.arange(len(table["V1"]))})

    def run(self, case: Case) -> None:
        results = ", ".join(
            f"{case.aggregate}({name}) OVER (ORDER BY i ROWS {width - 1} PRECEDING)"
            for width, name in case.results()
        )
        self.database.execute(f"CREATE OR REPLACE TABLE output AS SELECT i, {results} FROM input")

    def last_rows(self, _: None) -> NDArray[Any]:
        last = f"SELECT * EXCLUDE (i) FROM output ORDER BY i DESC LIMIT {CHECKED_ROWS}"
        return np.array(list(self.database.execute(last).fetchnumpy().values()))[:, ::-1]


PEERS: dict[str, type[Polars] | type[DuckDB]] = {"Polars": Polars, "DuckDB": DuckDB}


def race(contenders: dict[str, Any], case: Case, repeats: int) -> dict[str, float]:
    last: dict[str, NDArray[Any]] = {}

    def check(name: str, results: Any) -> None:
        last[name] = contenders[name].last_rows(results)
        if not np.allclose(last[name], last["windrow"], 0, 1e-9):
            raise SystemExit(f"{name} and windrow disagree on {case}")

    runs = {name: partial(contender.run, case) for name, contender in contenders.items()}
    return take_turns(runs, repeats, budget=0.5, after=check)


def measure(windrow: Windrow, rows: int, arguments: argparse.Namespace) -> Iterator[Timing]:
    random = np.random.default_rng(108)
    table = {name: random.standard_normal(rows) for name in ("V1", "V2")}
    contenders: dict[str, Any] = {"windrow": Ours(windrow, table)}
    for name in arguments.peers:
        if name != "DuckDB" or rows <= arguments.duckdb_rows:
            contenders[name] = PEERS[name](table)
    for aggregate, quadruple, width in itertools.product(
        ["mean", "median"], [False, True], [100, 1000, 10_000]
    ):
        title = f"{'four ' * quadruple}{aggregate}{'s' * quadruple}, width {width}, {rows:,} rows"
        for name, seconds in race(
            contenders, Case(aggregate, width, quadruple), arguments.repeats
        ).items():
            yield Timing(title, name, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the path of libwindrow.so")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--rows", nargs="+", type=int, default=[10**6, 10**7, 10**8])
    parser.add_argument("--duckdb-rows", type=int, default=10**6, help="the most that it is given")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--csv", type=Path)
    arguments = parser.parse_args()

    timings: list[Timing] = []
    with closing(Windrow(arguments.library, "cpu")) as windrow:
        for rows in arguments.rows:
            own = list(measure(windrow, rows, arguments))
            timings += own + totals(own, f"all, {rows:,} rows")
    print(seconds_table(timings))
    save(arguments.csv, list(map(asdict, timings)), versions([*arguments.peers, "NumPy"]))


if __name__ == "__main__":
    main()
