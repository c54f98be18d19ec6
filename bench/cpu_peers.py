"""Each CPU library's rolling aggregates, with a minimum count of 1 and the sample variance."""

import importlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from records import say

Array = NDArray[Any]
Rolling = Callable[[Any, str, int], Any]  # of a column, an aggregate and a width

EVERY_AGGREGATE = ("sum", "mean", "var", "std", "max", "median")


@dataclass(frozen=True)
class Contender:
    """`load` and `unload` convert to and from its own columns. In an array, NaN is missing."""

    rolling: Rolling
    load: Callable[[Array], Any] = np.asarray
    unload: Callable[[Any], Array] = np.asarray
    aggregates: tuple[str, ...] = EVERY_AGGREGATE


def bottleneck(module: ModuleType) -> Contender:
    def rolling(column: Array, aggregate: str, width: int) -> Any:
        options = {"ddof": 1} if aggregate in ("var", "std") else {}
        return getattr(module, f"move_{aggregate}")(column, width, min_count=1, **options)

    return Contender(rolling)


def polars(module: ModuleType) -> Contender:
    def rolling(column: Any, aggregate: str, width: int) -> Any:
        return getattr(column, f"rolling_{aggregate}")(width, min_samples=1)

    return Contender(rolling, partial(module.Series, nan_to_null=True), module.Series.to_numpy)


def numbagg(module: ModuleType) -> Contender:
    def rolling(column: Array, aggregate: str, width: int) -> Any:
        return getattr(module, f"move_{aggregate}")(column, window=width, min_count=1)

    offered = tuple(name for name in EVERY_AGGREGATE if hasattr(module, f"move_{name}"))
    return Contender(rolling, aggregates=offered)


def pandas(module: ModuleType) -> Contender:
    def rolling(column: Any, aggregate: str, width: int) -> Any:
        return getattr(column.rolling(width, min_periods=1), aggregate)()

    return Contender(rolling, module.Series)


def duckdb(module: ModuleType) -> Contender:
    def rolling(column: Array, aggregate: str, width: int) -> Any:
        function = {"var": "var_samp", "std": "stddev_samp"}.get(aggregate, aggregate)
        result = f"{function}(v) over (order by i rows {width - 1} preceding)"
        if aggregate == "sum" and column.dtype.kind == "i":
            result += "::bigint"  # its 128-bit integers would reach NumPy as floats
        with module.connect() as database:
            database.register("series", {"i": np.arange(len(column)), "v": column})
            return database.sql(f"select {result} as r from series order by i").fetchnumpy()["r"]

    return Contender(rolling)


PEERS = {
    "Bottleneck": bottleneck,
    "Polars": polars,
    "numbagg": numbagg,
    "pandas": pandas,
    "DuckDB": duckdb,
}


def installed(names: Iterable[str]) -> dict[str, Contender]:
    found = {}
    for name in names:
        try:
            found[name] = PEERS[name](importlib.import_module(name.lower()))
        except ImportError as error:
            say(f"skipped {name}: {error}")
    return found
