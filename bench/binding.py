"""Queries over NumPy arrays, through libwindrow's C API."""

import ctypes
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

WHOLE, ROLLING, BUCKET = range(3)
DEFAULT = -1
TYPES = ["int32", "uint32", "int64", "uint64", "float32", "float64"]  # windrow_type, from 1


class Query(ctypes.Structure):
    _fields_ = [
        ("size", ctypes.c_size_t),
        ("aggregates", ctypes.c_char_p),
        *[(name, ctypes.c_int) for name in ("window", "anchor", "closed", "precise")],
        *[(name, ctypes.c_int64) for name in ("width", "step", "min_count", "ddof")],
        ("operators", ctypes.c_void_p),
        ("operator_count", ctypes.c_size_t),
        *[(name, ctypes.c_char_p) for name in ("by", "time", "time_unit", "tz")],
        *[(name, ctypes.c_char_p) for name in ("duration", "every")],
        ("unused", ctypes.c_void_p * 7),
    ]


class Field(ctypes.Structure):
    _fields_ = [("name", ctypes.c_char_p), ("type", ctypes.c_int)]


class Column(ctypes.Structure):
    _fields_ = [("values", ctypes.c_void_p), ("valid", ctypes.c_void_p)]


class Windrow:
    """A session, whose workers get the cores that the process has when it is made."""

    def __init__(self, path: str) -> None:
        self.library = ctypes.CDLL(os.path.abspath(path))
        self.library.windrow_last_error.restype = ctypes.c_char_p
        self.library.windrow_plan_results.restype = ctypes.POINTER(Field)
        self.library.windrow_plan_result_rows.restype = ctypes.c_int64
        self.session = ctypes.c_void_p()
        self.call("session_create", ctypes.byref(self.session), None)

    def close(self) -> None:
        self.library.windrow_session_destroy(self.session)

    def call(self, name: str, *arguments: object) -> None:
        if getattr(self.library, f"windrow_{name}")(*arguments) != 0:
            raise RuntimeError(self.library.windrow_last_error().decode())

    def rolling(
        self, values: NDArray[Any], aggregate: str, width: int, precise: bool = False
    ) -> NDArray[Any]:
        members = {"window": ROLLING, "width": width, "precise": precise}
        return self.table({"v": values}, aggregate, **members)[0]

    def table(
        self, columns: dict[str, NDArray[Any]], aggregate: str = "mean", **members: Any
    ) -> list[NDArray[Any]]:
        """Makes a plan and allocates results in each call. Columns must be contiguous."""
        defaults = {"width": DEFAULT, "step": DEFAULT, "min_count": 1, "ddof": 1}
        query = Query(ctypes.sizeof(Query), aggregate.encode(), **(defaults | members))
        fields = (Field * len(columns))(
            *(Field(name.encode(), TYPES.index(a.dtype.name) + 1) for name, a in columns.items())
        )
        plan, count, written = ctypes.c_void_p(), ctypes.c_size_t(len(fields)), ctypes.c_int64()
        self.call("plan_create", ctypes.byref(plan), ctypes.byref(query), fields, count)
        try:
            rows = ctypes.c_int64(len(next(iter(columns.values()))))
            room = self.library.windrow_plan_result_rows(plan, rows)
            kinds = self.library.windrow_plan_results(plan, ctypes.byref(count))
            results = [np.empty(room, TYPES[kinds[i].type - 1]) for i in range(count.value)]
            source, target = (
                (Column * len(arrays))(*(Column(array.ctypes.data) for array in arrays))
                for arrays in (list(columns.values()), results)
            )
            self.call("compute", plan, source, rows, target, ctypes.byref(written), None)
        finally:
            self.library.windrow_plan_destroy(plan)
        return [result[: written.value] for result in results]
