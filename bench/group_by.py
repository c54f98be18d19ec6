"""Asks db-benchmark's group-by questions of windrow, Polars and DuckDB, in memory on all cores."""

import argparse
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from binding import WHOLE, Windrow
from records import save, versions
from report import seconds_table
from table_peers import Table, duckdb_with
from timing import Timing, take_turns, totals

GROUPS = 100  # the recipe's K
WORDS = {"id1": 3, "id2": 3, "id3": 10}  # the columns of text, and the digits in each word


@dataclass(frozen=True)
class Question:
    number: int
    by: str
    windrow: list[str]
    sql: list[str] | None = None  # if it differs

    def columns(self) -> list[str]:
        return [*self.by.split(","), *(v for v in ("v1", "v2", "v3") if v in str(self.windrow))]

    def query(self, rows: str) -> str:
        results = (f"{text} AS r{i}" for i, text in enumerate(self.sql or self.windrow))
        return f"SELECT {self.by}, {', '.join(results)} FROM {rows} GROUP BY {self.by}"


# The eighth asks for each group's two largest rows, which is not an aggregate.
QUESTIONS = [
    Question(1, "id1", ["sum(v1)"]),
    Question(2, "id1,id2", ["sum(v1)"]),
    Question(3, "id3", ["sum(v1)", "mean(v3)"], ["sum(v1)", "avg(v3)"]),
    Question(4, "id4", ["mean(v1)", "mean(v2)", "mean(v3)"], ["avg(v1)", "avg(v2)", "avg(v3)"]),
    Question(5, "id6", ["sum(v1)", "sum(v2)", "sum(v3)"]),
    Question(6, "id4,id5", ["median(v3)", "std(v3)"], ["median(v3)", "stddev(v3)"]),
    Question(7, "id3", ["max(v1) - min(v2)"]),
    Question(9, "id2,id4", ["corr(v1, v2) ** 2"], ["pow(corr(v1, v2), 2)"]),
    Question(10, "id1,id2,id3,id4,id5,id6", ["sum(v3)", "count()"], ["sum(v3)", "count(*)"]),
]


def make_table(rows: int) -> Table:
    """No missing values, in random order. A word is its position in its column's dictionary."""
    random = np.random.default_rng(108)

    def draw(count: int) -> NDArray[Any]:
        return random.integers(count, size=rows, dtype=np.int32)

    few, many = GROUPS, max(rows // GROUPS, 1)
    words = {"id1": few, "id2": few, "id3": many}
    numbers = {"id4": few, "id5": few, "id6": many, "v1": 5, "v2": 15}
    table: Table = {name: draw(count) for name, count in words.items()}
    table |= {name: draw(count) + 1 for name, count in numbers.items()}
    return table | {"v3": draw(10**8 + 1) / 10**6}


def dictionary(table: Table, name: str) -> list[str]:
    return [f"id{i + 1:0{WORDS[name]}}" for i in range(table[name].max() + 1)]


def digest(results: list[NDArray[Any]]) -> list[float]:
    """What does not depend on the order of the groups."""
    reals = (np.asarray(column, np.float64) for column in results)
    return [len(results[0]), *(sum for r in reals for sum in (np.nansum(r), np.nansum(r * r)))]


class Polars:
    def __init__(self, table: Table) -> None:
        import polars as pl

        def column(name: str) -> Any:
            if name not in WORDS:
                return table[name]
            words = dictionary(table, name)
            return pl.Series(words, dtype=pl.Enum(words)).gather(table[name])

        self.rows = pl.DataFrame({name: column(name) for name in table}).lazy()

    def run(self, question: Question) -> Any:
        return self.rows.sql(question.query("self")).collect()

    def results(self, answer: Any, count: int) -> list[NDArray[Any]]:
        return [answer[f"r{i}"].to_numpy() for i in range(count)]


class DuckDB:
    def __init__(self, table: Table) -> None:
        self.database = duckdb_with(table)
        for name in WORDS:
            self.database.register("words", {"word": np.array(dictionary(table, name), object)})
            self.database.execute(f"CREATE TYPE {name}s AS ENUM (SELECT word::TEXT FROM words)")
        words = ", ".join(
            f"printf('id%0{digits}d', {name} + 1)::{name}s AS {name}"
            for name, digits in WORDS.items()
        )
        self.database.execute(
            f"CREATE OR REPLACE TABLE input AS SELECT * REPLACE ({words}) FROM input"
        )

    def run(self, question: Question) -> None:
        self.database.execute(f"CREATE OR REPLACE TABLE output AS {question.query('input')}")

    def results(self, _: None, count: int) -> list[NDArray[Any]]:
        columns = ", ".join(f"r{i}::DOUBLE" for i in range(count))
        return list(self.database.execute(f"SELECT {columns} FROM output").fetchnumpy().values())


PEERS: dict[str, type[Polars] | type[DuckDB]] = {"Polars": Polars, "DuckDB": DuckDB}


def race(
    windrow: Windrow,
    peers: dict[str, Polars | DuckDB],
    table: Table,
    question: Question,
    repeats: int,
) -> dict[str, float]:
    count = len(question.windrow)
    ours = partial(
        windrow.table,
        {name: table[name] for name in question.columns()},
        None,
        window=WHOLE,
        by=question.by.encode(),
        definitions=";".join(f"r{i}={text}" for i, text in enumerate(question.windrow)).encode(),
    )
    digests: dict[str, list[float]] = {}

    def check(name: str, answer: Any) -> None:
        if name not in digests:
            digests[name] = digest(
                peers[name].results(answer, count) if name in peers else answer[-count:]
            )
            if not np.allclose(digests[name], digests["windrow"], 1e-9, 0):
                raise SystemExit(f"{name} and windrow disagree on question {question.number}")

    runs = {name: partial(peer.run, question) for name, peer in peers.items()}
    return take_turns({"windrow": ours, **runs}, repeats, budget=5, after=check)


def measure(windrow: Windrow, arguments: argparse.Namespace) -> Iterator[Timing]:
    table = make_table(arguments.rows)
    peers = {name: PEERS[name](table) for name in arguments.peers}
    for question in QUESTIONS:
        if question.number in arguments.questions:
            case = f"{question.number}: {', '.join(question.windrow)} by {question.by}"
            for name, seconds in race(windrow, peers, table, question, arguments.repeats).items():
                yield Timing(case, name, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the path of libwindrow.so")
    parser.add_argument("--questions", nargs="+", type=int, default=[q.number for q in QUESTIONS])
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--rows", type=int, default=10**8)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--csv", type=Path)
    arguments = parser.parse_args()

    with closing(Windrow(arguments.library, "cpu")) as windrow:
        timings = list(measure(windrow, arguments))
    timings += totals(timings, "all questions")
    print(seconds_table(timings))
    save(arguments.csv, list(map(asdict, timings)), versions([*arguments.peers, "NumPy"]))


if __name__ == "__main__":
    main()
