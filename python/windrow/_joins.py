"""Two inputs: windows over the rows of one, at the times of the other."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _core
from ._arrays import ArrayInput
from ._keywords import Spec, require_distinct
from ._table_libraries import TableLibrary
from ._tables import TableInput


class JoinedTables:
    def __init__(
        self, data: Any, library: TableLibrary, at: Any, at_library: TableLibrary, spec: Spec
    ) -> None:
        spec = dataclasses.replace(spec, joins=True)
        rows, frame = library.adopt(data), at_library.adopt(at)  # a reader gives its rows only once
        if spec.position is None and (time := library.own_time(rows)):
            spec = spec.with_members(time=time)
        named = "at_time" in spec.members or at_library.has_column(frame, spec.position or "")
        if not named and (time := at_library.own_time(frame)):
            spec = spec.with_members(at_time=time)
        self.spec = spec
        self.source = TableInput(data, library, spec, rows)
        self.at = TableInput(at, at_library, spec.of_other_table(), frame)
        self.signature = (self.source.signature, self.at.signature, self.at.spec.position)

    def bind(self) -> _core.Plan:
        return _core.Plan(self.spec.members, self.source.table, self.spec.options(), self.at.table)

    def compute(self, plan: _core.Plan) -> Any:
        return self.at.compute(plan, self.source)


def _has_unit(table: Mapping[Any, Any], time: str | None) -> bool:
    return getattr(getattr(table.get(time), "dtype", None), "type", None) is np.datetime64


class JoinedArrays:
    def __init__(self, data: Any, at: Any, spec: Spec) -> None:
        if not isinstance(data, Mapping) or not isinstance(at, Mapping):
            raise TypeError("with `at`, arrays come in two dicts, which name their times")
        other = dataclasses.replace(spec.of_other_table(), keep=False)
        if _has_unit(at, other.position) and "at_time_unit" not in spec.members:
            other.members.pop("time_unit", None)
        self.columns = at
        self.source = ArrayInput(data, dataclasses.replace(spec, keep=False), -1)
        self.at = ArrayInput(at, other, -1)
        if type(self.source.library) is not type(self.at.library):
            raise TypeError("the arrays of `at` are from another library than the input's")
        unit = self.at.spec.members.get("time_unit")
        self.spec = self.source.spec.with_members(**({"at_time_unit": unit} if unit else {}))
        self.signature = (self.source.signature, self.at.signature)

    def bind(self) -> _core.Plan:
        options = self.spec.options(self.source.library.on_gpu)
        return _core.Plan(self.spec.members, self.source.fields, options, self.at.fields)

    def compute(self, plan: _core.Plan) -> Any:
        results = self.at.compute(plan, self.source)
        require_distinct([*self.columns, *results])
        rows = results["row"] if plan.labels else slice(None)
        return {name: column[rows] for name, column in self.columns.items()} | results
