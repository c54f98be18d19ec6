"""Rolling windows over NumPy arrays, through libwindrow's C API."""

import ctypes
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROLLING = 1
TYPES = ["int32", "uint32", "int64", "uint64", "float32", "float64"]  # windrow_type, from 1


class Query(ctypes.Structure):
    _fields_ = [
        ("size", ctypes.c_size_t),
        ("aggregates", ctypes.c_char_p),
        *[(name, ctypes.c_int) for name in ("window", "anchor", "closed", "precise")],
        *[(name, ctypes.c_int64) for name in ("width", "step", "min_count", "ddof")],
        ("operators", ctypes.c_void_p),
        ("operator_count", ctypes.c_size_t),
        ("unused", ctypes.c_void_p * 13),  # what a plain query leaves zero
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
        """Makes a plan and allocates a result in each call. `values` must be contiguous."""
        query = Query(ctypes.sizeof(Query), aggregate.encode(), ROLLING, precise=precise)
        query.width, query.step, query.min_count, query.ddof = width, 1, 1, 1
        field = Field(None, TYPES.index(values.dtype.name) + 1)
        plan = ctypes.c_void_p()
        self.call("plan_create", *map(ctypes.byref, (plan, query, field)), ctypes.c_size_t(1))
        try:
            result_type = self.library.windrow_plan_results(plan, None)[0].type
            result = np.empty(len(values), TYPES[result_type - 1])
            source, target = (ctypes.byref(Column(array.ctypes.data)) for array in (values, result))
            self.call("compute", plan, source, ctypes.c_int64(len(values)), target, None, None)
        finally:
            self.library.windrow_plan_destroy(plan)
        return result
