"""Bottleneck's moving-window functions, with its signatures, result types and errors.

Nothing here drifts: a result depends only on the values in its window, so a spike or an infinity is
gone once it has left. float32 is added up in float64.

>>> import windrow.bottleneck as bn
>>> bn.move_mean([1.0, 1e30, 3, 4, 5], window=2)
array([    nan, 5.0e+29, 5.0e+29, 3.5e+00, 4.5e+00])

Each takes an array `a` or what converts to one, the `window` in elements, the `min_count` of values
other than NaN that a window needs (by default all), and the `axis`. The result has the shape of
`a`, and its type if that is a float type, or else float64.
"""

from functools import lru_cache
from operator import index
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._array_libraries import TYPES
from ._keywords import ROLLING, spec_of

__all__ = [
    "move_argmax",
    "move_argmin",
    "move_max",
    "move_mean",
    "move_median",
    "move_min",
    "move_rank",
    "move_std",
    "move_sum",
    "move_var",
]

Floats = NDArray[np.floating[Any]]

_DOUBLE, _SINGLE = np.dtype(np.float64), np.dtype(np.float32)


def _integer(name: str, value: Any, otherwise: str = "") -> int:
    try:
        return index(value)
    except TypeError:
        raise TypeError(f"`{name}` must be an integer{otherwise}") from None


@lru_cache(maxsize=256)
def _plan(aggregates: str, window: int, min_count: int, ddof: int, single: bool) -> _core.Plan:
    if min_count > window:
        raise ValueError(f"min_count ({min_count}) cannot be greater than window ({window})")
    if min_count <= 0:
        raise ValueError("`min_count` must be greater than zero.")
    forward = aggregates.startswith("arg")  # see _distance_back
    keywords = {"min_count": min_count, "ddof": ddof, "forward": forward}
    spec = spec_of(ROLLING, aggregates, {"window": window}, keywords)
    dtype = TYPES.index("float32" if single else "float64") + 1
    return _core.Plan(spec.members, [("a", dtype)], spec.options())


def _prepare(
    aggregates: str, a: NDArray[Any], window: int, min_count: int | None, axis: int, ddof: int = 0
) -> tuple[_core.Plan, Floats]:
    """The plan, and `a` as floats that it takes, with `axis` last."""
    if a.dtype is not _DOUBLE and a.dtype is not _SINGLE:
        if a.dtype.kind not in "biufO":
            raise TypeError(f"moving window functions need real numbers, not {a.dtype}")
        a = a.astype(_DOUBLE)
    if not type(window) is type(axis) is type(ddof) is int:
        window, axis, ddof = map(_integer, ("window", "axis", "ddof"), (window, axis, ddof))
    min_count = window if min_count is None else _integer("min_count", min_count, " or None")
    if a.ndim == 0:
        raise ValueError("moving window functions require ndim > 0")
    if axis != -1:
        if not -a.ndim <= axis < a.ndim:
            raise ValueError(f"axis(={axis}) out of bounds")
        a = a.swapaxes(axis, -1)
    if not 1 <= window <= a.shape[-1]:
        raise ValueError(f"Moving window (={window}) must between 1 and {a.shape[-1]}, inclusive")
    return _plan(aggregates, window, min_count, ddof, a.dtype is _SINGLE), a


def _like(a: NDArray[Any], results: Floats, axis: int) -> Floats:
    if a.dtype is not _DOUBLE and a.dtype.kind == "f":
        with np.errstate(over="ignore"):
            results = results.astype(a.dtype, copy=False)
    return results if axis == -1 else results.swapaxes(axis, -1)


def _move(
    name: str, a: ArrayLike, window: int, min_count: int | None, axis: int, ddof: int = 0
) -> Floats:
    a = np.asarray(a)
    plain = a.dtype is _DOUBLE and type(window) is type(axis) is type(ddof) is int and axis == -1
    if plain and min_count is None and (shape := a.shape) and 0 < window <= shape[-1]:
        results = np.empty(shape)  # for few values, the other steps would take longer than this
        _plan(name, window, window, ddof, False).compute((a,), (), (results,), ())
        return results
    plan, rows = _prepare(name, a, window, min_count, axis, ddof)
    results = np.empty(rows.shape)
    plan.compute((rows,), (), (results,), ())
    return _like(a, results, axis)


def _distance_back(
    name: str, a: ArrayLike, window: int, min_count: int | None, axis: int
) -> Floats:
    """The library finds the first of equal values, so this runs backwards, with windows ahead."""
    a = np.asarray(a)
    plan, rows = _prepare(f"arg{name},{name}", a, window, min_count, axis)
    places, results = np.empty(rows.shape, np.int64), np.empty(rows.shape)
    plan.compute((rows[..., ::-1],), (), (places, results), ())
    places -= np.arange(rows.shape[-1])
    # To Bottleneck, NaN ties with the infinity that loses to every number.
    places[results == (np.inf if name == "min" else -np.inf)] = 0
    return _like(a, np.where(np.isnan(results[..., ::-1]), np.nan, places[..., ::-1]), axis)


def move_sum(a: ArrayLike, window: int, min_count: int | None = None, axis: int = -1) -> Floats:
    """The sum of each window.

    >>> move_sum([1, 2, 3], 2)
    array([nan,  3.,  5.])
    """
    return _move("sum", a, window, min_count, axis)


def move_mean(a: ArrayLike, window: int, min_count: int | None = None, axis: int = -1) -> Floats:
    """The mean of each window.

    >>> move_mean([1, 2, np.nan], 2, min_count=1)
    array([1. , 1.5, 2. ])
    """
    return _move("mean", a, window, min_count, axis)


def move_std(
    a: ArrayLike, window: int, min_count: int | None = None, axis: int = -1, ddof: int = 0
) -> Floats:
    """The standard deviation of each window, whose divisor is its count less `ddof`.

    >>> move_std([1, 3, 9], 2)
    array([nan,  1.,  3.])
    """
    return _move("std", a, window, min_count, axis, ddof)


def move_var(
    a: ArrayLike, window: int, min_count: int | None = None, axis: int = -1, ddof: int = 0
) -> Floats:
    """The variance of each window, whose divisor is its count less `ddof`.

    >>> move_var([1, 3, 9], 2, ddof=1)
    array([nan,  2., 18.])
    """
    return _move("var", a, window, min_count, axis, ddof)


def move_min(a: ArrayLike, window: int, min_count: int | None = None, axis: int = -1) -> Floats:
    """The least value of each window.

    >>> move_min([2, 1, 3], 2)
    array([nan,  1.,  1.])
    """
    return _move("min", a, window, min_count, axis)


def move_max(a: ArrayLike, window: int, min_count: int | None = None, axis: int = -1) -> Floats:
    """The greatest value of each window.

    >>> move_max([2, 1, 3], 2)
    array([nan,  2.,  3.])
    """
    return _move("max", a, window, min_count, axis)


def move_argmin(a: ArrayLike, window: int, min_count: int | None = None, axis: int = -1) -> Floats:
    """How far back each window's least value lies; of equal ones, the latest.

    >>> move_argmin([1, 1, 2, 3], 3)
    array([nan, nan,  1.,  2.])
    """
    return _distance_back("min", a, window, min_count, axis)


def move_argmax(a: ArrayLike, window: int, min_count: int | None = None, axis: int = -1) -> Floats:
    """How far back each window's greatest value lies; of equal ones, the latest.

    >>> move_argmax([3, 3, 2, 4], 3)
    array([nan, nan,  1.,  0.])
    """
    return _distance_back("max", a, window, min_count, axis)


def move_median(a: ArrayLike, window: int, min_count: int | None = None, axis: int = -1) -> Floats:
    """The median of each window.

    >>> move_median([1, 9, 2, 4], 3)
    array([nan, nan,  2.,  4.])
    """
    return _move("median", a, window, min_count, axis)


def move_rank(a: ArrayLike, window: int, min_count: int | None = None, axis: int = -1) -> Floats:
    """The rank of each value in its window, from -1 for the least to 1 for the greatest.

    >>> move_rank([1, 3, 2, 0], 3)
    array([nan, nan,  0., -1.])
    """
    a = np.asarray(a)
    plan, rows = _prepare("rank,count", a, window, min_count, axis)
    ranks, counts = np.empty(rows.shape), np.empty(rows.shape, np.int64)
    plan.compute((rows,), (), (ranks, counts), ())
    ranks -= (counts + 1) / 2
    ranks /= np.maximum(counts - 1, 1) / 2
    return _like(a, ranks, axis)
