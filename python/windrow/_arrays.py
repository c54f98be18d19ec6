"""A query's input as one array or a dict of them, and its results as the same."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import numpy.ma  # now, since a child that is forked during an import waits for it for ever

from . import _core
from ._array_libraries import TYPES, library_of
from ._keywords import BUCKET, LONE_NAME, WHOLE, Spec


class ArrayInput:
    def __init__(self, data: Any, spec: Spec, axis: int) -> None:
        self.spec = spec
        if not hasattr(axis, "__index__"):
            raise TypeError(f"`axis` must be an int, not {type(axis).__name__}")
        self.axis = operator.index(axis)
        self.lone = not isinstance(data, Mapping)
        given = {LONE_NAME: data} if self.lone else {str(k): v for k, v in data.items()}
        if spec.keep:
            raise ValueError("`keep` is for pandas, Polars and PyArrow tables")
        self.library = library_of(next(iter(given.values()), None))
        self.masked = any(isinstance(column, np.ma.MaskedArray) for column in given.values())
        self.time_unit: str | None = None
        self.fields: list[tuple[str, int]] = []
        self.values: list[Any] = []  # with the rows along their last axis
        self.valid: list[Any] = []
        for name, column in given.items():
            self._add(name, column)

    def _add(self, name: str, column: Any) -> None:
        if type(library_of(column)) is not type(self.library):
            raise TypeError(f"'{name}' is from another library than the first array")
        array = self.library.adopt(column)
        if name == self.spec.members.get("time"):
            array = self._as_ticks(name, array)
        dtype = self.library.type_for(array)
        if dtype is None and not self.lone and not self.spec.mentions(name):
            return
        if dtype is None:
            found = f"'{name}'" if not self.lone else f"the {type(column).__name__}"
            raise TypeError(
                f"{found} holds {array.dtype}, not real numbers; text and times need a table"
            )
        if not -array.ndim <= self.axis < array.ndim:
            raise ValueError(f"axis {self.axis} is out of bounds for an array of {array.ndim} axes")
        self.fields.append((name, TYPES.index(dtype) + 1))
        self.values.append(self.library.astype(array, dtype).swapaxes(self.axis, -1))
        mask: Any = np.ma.getmask(column) if self.masked else np.ma.nomask
        self.valid.append(None if mask is np.ma.nomask else ~mask.swapaxes(self.axis, -1))

    def _as_ticks(self, name: str, times: Any) -> Any:
        has_unit = str(times.dtype).startswith("datetime64")
        if has_unit == ("time_unit" in self.spec.members):
            raise ValueError(
                f"the time '{name}' must be datetime64, or integers with a `time_unit`"
            )
        if not has_unit:
            return times
        # The library would see only integers that count from 1970 in UTC.
        if "tz" in self.spec.members or self.spec.mentions(name, besides="time"):
            raise TypeError(
                f"for a zone, or to compute with '{name}', pass a pandas, Polars or PyArrow table"
            )
        unit = np.datetime_data(times.dtype)[0]
        self.time_unit = unit if unit in ("ms", "us", "ns") else "ns" if "s" in unit[1:] else "s"
        self.spec = self.spec.with_members(time_unit=self.time_unit)
        return times.astype(f"datetime64[{self.time_unit}]", copy=False).view(np.int64)

    @property
    def signature(self) -> tuple[tuple[str, str], ...]:
        """What a plan depends on."""
        time = self.spec.position if self.time_unit else None
        place = " on a GPU" if self.library.on_gpu else ""
        return tuple(
            (name, (f"datetime64[{self.time_unit}]" if name == time else TYPES[number - 1]) + place)
            for name, number in self.fields
        )

    def bind(self) -> _core.Plan:
        return _core.Plan(self.spec.members, self.fields, self.spec.options(self.library.on_gpu))

    def with_own_time(self) -> None:
        return None

    def compute(self, plan: _core.Plan, source: "ArrayInput | None" = None) -> Any:
        """With a `source`, the windows are of those arrays, and lie at the rows of these."""
        values, valid = self.values, self.valid
        if source:
            values, valid = source.values + values, source.valid + valid
            self.masked |= source.masked
        first = self.values[0]
        *series, rows = first.shape
        # The bound may be far too large, and then it is better to try again if need be.
        bound = plan.result_rows(rows)
        room = bound if 0 <= bound <= max(rows, 1) else rows
        types = [TYPES[number - 1] for _, number in plan.results]
        while True:
            shape = (*series, room)
            results = [self.library.empty(shape, dtype, first) for dtype in types]
            flags = [
                self.library.empty(shape, "bool", first) if self.masked or "int" in dtype else None
                for dtype in types
            ]
            written = plan.compute(*map(self._export, (values, valid, results, flags)))
            if written <= room:
                break
            room = written
        if written < room:
            results = [self.library.copy(result[:written]) for result in results]
            flags = [valid if valid is None else valid[:written] for valid in flags]
        return self.present(plan, results, flags)

    def feed(self, plan: _core.Plan) -> "ArrayFeed":
        return ArrayFeed(self, plan)

    def _export(self, arrays: Sequence[Any]) -> tuple[object, ...]:
        return tuple(array if array is None else self.library.export(array) for array in arrays)

    def present(self, plan: _core.Plan, results: Sequence[Any], flags: Sequence[Any]) -> Any:
        named = {}
        for name, (own, number), result, valid in zip(
            self._names(plan), plan.results, results, flags, strict=True
        ):
            if self.masked:
                result = np.ma.MaskedArray(result, ~valid)
            elif "int" in TYPES[number - 1] and not valid.all():
                result = self._with_nan(own, TYPES[number - 1], result, valid)
            if self.spec.shape != WHOLE or plan.labels > 0 or result.shape[-1] != 1:
                named[name] = result.swapaxes(self.axis, -1)
            else:
                named[name] = result.swapaxes(self.axis, -1).squeeze(self.axis)[()]
        if self.time_unit and self.spec.shape == BUCKET and "step" not in self.spec.members:
            for name in ("start", "end"):
                named[name] = named[name].view(f"datetime64[{self.time_unit}]")
        return named.popitem()[1] if self.lone and len(named) == 1 else named

    def _names(self, plan: _core.Plan) -> list[str]:
        """A lone array's listed results are called by their aggregates."""
        names = [name for name, _ in plan.results]
        listed = self.spec.listed if self.lone else ()
        widths = str(self.spec.members.get("widths", "")).count(",") + 1
        for i, name in enumerate(names[plan.labels :][: len(listed) * widths]):
            if name.startswith(f"{LONE_NAME}_"):
                own = listed[i] if widths == 1 else name.removeprefix(f"{LONE_NAME}_")
                names[plan.labels + i] = own
        return names

    def _with_nan(self, name: str, dtype: str, integers: Any, valid: Any) -> Any:
        floats = self.library.astype(integers, "float64")
        if (abs(floats) >= 2**53).any():
            with np.errstate(invalid="ignore"):
                rounded = self.library.astype(floats, dtype) != integers
            if (rounded | (floats == float(np.iinfo(dtype).max))).any():
                raise OverflowError(
                    f"'{name}' has missing results, so it needs floats, which would round it; "
                    "pass a masked array, or lower `min_count`"
                )
        floats[~valid] = float("nan")
        return floats


class ArrayFeed:
    """What a Stream does with arrays."""

    def __init__(self, first: ArrayInput, plan: _core.Plan) -> None:
        self.plan = plan
        self.stream = _core.Stream(plan, False)
        self.model = first

    def push(self, batch: Any) -> None:
        if batch.library.on_gpu or batch.values[0].ndim != 1:
            raise ValueError("a Stream takes arrays of one axis, in host memory")
        self.model.masked |= batch.masked
        values, valid = (
            tuple(a if a is None else np.require(a, requirements=["C", "A"]) for a in arrays)
            for arrays in (batch.values, batch.valid)
        )
        self.stream.push(values, valid)

    def take(self) -> Any:
        results, flags = [], []
        for (_, number), (values, valid) in zip(self.plan.results, self.stream.take(), strict=True):
            results.append(self.model.library.from_numpy(np.frombuffer(values, TYPES[number - 1])))
            flags.append(self.model.library.from_numpy(np.frombuffer(valid, bool)))
        return self.model.present(self.plan, results, flags)
