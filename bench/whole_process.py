"""Times windrow's whole process, from file to file, beside warm Polars and DuckDB."""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Literal

import duckdb
import polars as pl
from polars.testing import assert_frame_equal

from file_jobs import HOURLY, JOBS, KEYS, WIDTH, Job, rolling, write_pieces, write_series
from records import save, say, versions
from report import seconds_table
from timing import Timing, time_process

BUDGET = 4.0  # seconds for one contender in one job
Run = Callable[[Path], Timing]  # writes its results to that file


def run_windrow(
    windrow: str, query: str, source: Path, target: Path, stdout: bool = False
) -> Timing:
    command = [windrow, *query.split(), str(source), *([] if stdout else ["-o", str(target)])]
    return time_process(command, target if stdout else target.with_name("stdout"))


def run_polars(
    job: Job, source: Path, engine: Literal["streaming", "in-memory"], target: Path
) -> Timing:
    start = time.perf_counter()
    rows = job.polars(source)
    (rows.sink_parquet if job.suffix == ".parquet" else rows.sink_csv)(target, engine=engine)
    return Timing("", "Polars", time.perf_counter() - start, way=engine)


def run_duckdb(job: Job, source: Path, target: Path) -> Timing:
    with duckdb.connect() as database:
        database.execute("SET enable_progress_bar = false")
        start = time.perf_counter()
        database.execute(f"COPY ({job.sql}) TO '{target}'", {"source": str(source)})
        return Timing("", "DuckDB", time.perf_counter() - start)


def in_turns(
    runs: list[Run], target: Path, repeats: int, check: Callable[[], None]
) -> list[Timing]:
    """The median of each, after a turn that warms it up and is checked."""
    turns: list[list[Timing]] = [[] for _ in runs]
    for turn in range(repeats + 1):
        for run, own in zip(runs, turns, strict=True):
            if sum(timing.seconds for timing in own[1:]) < BUDGET:
                target.unlink(missing_ok=True)
                own.append(run(target))
                if turn == 0:
                    check()
    return [
        replace(own[-1], seconds=statistics.median(timing.seconds for timing in own[1:]))
        for own in turns
    ]


def race(windrow: str, job: Job, folder: Path, rows: int, repeats: int) -> Iterator[Timing]:
    parquet = job.suffix == ".parquet"
    source, target = (
        folder / f"input{job.suffix}",
        folder / f"output.{'parquet' if parquet else 'csv'}",
    )
    job.write(source, rows)
    results: list[pl.DataFrame] = []

    def check() -> None:
        table = pl.read_parquet(target) if parquet else pl.read_csv(target, try_parse_dates=True)
        table = table.with_columns(
            pl.col(pl.Datetime).dt.epoch("us"), pl.col(pl.Categorical).cast(pl.String)
        )
        results[1:] = [table.sort(job.order) if job.order else table]  # after windrow's
        assert_frame_equal(results[0], results[-1], check_dtypes=False, rel_tol=1e-9, abs_tol=1e-12)

    ours = partial(run_windrow, windrow, job.windrow, source)
    runs: list[Run] = [
        ours,
        partial(run_polars, job, source, "streaming"),
        partial(run_polars, job, source, "in-memory"),
        partial(run_duckdb, job, source),
    ]
    if job is JOBS["rolling"]:
        runs.append(partial(ours, stdout=True))
    first, *others = in_turns(runs, target, repeats, check)
    case = f"{job.title}, {rows:,} rows"
    yield replace(first, case=case)
    for timing in others:
        to_stdout = timing.contender == "windrow"
        yield replace(timing, case=case + ", to standard output" * to_stdout)


def scale(windrow: str, folder: Path, rows: int, repeats: int) -> None:
    def cost(query: str, rows: int, keys: int) -> Timing:
        write_series(folder / "input.csv", rows, keys)
        run = partial(run_windrow, windrow, query, folder / "input.csv")
        return in_turns([run], folder / "output.csv", repeats, lambda: None)[0]

    def show(name: str, own: Timing, usual: Timing) -> None:
        memory = (own.peak_mb or 0) / (usual.peak_mb or 1)
        print(
            f"{name:28} {own!s:18} {own.seconds / usual.seconds:5.2f}x {memory:5.2f}x", flush=True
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
    for suffix in ("csv", "jsonl", "parquet"):
        timings = []
        for files in (1, 10_000):
            source = folder / f"{suffix}{files}"
            write_pieces(source, suffix, rows, files)
            run = partial(run_windrow, windrow, HOURLY, source)
            timings += in_turns([run], folder / "output.csv", repeats, lambda: None)
        show(f"hourly, 10,000 {suffix} files", timings[1], timings[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("windrow", help="the executable")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--rows", type=int, help="in place of each job's own")
    parser.add_argument("--repeats", type=int, default=5)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--csv", type=Path)
    mode.add_argument(
        "--scaling", action="store_true", help="windrow alone, at ten times the rows, keys or width"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.scaling:
            scale(options.windrow, Path(folder), options.rows or 5_000_000, options.repeats)
            return
        timings: list[Timing] = []
        for job in (JOBS[name] for name in options.jobs):
            say(job.title)
            timings += race(
                options.windrow, job, Path(folder), options.rows or job.rows, options.repeats
            )
    print(seconds_table(timings))
    save(options.csv, list(map(asdict, timings)), versions(["Polars", "DuckDB"]))


if __name__ == "__main__":
    main()
