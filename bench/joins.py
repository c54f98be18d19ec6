"""Times window joins and as-of joins, on the recipe of QuestDB's window-join benchmark.

Each trade gets the mean, least and greatest bid and ask of its symbol within a second either way.
"""

import argparse
import importlib.util
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import polars as pl
import windrow as wr

from records import save, say, versions
from report import seconds_table
from timing import Timing, take_turns

BUDGET = 10.0  # seconds for one contender in one case
SYMBOLS = 1000
SECOND = 10**6
START = 1_924_992_000 * SECOND
FUNCTIONS = ("mean", "min", "max")
RESULTS = [(side, function) for side in ("bid", "ask") for function in FUNCTIONS]
NAMES = [f"{side}_{function}" for side, function in RESULTS]
AROUND: dict[str, Any] = {"time": "ts", "by": "symbol", "center": True, "closed": "both"}
COMMAND = "rolling --time ts --by symbol -w 2s --center --closed both -a mean,min,max"
RARE = 1.9  # few trades have means that add up to more

Arrays = dict[str, Any]


def make_tables(trades: int) -> tuple[Arrays, Arrays]:
    """The prices, and a third as many trades. Symbols are numbers, and times microseconds."""
    random = np.random.default_rng(19)
    shares = np.cumsum(np.arange(1, SYMBOLS + 1) ** -2.0)
    chances = np.searchsorted(shares / shares[-1], np.arange(1 << 24) / (1 << 24)).astype("i4")

    def rows(count: int, step: int, jitter: int, *values: str) -> Arrays:
        return {
            "ts": START + np.arange(count) * step + random.integers(jitter, size=count, dtype="i2"),
            "symbol": chances[random.integers(len(chances), size=count, dtype="i4")],
        } | {name: random.random(count) for name in values}

    return rows(3 * trades, 600, 600, "bid", "ask"), rows(trades, 1728, 1)


def frame_of(table: Arrays) -> pl.DataFrame:
    names = pl.Enum(f"S{number:03}" for number in range(SYMBOLS))
    frame = pl.DataFrame(table)
    symbols = pl.Series(names.categories, dtype=names).gather(frame["symbol"])
    return frame.with_columns(pl.col.ts.cast(pl.Datetime("us")), symbol=symbols)


def check_sample(prices: Arrays, trades: Arrays, rows: Any, found: Any) -> None:
    """`found` has a line of results for each of those rows."""
    for row, own in zip(rows, found, strict=True):
        time = trades["ts"][row]
        near = slice(*np.searchsorted(prices["ts"], [time - SECOND, time + SECOND + 1]))
        held = prices["symbol"][near] == trades["symbol"][row]
        wanted = [
            getattr(np, f)(prices[s][near][held]) if held.any() else np.nan for s, f in RESULTS
        ]
        if not np.allclose(own, wanted, 1e-12, 0, equal_nan=True):
            raise SystemExit(f"windrow has {own} for trade {row}, not {wanted}")


def full_size(windrow: str, count: int, repeats: int) -> Iterator[Timing]:
    prices, trades = make_tables(count)
    rows = np.random.default_rng(1).integers(count, size=2000)
    case = f"window join of {count:,} trades"
    with tempfile.TemporaryDirectory() as name:
        source, other, target = (Path(name) / f"{own}.parquet" for own in ("in", "at", "out"))
        frame_of(prices).write_parquet(source)
        frame_of(trades).write_parquet(other)

        def run(*more: str) -> None:
            target.unlink(missing_ok=True)
            files = [str(source), "--at", str(other), "-o", str(target)]
            subprocess.check_call([windrow, *COMMAND.split(), *files, *more])

        seconds = take_turns({"windrow": run}, repeats, BUDGET)["windrow"]
        found = pl.read_parquet(target, columns=NAMES)
        check_sample(prices, trades, rows, found[rows].to_numpy())
        yield Timing(f"{case}, Parquet to Parquet", "windrow", seconds)
        few = partial(run, "--having", f"bid_mean + ask_mean > {RARE}")
        seconds = take_turns({"windrow": few}, repeats, BUDGET)["windrow"]
        highest = found.filter(pl.col.bid_mean + pl.col.ask_mean > RARE)
        if not pl.read_parquet(target, columns=NAMES).equals(highest):
            raise SystemExit("--having has kept other rows")
        yield Timing(f"{case}, Parquet to the highest few", "windrow", seconds)

    if importlib.util.find_spec("cupy"):
        import cupy

        given, at = ({k: cupy.asarray(v) for k, v in own.items()} for own in (prices, trades))
        query = wr.Query.rolling(FUNCTIONS, "2s", time_unit="us", **AROUND)
        results = query(given, at=at)
        for name in NAMES:
            if not np.array_equal(results[name].get(), found[name].to_numpy(), equal_nan=True):
                raise SystemExit(f"the GPU and the cores disagree on {name}")
        del results
        seconds = take_turns({"windrow": partial(query, given, at=at)}, repeats)["windrow"]
        yield Timing(f"{case}, in CuPy arrays", "windrow", seconds)


def together(prices: pl.DataFrame, trades: pl.DataFrame) -> pl.LazyFrame:
    """Polars has no window join, so trades become prices without values, a second later."""
    missing = pl.lit(None, pl.Float64)
    later = trades.lazy().select(
        pl.col.ts + pl.duration(seconds=1), "symbol", bid=missing, ask=missing, trade=True
    )
    return prices.lazy().with_columns(trade=False).merge_sorted(later, "ts")


def polars_by_expressions(prices: pl.DataFrame, trades: pl.DataFrame) -> pl.DataFrame:
    windows = (
        getattr(pl.col(side), f"rolling_{function}_by")("ts", "2s", closed="both")
        .over("symbol")
        .alias(name)
        for (side, function), name in zip(RESULTS, NAMES, strict=True)
    )
    return together(prices, trades).select("trade", *windows).filter("trade").collect()


def polars_by_groups(prices: pl.DataFrame, trades: pl.DataFrame) -> pl.DataFrame:
    rows = together(prices, trades).collect()
    windows = rows.rolling("ts", period="2s", closed="both", group_by="symbol").agg(
        getattr(pl.col(side), function)().alias(name)
        for (side, function), name in zip(RESULTS, NAMES, strict=True)
    )
    keys = trades.with_columns(pl.col.ts + pl.duration(seconds=1))
    unique = windows.unique(["symbol", "ts"])
    return keys.join(unique, on=["symbol", "ts"], how="left", maintain_order="left")


WINDOW_SQL = f"""
    SELECT * FROM (
        SELECT ts, trade, {", ".join(f"{f}({s}) OVER w AS {s}_{f}" for s, f in RESULTS)}
        FROM (SELECT *, false AS trade FROM prices
              UNION ALL BY NAME SELECT *, true AS trade FROM trades)
        WINDOW w AS (PARTITION BY symbol ORDER BY ts
                     RANGE BETWEEN INTERVAL 1 SECOND PRECEDING AND INTERVAL 1 SECOND FOLLOWING))
    WHERE trade"""
AS_OF_SQL = """SELECT t.ts, bid, ask FROM trades t
    ASOF LEFT JOIN prices p ON t.symbol = p.symbol AND t.ts >= p.ts"""


def race(
    case: str, ways: dict[str, Callable[[], Any]], names: list[str], repeats: int
) -> Iterator[Timing]:
    """A way is named after its contender, and then a comma. windrow's comes first."""
    answers: dict[str, Any] = {}

    def check(way: str, result: Any) -> None:
        if way not in answers:
            frame = pl.DataFrame(result).sort("ts") if way == "DuckDB" else result
            answers[way] = frame.select(names).to_numpy()
            if not np.allclose(answers[way], answers["windrow"], 1e-9, 0, equal_nan=True):
                raise SystemExit(f"{way} and windrow disagree on the {case}")

    for way, seconds in take_turns(ways, repeats, BUDGET, check).items():
        contender, _, how = way.partition(", ")
        yield Timing(case, contender, seconds, way=how)


def beside_peers(count: int, repeats: int) -> Iterator[Timing]:
    prices, trades = map(frame_of, make_tables(count))
    database = duckdb.connect()
    for name, frame in (("prices", prices), ("trades", trades)):
        database.from_arrow(frame.with_columns(pl.col.symbol.to_physical()).to_arrow()).create(name)

    def with_duckdb(sql: str) -> Any:
        return database.sql(sql).to_arrow_table()

    windows: dict[str, Callable[[], Any]] = {
        "windrow": partial(wr.rolling, prices, FUNCTIONS, "2s", at=trades, **AROUND),
        "Polars, expressions": partial(polars_by_expressions, prices, trades),
        "Polars, groups": partial(polars_by_groups, prices, trades),
        "DuckDB": partial(with_duckdb, WINDOW_SQL),
    }
    yield from race(f"window join of {count:,} trades in memory", windows, NAMES, repeats)
    last = "bid=last(bid); ask=last(ask)"
    as_of: dict[str, Callable[[], Any]] = {
        "windrow": partial(wr.rolling, prices, last, "inf", at=trades, time="ts", by="symbol"),
        "Polars": partial(trades.join_asof, prices, on="ts", by="symbol", check_sortedness=False),
        "DuckDB": partial(with_duckdb, AS_OF_SQL),
    }
    yield from race(f"as-of join of {count:,} trades in memory", as_of, ["bid", "ask"], repeats)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("windrow", help="the executable")
    parser.add_argument("--trades", type=int, default=50_000_000, help="0 leaves that size out")
    parser.add_argument("--peer-trades", type=int, default=2_000_000, help="likewise")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--csv", type=Path)
    arguments = parser.parse_args()

    timings: list[Timing] = []
    for measure, count in (
        (beside_peers, arguments.peer_trades),
        (partial(full_size, arguments.windrow), arguments.trades),
    ):
        for timing in measure(count, arguments.repeats) if count else ():
            say(f"{timing.case}: {timing.contender} {timing.way} {timing}")
            timings.append(timing)
    print(seconds_table(timings))
    save(arguments.csv, list(map(asdict, timings)), versions(["Polars", "DuckDB"]))


if __name__ == "__main__":
    main()
