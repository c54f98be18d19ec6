"""The jobs of whole_process.py: each one's input, and its query in three languages."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

KEYS = 1000
WIDTH = 1000
STATIONS = 413
HOURLY = "bucket --time time --by key --every 1h -a mean"


@dataclass(frozen=True)
class Job:
    title: str
    rows: int
    suffix: str  # of the input; the output is Parquet for Parquet, and else CSV
    write: Callable[[Path, int], None]
    windrow: str
    polars: Callable[[Path], pl.LazyFrame]
    sql: str  # reads $source
    order: tuple[str, ...] = ()  # the columns by which to sort results before comparing them


def write_series(path: Path, rows: int, keys: int = 0) -> None:
    """A value, after a time and a key if there are `keys`. Rows come ten to a second."""
    random = np.random.default_rng(7)
    table = pl.DataFrame({"value": random.standard_normal(rows)})
    if keys:
        time = np.datetime64("2031-01-01", "ms") + random.integers(201, size=rows).cumsum()
        names = pl.Series(f"k{number:05}" for number in range(keys))
        key = names.gather(random.integers(keys, size=rows))
        table = table.select(time=time, key=key, value="value")
    (table.write_parquet if path.suffix == ".parquet" else table.write_csv)(path)


def write_keyed(path: Path, rows: int) -> None:
    write_series(path, rows, KEYS)


def write_pieces(folder: Path, suffix: str, rows: int, files: int) -> None:
    folder.mkdir()
    write_keyed(folder.with_suffix(".parquet"), rows)
    table = pl.read_parquet(folder.with_suffix(".parquet"))
    for number, piece in enumerate(table.iter_slices(max(rows // files, 1))):
        path = folder / f"{number}.{suffix}"
        if suffix == "jsonl":
            piece.write_ndjson(path)
        else:
            (piece.write_csv if suffix == "csv" else piece.write_parquet)(path)


def write_temperatures(path: Path, rows: int) -> None:
    """As in the One Billion Row Challenge, with invented names of about its names' lengths."""
    random = np.random.default_rng(7)
    letters = list("abcdefghijklmnoprstuvwyz" * 4 + "é")
    lengths = np.clip(random.lognormal(2, 0.35, STATIONS).round().astype(int), 4, 26)
    names = pl.Series("".join(random.choice(letters, n)).title() for n in lengths)
    means = random.uniform(-5, 30, STATIONS)
    with path.open("wb") as file:
        for done in range(0, rows, 10**7):
            station = random.integers(STATIONS, size=min(rows - done, 10**7))
            table = pl.DataFrame(
                {"station": names.gather(station), "t": random.normal(means[station], 10)}
            )
            table.write_csv(file, include_header=done == 0, separator=";", float_precision=1)


def write_log(path: Path, rows: int) -> None:
    """Lines of about 190 bytes, of which a query needs a third."""
    write_keyed(path.with_suffix(".parquet"), rows)
    random = np.random.default_rng(8)
    table = pl.read_parquet(path.with_suffix(".parquet")).with_columns(
        status=random.choice([200, 200, 200, 404, 500], rows),
        size=random.integers(10**5, size=rows),
    )
    table.select(
        time=pl.col.time.dt.to_string("%Y-%m-%dT%H:%M:%S%.3f"),
        level=pl.lit("info"),
        key="key",
        http=pl.struct("status", "size", method=pl.lit("GET")),
        value="value",
        message=pl.format('served "/items/{}" from the cache', "size"),
    ).write_ndjson(path)


def rolling(width: int) -> str:
    return f"rolling -w {width} --min-count 1 -a mean,std"


def hourly(rows: pl.LazyFrame) -> pl.LazyFrame:
    """group_by_dynamic is slower."""
    return (
        rows.group_by("key", start=pl.col.time.dt.truncate("1h"))
        .agg(value_mean=pl.col.value.mean())
        .sort("start", "key")
        .select("key", "start", end=pl.col.start + pl.duration(hours=1), value_mean="value_mean")
    )


def scan_keyed(source: Path) -> pl.LazyFrame:
    """Polars' readers take twice as long over these times."""
    schema = pl.Schema({"time": pl.String(), "key": pl.Categorical(), "value": pl.Float64()})
    rows = (pl.scan_csv if source.suffix == ".csv" else pl.scan_ndjson)(source, schema=schema)
    return rows.with_columns(pl.col.time.str.to_datetime("%Y-%m-%dT%H:%M:%S%.3f", cache=False))


def csv_rows(columns: dict[str, str], separator: str = ",") -> str:
    return (
        f"read_csv($source, header=true, auto_detect=false, sep='{separator}', columns={columns})"
    )


HOURLY_SQL = (
    "SELECT key, date_trunc('hour', time) AS start, start + INTERVAL 1 HOUR AS \"end\","
    " avg(value) AS value_mean FROM {} GROUP BY key, start ORDER BY start, key"
)
JOBS = {
    "rolling": Job(
        "rolling mean and std, CSV",
        10**7,
        ".csv",
        write_series,
        rolling(WIDTH),
        lambda source: pl.scan_csv(source, schema={"value": pl.Float64}).select(
            value_mean=pl.col.value.rolling_mean(WIDTH, min_samples=1),
            value_std=pl.col.value.rolling_std(WIDTH, min_samples=1),
        ),
        "SELECT avg(value) OVER w AS value_mean, stddev_samp(value) OVER w AS value_std"
        f" FROM {csv_rows({'value': 'DOUBLE'})} WINDOW w AS (ROWS {WIDTH - 1} PRECEDING)",
    ),
    "stations": Job(
        f"min, max and mean of {STATIONS} stations, CSV",
        10**8,
        ".csv",
        write_temperatures,
        "reduce --by station -a min,max,mean",
        lambda source: (
            pl.scan_csv(source, separator=";", schema={"station": pl.String, "t": pl.Float64})
            .group_by("station")
            .agg(t_min=pl.col.t.min(), t_max=pl.col.t.max(), t_mean=pl.col.t.mean())
        ),
        "SELECT station, min(t) AS t_min, max(t) AS t_max, avg(t) AS t_mean"
        f" FROM {csv_rows({'station': 'VARCHAR', 't': 'DOUBLE'}, ';')} GROUP BY station",
        ("station",),
    ),
    "hourly": Job(
        f"hourly means of {KEYS:,} keys, CSV",
        10**7,
        ".csv",
        write_keyed,
        HOURLY,
        lambda source: hourly(scan_keyed(source)),
        HOURLY_SQL.format(csv_rows({"time": "TIMESTAMP", "key": "VARCHAR", "value": "DOUBLE"})),
        ("start", "key"),
    ),
    "log": Job(
        f"hourly means of {KEYS:,} keys, JSON Lines",
        5 * 10**6,
        ".jsonl",
        write_log,
        f"{HOURLY} -c value",
        lambda source: hourly(scan_keyed(source)),
        HOURLY_SQL.format(
            "read_ndjson($source, columns={time: 'TIMESTAMP', key: 'VARCHAR', value: 'DOUBLE'})"
        ),
        ("start", "key"),
    ),
    "parquet": Job(
        f"hourly means of {KEYS:,} keys, Parquet",
        3 * 10**7,
        ".parquet",
        write_keyed,
        HOURLY,
        lambda source: hourly(pl.scan_parquet(source)),
        HOURLY_SQL.format("read_parquet($source)"),
        ("start", "key"),
    ),
}
