"""A query that is prepared once and run many times."""

from typing import Any, Self, Unpack

from . import _core
from ._arrays import ArrayInput
from ._joins import JoinedArrays, JoinedTables
from ._keywords import (
    BUCKET,
    ROLLING,
    WHOLE,
    Keywords,
    Length,
    Spec,
    Texts,
    Widths,
    require_distinct,
    spec_of,
)
from ._tables import TableInput, table_library_of

Input = ArrayInput | TableInput
Joined = JoinedArrays | JoinedTables

_MOST_PLANS = 64


def input_of(data: object, spec: Spec, axis: int = -1, first: Input | None = None) -> Input:
    """`first` is an earlier batch of the same stream."""
    library = table_library_of(data)
    if isinstance(first, TableInput) and type(library) is type(first.library):
        library = first.library
    if library is None:
        return ArrayInput(data, spec, axis)
    if axis not in (-1, 0):
        raise ValueError("a table's windows run down its columns, so it takes no `axis`")
    return TableInput(data, library, spec)


def _joined(data: object, at: object, spec: Spec) -> Joined:
    source, other = table_library_of(data), table_library_of(at)
    if source and other:
        return JoinedTables(data, source, at, other, spec)
    if source or other:
        raise TypeError("the input and `at` must both be tables, or both dicts of arrays")
    return JoinedArrays(data, at, spec)


class Query:
    """A query without its data. Call it with some.

    Make one with `Query.rolling`, `Query.bucket` or `Query.reduce`, whose arguments are those of
    the functions of the same names. It is checked and planned once for each set of column types.
    Threads may share it, and it can be pickled.

    >>> import numpy as np
    >>> smooth = Query.rolling("median", 3, center=True, min_count=1)
    >>> smooth(np.array([1.0, 90, 3, 4]))
    array([45.5,  3. ,  4. ,  3.5])
    """

    def __init__(self, spec: Spec) -> None:
        if not isinstance(spec, Spec):
            raise TypeError("make a query with Query.rolling, Query.bucket or Query.reduce")
        self._spec = spec
        self._plans: dict[object, _core.Plan] = {}

    @classmethod
    def rolling(
        cls, aggregates: Texts, window: Widths | None = None, **keywords: Unpack[Keywords]
    ) -> Self:
        """See `windrow.rolling`."""
        return cls(spec_of(ROLLING, aggregates, {"window": window}, keywords))

    @classmethod
    def bucket(
        cls,
        aggregates: Texts,
        every: Length | None = None,
        *,
        window: Length | None = None,
        gap: Length | None = None,
        **keywords: Unpack[Keywords],
    ) -> Self:
        """See `windrow.bucket`."""
        if every is None and window is None and gap is None:
            raise ValueError("buckets need `every`, or `gap` for sessions")
        lengths = {"every": every, "window": window, "gap": gap}
        return cls(spec_of(BUCKET, aggregates, lengths, keywords))

    @classmethod
    def reduce(cls, aggregates: Texts, **keywords: Unpack[Keywords]) -> Self:
        """See `windrow.reduce`."""
        return cls(spec_of(WHOLE, aggregates, {}, keywords))

    def __call__(self, data: Any, *, axis: int = -1, at: Any = None) -> Any:
        if at is not None:
            joined = _joined(data, at, self._spec)
            return joined.compute(self._plan_for(joined))
        bound, plan = self._bind(input_of(data, self._spec, axis))
        return bound.compute(plan)

    def __reduce__(self) -> tuple[type[Self], tuple[Spec]]:
        return type(self), (self._spec,)

    def __repr__(self) -> str:
        shape = ("reduce", "rolling", "bucket")[self._spec.shape]
        texts = {name: own for name, own in self._spec.members.items() if isinstance(own, str)}
        return f"<windrow.Query.{shape} {texts}>"

    def _bind(self, given: Input) -> tuple[Input, _core.Plan]:
        if given.spec.prefers_time and (timed := given.with_own_time()):
            given = timed
        try:
            return given, self._plan_for(given)
        except ValueError as error:
            if (timed := given.with_own_time()) is None:
                raise
            error.add_note("So the index was tried as the time.")
            return self._bind(timed)

    def _plan_for(self, given: Input | Joined) -> _core.Plan:
        key = (type(given), given.spec.position, given.signature)
        if (plan := self._plans.get(key)) is None:
            plan = given.bind()
            require_distinct(name for name, _ in plan.results)
            if len(self._plans) >= _MOST_PLANS:
                self._plans.clear()
            self._plans[key] = plan
        return plan
