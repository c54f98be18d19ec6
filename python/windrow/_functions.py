"""Queries that run at once."""

from typing import Any, Unpack

from ._keywords import Keywords, Length, Texts, Widths
from ._query import Query


def rolling(
    data: Any,
    aggregates: Texts,
    window: Widths | None = None,
    *,
    axis: int = -1,
    at: Any = None,
    **keywords: Unpack[Keywords],
) -> Any:
    """Aggregates the window that ends at each row.

    Parameters
    ----------
    data
        An array, a dict of arrays, or a pandas, Polars or PyArrow table or column.
    aggregates
        A list such as "mean,std,p99", or definitions such as "vol=std(ret) over 30min".
        help(windrow) names all.
    window
        A number of rows, a duration such as "5min", "all" for all rows so far, or a list of them.
        A duration needs `time`, or a pandas DatetimeIndex.
    axis
        Of an array: the one along which its rows lie.
    at
        Another table, or dict of arrays. The windows then lie at its times, and there is a result
        for each of its rows, after its columns. "inf" and "last" make an as-of join.
    **keywords
        `by`, `time`, `columns`, `center`, `min_count` and more: see help(windrow.Keywords).

    Returns
    -------
    For an array, one of its shape, or for several aggregates a dict of those. For a table, one of
    its kind and in its order, with its index, its keys and its time, and then results that are
    named like `price_mean`. A window with fewer than `min_count` values has a missing result.

    Examples
    --------
    >>> import numpy as np
    >>> rolling(np.array([3, 1, 4, 1]), "min,sum", 2, min_count=1)
    {'min': array([3, 1, 1, 1]), 'sum': array([3, 4, 5, 5])}
    >>> rolling(np.array([3.0, 1, 4, 1]), "peak=value-max(value)", "all")
    array([ 0., -2.,  0., -3.])
    >>> quotes = {"t": np.array([10, 12, 15]), "bid": np.array([1.0, 2, 8])}
    >>> rolling(quotes, "last", "inf", at={"t": np.array([13, 9])}, time="t", time_unit="s")
    {'t': array([13,  9]), 'bid_last': array([ 2., nan])}
    """
    return Query.rolling(aggregates, window, **keywords)(data, axis=axis, at=at)


def bucket(
    data: Any,
    aggregates: Texts,
    every: Length | None = None,
    *,
    window: Length | None = None,
    gap: Length | None = None,
    axis: int = -1,
    **keywords: Unpack[Keywords],
) -> Any:
    """Aggregates tumbling or hopping windows, or sessions.

    Parameters
    ----------
    data, aggregates, axis, **keywords
        As for `rolling`.
    every
        The number of rows, or the duration, from one bucket's start to the next.
    window
        Each bucket's width; default: `every`. Wider ones overlap.
    gap
        In place of `every`: a session ends after this duration without a row.

    Returns
    -------
    A row for each bucket. With keys or a time, the keys, `start` and `end` come first.

    Examples
    --------
    >>> import numpy as np
    >>> bucket(np.arange(7), "sum", 3)
    array([ 3, 12,  6])
    >>> ts = np.array(["2031-05-14T09:10", "2031-05-14T09:50", "2031-05-14T11:00"], "datetime64")
    >>> bucket({"ts": ts, "ms": np.array([20, 40, 90])}, "max", "1h", time="ts")["ms_max"]
    array([40, 90])
    """
    return Query.bucket(aggregates, every, window=window, gap=gap, **keywords)(data, axis=axis)


def reduce(data: Any, aggregates: Texts, *, axis: int = -1, **keywords: Unpack[Keywords]) -> Any:
    """Aggregates the whole series, or that of each key.

    The parameters are as for `rolling`. An array loses its `axis`. A table gives one row, or one
    for each key, in the order in which they first appear.

    Examples
    --------
    >>> import numpy as np
    >>> float(reduce(np.array([1.0, np.nan, 2, 9]), "median"))
    2.0
    >>> reduce({"site": np.array([7, 8, 7]), "kw": np.array([1.0, 5, 2])}, "mean", by="site")
    {'site': array([7, 8]), 'kw_mean': array([1.5, 5. ])}
    """
    return Query.reduce(aggregates, **keywords)(data, axis=axis)
