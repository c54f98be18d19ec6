"""Times whole processes from CSV to CSV: windrow, Polars and DuckDB. Checks that they agree.

python bench/whole_process.py WINDROW [--rows N] [--csv FILE] [--scaling]
"""

import argparse
import csv
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

KEYS = 1000
WIDTH = 1000
HOURLY = "bucket --time time --by key --every 1h -a mean"

# A child's peak memory starts from its parent's, so a small process stands between.
STOPWATCH = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6)
sys.exit(status != 0)
"""
POLARS = "import sys, polars as pl; source, target = sys.argv[1:]\n"
DUCKDB = "import sys, duckdb; source, target = sys.argv[1:]; db = duckdb.connect()\n"


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mb: float


@dataclass(frozen=True)
class Case:
    name: str
    keys: int
    windrow: str
    peers: dict[str, dict[str, str]]  # each one's programs, by form


def polars_forms(schema: str, query: str) -> dict[str, str]:
    eager = f"{POLARS}pl.read_csv(source, schema={schema}){query}"
    lazy = f"{POLARS}pl.scan_csv(source, schema={schema}){query}"
    return {
        "eager": f"{eager}.write_csv(target)",
        "lazy": f"{lazy}.collect(engine='in-memory').write_csv(target)",
        "streaming": f"{lazy}.sink_csv(target, engine='streaming')",
    }


def duckdb_forms(columns: str, query: str) -> dict[str, str]:
    rows = f"read_csv($source, header=true, auto_detect=false, columns={columns})"
    sql = f"COPY ({query.format(rows=rows)}) TO $target (FORMAT csv)"
    return {"SQL": DUCKDB + f"db.execute({sql!r}, dict(source=source, target=target))"}


def rolling(width: int) -> str:
    return f"rolling -w {width} --min-count 1 -a mean,std"


def cases() -> Iterator[Case]:
    select = (
        f".select(value_mean=pl.col('value').rolling_mean({WIDTH}, min_samples=1),"
        f" value_std=pl.col('value').rolling_std({WIDTH}, min_samples=1))"
    )
    window = (
        "SELECT avg(value) OVER w AS value_mean, stddev_samp(value) OVER w AS value_std"
        f" FROM {{rows}} WINDOW w AS (ROWS {WIDTH - 1} PRECEDING)"
    )
    yield Case(
        "rolling mean and std",
        0,
        rolling(WIDTH),
        {
            "polars": polars_forms("dict(value=pl.Float64)", select),
            "duckdb": duckdb_forms("{'value': 'DOUBLE'}", window),
        },
    )

    # Polars' CSV reader takes twice as long over these times, and group_by_dynamic is slower too.
    hourly = (
        ".with_columns(pl.col('time').str.to_datetime('%Y-%m-%dT%H:%M:%S%.3f', cache=False))"
        ".group_by('key', start=pl.col('time').dt.truncate('1h'))"
        ".agg(value_mean=pl.col('value').mean()).sort('start', 'key')"
        ".select('key', 'start', end=pl.col.start + pl.duration(hours=1), value_mean='value_mean')"
    )
    buckets = (
        "SELECT key, date_trunc('hour', time) AS start, start + INTERVAL 1 HOUR AS \"end\","
        " avg(value) AS value_mean FROM {rows} GROUP BY key, start ORDER BY start, key"
    )
    yield Case(
        f"hourly mean for {KEYS:,} keys",
        KEYS,
        HOURLY,
        {
            "polars": polars_forms(
                "dict(time=pl.String, key=pl.Categorical, value=pl.Float64)", hourly
            ),
            "duckdb": duckdb_forms(
                "{'time': 'TIMESTAMP', 'key': 'VARCHAR', 'value': 'DOUBLE'}", buckets
            ),
        },
    )


def write_input(path: Path, rows: int, keys: int, missing: float = 0) -> None:
    """A value, after a time and a key if there are `keys`. Rows come ten to a second."""
    random = np.random.default_rng(7)
    value = np.where(random.random(rows) < missing, np.nan, random.standard_normal(rows))
    table = pl.DataFrame({"value": value}, nan_to_null=True)
    if keys:
        # Keys first appear in alphabetical order, so a plain sort gives windrow's order.
        key = np.concatenate([np.arange(keys), random.integers(keys, size=rows)])[:rows]
        time = np.datetime64("2031-01-01", "ms") + random.integers(201, size=rows).cumsum()
        names = pl.Series(f"k{number:05}" for number in range(keys))
        table = table.select(time=time, key=names.gather(key), value="value")
    # A row's only field cannot be empty: that would be a blank line.
    table.write_csv(path, null_value="" if keys else '""')


def run(command: list[str], target: Path) -> Cost:
    target.unlink(missing_ok=True)
    report = subprocess.check_output([sys.executable, "-S", "-c", STOPWATCH, *command], text=True)
    return Cost(*map(float, report.split()[-2:]))


def in_turns(commands: dict[str, tuple[list[str], Path]], runs: int) -> dict[str, Cost]:
    turns = [{name: run(*command) for name, command in commands.items()} for _ in range(runs)]
    return {
        name: Cost(
            statistics.median(turn[name].seconds for turn in turns),
            statistics.median(turn[name].peak_mb for turn in turns),
        )
        for name in commands
    }


def windrow_command(windrow: str, query: str, source: Path) -> tuple[list[str], Path]:
    target = source.with_name("windrow.csv")
    return [windrow, *query.split(), str(source), "-o", str(target)], target


def peer_command(peer: str, program: str, source: Path) -> tuple[list[str], Path]:
    target = source.with_name(f"{peer}.csv")
    return [sys.executable, "-c", program, str(source), str(target)], target


def race(windrow: str, case: Case, source: Path, runs: int) -> dict[str, Cost]:
    """Each peer runs in the form that was fastest in a trial."""
    commands = {"windrow": windrow_command(windrow, case.windrow, source)}
    for peer, programs in case.peers.items():
        forms = {form: peer_command(peer, program, source) for form, program in programs.items()}
        best = next(iter(forms))
        if len(forms) > 1:
            trial = in_turns(forms, (runs + 1) // 2)
            best = min(forms, key=lambda form: trial[form].seconds)
            print(f"  {peer}:", ", ".join(f"{f} {cost.seconds:.2f} s" for f, cost in trial.items()))
        commands[peer] = forms[best]
    costs = in_turns(commands, runs)
    ours, *theirs = (pl.read_csv(target, try_parse_dates=True) for _, target in commands.values())
    for table in theirs:
        assert_frame_equal(ours, table, check_dtypes=False, rel_tol=1e-9, abs_tol=1e-12)
    return costs


def compare(windrow: str, source: Path, rows: int, runs: int) -> dict[str, dict[str, Cost]]:
    write_input(source, 1, 0)
    idle = {
        "windrow": windrow_command(windrow, rolling(WIDTH), source),
        "polars": peer_command("polars", POLARS, source),
        "duckdb": peer_command("duckdb", DUCKDB, source),
    }
    start = in_turns(idle, runs)
    print("start-up:", ", ".join(f"{name} {cost.seconds:.3f} s" for name, cost in start.items()))
    results = {}
    for case in cases():
        for name, missing in ((case.name, 0), (f"{case.name}, 1% missing", 0.01)):
            print(f"{name}, {rows:,} rows", flush=True)
            write_input(source, rows, case.keys, missing)
            costs = results[name] = race(windrow, case, source, runs)
            for contender, cost in costs.items():
                print(f"  {contender:8} {cost.seconds:7.3f} s {cost.peak_mb:7.0f} MB")
            ours = costs["windrow"].seconds
            whole = min(costs[peer].seconds for peer in case.peers)
            bare = min(costs[peer].seconds - start[peer].seconds for peer in case.peers)
            print(f"  ratio {whole / ours:.2f}, or {bare / ours:.2f} without the peers' start-up")
    return results


def scale(windrow: str, source: Path, rows: int, runs: int) -> None:
    def cost(query: str, rows: int, keys: int) -> Cost:
        write_input(source, rows, keys)
        return in_turns({"": windrow_command(windrow, query, source)}, runs)[""]

    def show(name: str, own: Cost, usual: Cost) -> None:
        print(
            f"{name:28} {own.seconds:7.3f} s {own.seconds / usual.seconds:5.2f}x"
            f" {own.peak_mb:7.0f} MB {own.peak_mb / usual.peak_mb:5.2f}x",
            flush=True,
        )

    usual = cost(rolling(WIDTH), rows, 0)
    show("rolling", usual, usual)
    show("rolling, ten times the rows", cost(rolling(WIDTH), 10 * rows, 0), usual)
    show("rolling, ten times the width", cost(rolling(10 * WIDTH), rows, 0), usual)
    usual = cost(HOURLY, rows, KEYS)
    show("hourly", usual, usual)
    show("hourly, ten times the rows", cost(HOURLY, 10 * rows, KEYS), usual)
    show("hourly, ten times the keys", cost(HOURLY, rows, 10 * KEYS), usual)
    show("hourly, ten times the width", cost(HOURLY.replace("1h", "10h"), rows, KEYS), usual)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("windrow", help="the executable")
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--runs", type=int, default=5, help="of which the median counts")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--csv", type=Path, help="also write the figures to this file")
    mode.add_argument(
        "--scaling", action="store_true", help="windrow alone, at ten times the rows, keys or width"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        setup = (options.windrow, Path(folder, "input.csv"), options.rows, options.runs)
        if options.scaling:
            scale(*setup)
            return
        results = compare(*setup)
    if options.csv:
        with options.csv.open("w", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(["case", "contender", "seconds", "peak_mb"])
            for case, costs in results.items():
                for contender, cost in costs.items():
                    writer.writerow([case, contender, f"{cost.seconds:.4f}", f"{cost.peak_mb:.1f}"])


if __name__ == "__main__":
    main()
