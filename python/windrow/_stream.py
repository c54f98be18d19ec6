"""A query over batches that arrive one after another."""

import datetime
import itertools
import threading
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np

from ._arrays import ArrayFeed
from ._keywords import ROLLING, Spec
from ._query import Input, Query, input_of
from ._tables import TableFeed

# The commonest of Arrow's formats.
_TYPES = {"i": "int32", "l": "int64", "f": "float32", "g": "float64", "b": "bool", "n": "nulls"}
_TYPES |= {"u": "string", "U": "large string", "vu": "string view"}


class Stream:
    """Runs a query on batches of one series, and gives each window as soon as it is complete.

    Batches are tables, or arrays of one axis in host memory, and all have the first one's columns
    and types. The results have the bits of one call on all the rows, and memory follows the window.
    Rows must come in order of time, give or take the query's `lateness`.

    >>> import numpy as np
    >>> from windrow import Query
    >>> stream = Stream(Query.bucket("sum", 2))
    >>> stream.push(np.array([1, 2, 3]))
    array([3])
    >>> stream.push(np.array([4, 5]))
    array([7])
    >>> stream.finish()
    array([5])

    A process that is forked while a stream is unfinished cannot use windrow. As a context manager,
    a stream is closed at the end of its block.
    """

    def __init__(self, query: Query) -> None:
        if not isinstance(query, Query):
            raise TypeError("a Stream takes a Query, such as Query.rolling('mean', 10)")
        spec = query._spec
        if spec.shape == ROLLING and spec.members.get("drop_late"):
            # With a filter, results say which row they are of.
            query = Query(spec.with_members(having=spec.members.get("having", "1")))
        self._query = query
        self._lock = threading.Lock()
        self._feed: ArrayFeed | TableFeed | None = None
        self._closed = False
        self._late_rows = 0

    def push(self, batch: Any) -> Any:
        """Adds rows, and returns the results that they complete, which may have no rows."""
        with self._lock:
            self._require_open()
            if self._feed is None:
                given, plan = self._query._bind(input_of(batch, self._query._spec))
                self._query = (
                    Query(given.spec)
                    if given.spec.position != self._query._spec.position
                    else self._query
                )
                self._feed = given.feed(plan)
            else:
                given = input_of(batch, self._query._spec, first=self._feed.model)
                _check_alike(self._feed.model, given)
            self._feed.push(given)
            self._late_rows = self._feed.stream.late_rows
            return self._feed.take()

    def advance(self, watermark: Any) -> Any:
        """Promises that no row will come with an earlier time, and returns what that completes.

        So a quiet stream can answer, and its keys can `expire`. `watermark` is a datetime, or a
        number where the times or positions are numbers. Before the first batch, it does nothing.

        >>> import numpy as np
        >>> from windrow import Query
        >>> stream = Stream(Query.bucket("sum", "10s", time="t", time_unit="s"))
        >>> stream.push({"t": np.array([1, 2]), "v": np.array([3, 4])})["v_sum"]
        array([], dtype=int64)
        >>> stream.advance(10)["v_sum"]
        array([7])
        """
        with self._lock:
            self._require_open()
            if self._feed is None:
                return None
            stream = self._feed.stream
            stream.advance(_ticks(watermark, stream.ticks_per_second, self._query._spec))
            self._late_rows = stream.late_rows
            return self._feed.take()

    def finish(self) -> Any:
        """Ends the series, and returns the remaining results; None if there was no batch."""
        with self._lock:
            self._require_open()
            feed, self._feed, self._closed = self._feed, None, True
            if feed is None:
                return None
            feed.stream.finish()
            return feed.take()

    def run(self, batches: Iterable[Any]) -> Iterator[Any]:
        """Pushes each batch, and then finishes. Yields the results that have rows.

        >>> import numpy as np
        >>> from windrow import Query
        >>> list(Stream(Query.reduce("max")).run(np.arange(n) for n in (3, 9, 5)))
        [np.int64(8)]
        """
        with self:
            for results in map(self.push, batches):
                if _has_rows(results):
                    yield results
            if _has_rows(results := self.finish()):
                yield results

    def close(self) -> None:
        """Drops the windows that are still open."""
        with self._lock:
            self._feed, self._closed = None, True

    @property
    def late_rows(self) -> int:
        """How many rows `drop_late` has left out."""
        return self._late_rows

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def _require_open(self) -> None:
        if self._closed:
            raise ValueError("the stream has ended")


def _ticks(time: Any, per_second: int, spec: Spec) -> int:
    if isinstance(time, int | float | np.integer | np.floating):
        if not spec.members.keys() & {"along", "time_unit"}:
            raise TypeError("the times are datetimes, so the watermark must be one")
        return int(time * per_second if "along" in spec.members else time)
    if not isinstance(time, datetime.datetime | np.datetime64):
        raise TypeError(f"a watermark is a datetime or a number, not {type(time).__name__}")
    if isinstance(time, datetime.datetime) and time.tzinfo is not None:
        time = time.astimezone(datetime.UTC).replace(tzinfo=None)
    elif "tz" in spec.members:
        raise TypeError("with `tz`, a watermark must be a datetime that has a zone")
    unit = {1: "s", 10**3: "ms", 10**6: "us", 10**9: "ns"}[per_second]
    exact = np.datetime64(getattr(time, "asm8", time))  # pandas' has nanoseconds too
    return int(exact.astype(f"datetime64[{unit}]").astype(np.int64))


def _check_alike(first: Input, later: Input) -> None:
    if type(later.library) is not type(first.library):
        raise TypeError("a batch is from another library than the first")
    for before, now in itertools.zip_longest(first.signature, later.signature):
        if before != now:
            had, has = (
                f"'{own[0]}' as {_TYPES.get(own[1], own[1])}" if own else "no column"
                for own in (before, now)
            )
            raise TypeError(f"a batch has {has} where the first had {had}; give all the same types")


def _has_rows(results: Any) -> bool:
    some = next(iter(results.values())) if isinstance(results, dict) else results
    return some is not None and (getattr(some, "ndim", 1) == 0 or len(some) > 0)
