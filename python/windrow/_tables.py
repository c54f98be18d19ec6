"""A query's input as a table, and its results as the same."""

import sys
from typing import Any

import numpy as np

from . import _core
from ._keywords import BUCKET, ROLLING, Spec, require_distinct
from ._pandas import Pandas
from ._table_libraries import Polars, PyArrow, TableLibrary, pyarrow_module


def table_library_of(data: object) -> TableLibrary | None:
    """None for an array."""
    for name, library, classes in (
        ("pandas", Pandas, ("DataFrame", "Series")),
        ("polars", Polars, ("DataFrame", "Series", "LazyFrame")),
        ("pyarrow", PyArrow, ("Array", "ChunkedArray", "RecordBatch", "Table")),
    ):
        module = sys.modules.get(name)
        if any(isinstance(data, getattr(module, own, ())) for own in classes):
            return library(module)
    if hasattr(data, "dtype") and hasattr(data, "ndim"):  # xarray would give its rows flattened
        return None
    arrow = hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")
    return PyArrow(pyarrow_module()) if arrow else None


class TableInput:
    def __init__(self, data: Any, library: TableLibrary, spec: Spec, frame: Any = None) -> None:
        self.data = data
        self.library = library
        self.spec = spec
        self.frame = library.adopt(data) if frame is None else frame
        self.table = _core.InputTable(library.export(self.frame, spec))
        self.signature = self.table.signature

    def bind(self) -> _core.Plan:
        return _core.Plan(self.spec.members, self.table, self.spec.options())

    def with_own_time(self) -> "TableInput | None":
        """The same with the table's own time, if the query has none."""
        time = None if self.spec.position else self.library.own_time(self.frame)
        return (
            TableInput(self.data, self.library, self.spec.with_members(time=time)) if time else None
        )

    def compute(self, plan: _core.Plan, source: "TableInput | None" = None) -> Any:
        """With a `source`, the windows are of that table, and lie at this one's rows."""
        fronts = _Fronts(self, plan)
        fronts.add(self.frame)
        results = (
            plan.compute_arrow(source.table, self.table)
            if source
            else plan.compute_arrow(self.table)
        )
        return self.present(fronts.label(self.library.wrap(results)))

    def feed(self, plan: _core.Plan) -> "TableFeed":
        return TableFeed(self, plan)

    def present(self, results: Any) -> Any:
        library, spec, time = self.library, self.spec, str(self.spec.members.get("time", ""))
        sources = {key: key for key in spec.given_keys if spec.shape != ROLLING}
        timed = spec.shape == BUCKET and not spec.members.keys().isdisjoint(
            ("every", "gap", "duration")
        )
        if timed and time and library.is_duration(self.frame, time):
            sources |= {"start": time, "end": time}
        for name, source in sources.items():
            if library.has_column(self.frame, source):
                results = library.restore(results, name, self.frame, source)
        return self.library.like(results, self.data)


class _Fronts:
    """What comes before rolling results: the index, keys and time of the rows that still wait."""

    def __init__(self, model: TableInput, plan: _core.Plan) -> None:
        self.library, spec = model.library, model.spec
        own = self.library.names(model.frame)
        wanted = own if spec.keep else [*spec.given_keys, spec.position or ""]
        self.names = [name for name in wanted if name in own]
        self.needed = spec.shape == ROLLING and (self.library.has_index or bool(self.names))
        if self.needed:
            results = plan.results[plan.labels if self.library.has_index else 0 :]
            require_distinct([*self.names, *(name for name, _ in results)])
        self.numbered = plan.labels > 0
        self.step = int(spec.members.get("step", 1))
        self.frames: list[Any] = []
        self.first = 0  # the number of their first row
        self.results = 0  # so far

    def add(self, frame: Any, copy: bool = False) -> None:
        if self.needed:
            front = self.library.select(frame, self.names)
            self.frames.append(self.library.copy(front) if copy else front)

    def label(self, results: Any) -> Any:
        if not self.needed:
            return results
        count = len(results)
        if count > 0 and len(self.frames) > 1:
            self.frames = [self.library.stack([frame for frame in self.frames if len(frame) > 0])]
        waiting = self.frames[0]
        if self.numbered or self.step > 1:
            number, *others = self.library.names(results)
            steps = np.arange(self.results, self.results + count) * self.step
            rows = (np.asarray(results[number]) if self.numbered else steps) - self.first
            front, passed = self.library.take(waiting, rows), int(rows[-1]) + 1 if count else 0
            if self.numbered and self.library.has_index:
                results = self.library.select(results, others)
        else:
            front, passed = self.library.cut(waiting, 0, count), count
        self.frames[0] = self.library.cut(waiting, passed, len(waiting))
        self.first += passed
        self.results += count
        return self.library.beside(front, results)


class TableFeed:
    """What a Stream does with tables."""

    def __init__(self, first: TableInput, plan: _core.Plan) -> None:
        self.fronts = _Fronts(first, plan)
        self.stream = _core.Stream(plan, True)
        self.model = first

    def push(self, batch: Any) -> None:
        self.stream.push_arrow(batch.table)
        self.fronts.add(batch.frame, copy=True)  # its memory may be used again
        self.model = batch

    def take(self) -> Any:
        results = self.model.library.wrap(self.stream.take_arrow())
        return self.model.present(self.fronts.label(results))
