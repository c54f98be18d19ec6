"""Queries over NumPy arrays, through libwindrow's C API."""

import ctypes
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

WHOLE, ROLLING, BUCKET = range(3)
DEFAULT = -1
DEVICES = ["auto", "cpu", "cuda", "all"]  # windrow_device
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
        *[(name, ctypes.c_char_p) for name in ("gap", "offset", "lateness")],
        *[(name, ctypes.c_int) for name in ("fill", "drop_late")],
        *[(name, ctypes.c_char_p) for name in ("expressions", "then", "columns")],
        *[(name, ctypes.c_char_p) for name in ("definitions", "widths", "where", "having")],
        ("along", ctypes.c_char_p),
    ]


class Options(ctypes.Structure):
    _fields_ = [
        ("size", ctypes.c_size_t),
        *[(name, ctypes.c_int) for name in ("device", "priority")],
        *[(name, ctypes.c_int64) for name in ("sched_ctx", "partition_rows")],
        *[(name, ctypes.c_void_p) for name in ("callback", "user")],
        *[(name, ctypes.c_int64) for name in ("memory", "result_rows")],
    ]


class Field(ctypes.Structure):
    _fields_ = [("name", ctypes.c_char_p), ("type", ctypes.c_int)]


class Column(ctypes.Structure):
    _fields_ = [("values", ctypes.c_void_p), ("valid", ctypes.c_void_p)]


def lines_of(matrix: NDArray[Any]) -> Any:
    """A Column for each line, made without a loop in Python."""
    lines = (Column * len(matrix))()
    starts = matrix.ctypes.data + np.arange(len(matrix)) * matrix.strides[0]
    np.frombuffer(memoryview(lines), np.intp)[::2] = starts
    return lines


class Windrow:
    """A session, whose workers get the cores that the process has when it is made."""

    def __init__(self, path: str, device: str = "auto") -> None:
        self.library = ctypes.CDLL(os.path.abspath(path))
        self.library.windrow_last_error.restype = ctypes.c_char_p
        self.library.windrow_plan_results.restype = ctypes.POINTER(Field)
        self.library.windrow_plan_result_rows.restype = ctypes.c_int64
        self.session = ctypes.c_void_p()
        defaults = dict.fromkeys(("sched_ctx", "partition_rows", "memory", "result_rows"), DEFAULT)
        options = Options(ctypes.sizeof(Options), DEVICES.index(device), **defaults)
        self.call("session_create", ctypes.byref(self.session), ctypes.byref(options))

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

    @contextmanager
    def plan(self, fields: Any, aggregate: str | None, **members: Any) -> Iterator[ctypes.c_void_p]:
        defaults = {"width": DEFAULT, "step": DEFAULT, "min_count": 1, "ddof": 1}
        query = Query(
            ctypes.sizeof(Query), aggregate and aggregate.encode(), **(defaults | members)
        )
        plan, count = ctypes.c_void_p(), ctypes.c_size_t(len(fields))
        self.call("plan_create", ctypes.byref(plan), ctypes.byref(query), fields, count)
        try:
            yield plan
        finally:
            self.library.windrow_plan_destroy(plan)

    def table(
        self, columns: dict[str, NDArray[Any]], aggregate: str | None = "mean", **members: Any
    ) -> list[NDArray[Any]]:
        """Makes a plan and allocates results in each call. Columns must be contiguous."""
        fields = (Field * len(columns))(
            *(Field(name.encode(), TYPES.index(a.dtype.name) + 1) for name, a in columns.items())
        )
        count, written = ctypes.c_size_t(), ctypes.c_int64()
        with self.plan(fields, aggregate, **members) as plan:
            rows = ctypes.c_int64(len(next(iter(columns.values()))))
            room = self.library.windrow_plan_result_rows(plan, rows)
            kinds = self.library.windrow_plan_results(plan, ctypes.byref(count))
            results = [np.empty(room, TYPES[kinds[i].type - 1]) for i in range(count.value)]
            source, target = (
                (Column * len(arrays))(*(Column(array.ctypes.data) for array in arrays))
                for arrays in (list(columns.values()), results)
            )
            self.call("compute", plan, source, rows, target, ctypes.byref(written), None)
        return [result[: written.value] for result in results]

    @contextmanager
    def prepared(
        self, aggregate: str, width: int
    ) -> Iterator[Callable[[NDArray[Any]], NDArray[Any]]]:
        """A rolling window over f64 whose plan is made once. Each call allocates its result."""
        field = Field(b"v", TYPES.index("float64") + 1)
        source, target, compute = Column(), Column(), self.library["windrow_compute"]
        pointer, column = ctypes.c_void_p, ctypes.POINTER(Column)
        compute.argtypes = [pointer, column, ctypes.c_int64, column, pointer, pointer]
        address, view = ctypes.addressof, ctypes.c_char.from_buffer  # sooner than `array.ctypes`

        def rolling(values: NDArray[Any]) -> NDArray[Any]:
            result = np.empty(len(values))
            source.values, target.values = address(view(values.data)), address(view(result.data))
            if compute(plan, source, len(values), target, None, None) != 0:
                raise RuntimeError(self.library.windrow_last_error().decode())
            return result

        with self.plan((Field * 1)(field), aggregate, window=ROLLING, width=width) as plan:
            yield rolling

    def panel(self, values: NDArray[np.float64], aggregate: str, width: int) -> NDArray[Any]:
        """The same for a rolling window over each line of a matrix, as a column of its own."""
        fields = (Field * len(values))()
        words = np.frombuffer(memoryview(fields), np.intc).reshape(len(values), -1)
        words[:, Field.type.offset // words.itemsize] = TYPES.index("float64") + 1
        with self.plan(fields, aggregate, window=ROLLING, width=width) as plan:
            results = np.empty(values.shape)
            rows = ctypes.c_int64(values.shape[1])
            self.call("compute", plan, lines_of(values), rows, lines_of(results), None, None)
        return results
