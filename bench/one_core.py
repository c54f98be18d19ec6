"""Times windrow_compute on one core beside Bottleneck, and checks that their results agree.

python bench/one_core.py build/.libs/libwindrow.so [AGGREGATE...]
"""

import ctypes
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial

import bottleneck
import numpy as np
from numpy.typing import NDArray

ROWS = 2**24
ROLLING, F64 = 1, 6
Doubles = NDArray[np.float64]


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
    def __init__(self, path: str) -> None:
        self.library = ctypes.CDLL(os.path.abspath(path))
        self.library.windrow_last_error.restype = ctypes.c_char_p
        self.session = ctypes.c_void_p()
        self.call("session_create", ctypes.byref(self.session), None)

    def call(self, name: str, *arguments: object) -> None:
        if getattr(self.library, f"windrow_{name}")(*arguments) != 0:
            raise RuntimeError(self.library.windrow_last_error().decode())

    def rolling(
        self, aggregate: str, values: Doubles, width: int, into: Doubles | None = None
    ) -> Doubles:
        """Without `into`, this allocates its result, as Bottleneck's functions always do."""
        query = Query(
            ctypes.sizeof(Query),
            aggregate.encode(),
            ROLLING,
            width=width,
            step=1,
            min_count=1,
            ddof=0,
        )
        plan = ctypes.c_void_p()
        self.call(
            "plan_create",
            ctypes.byref(plan),
            ctypes.byref(query),
            ctypes.byref(Field(None, F64)),
            ctypes.c_size_t(1),
        )
        result = np.empty_like(values) if into is None else into
        source, target = (ctypes.byref(Column(array.ctypes.data)) for array in (values, result))
        self.call("compute", plan, source, ctypes.c_int64(len(values)), target, None, None)
        self.library.windrow_plan_destroy(plan)
        return result


def rows_per_second(contenders: list[Callable[[], Doubles]]) -> list[float]:
    """Medians of runs that take turns, so that a busy moment hits all."""
    times: list[list[float]] = [[] for _ in contenders]
    for _ in range(9):
        for contender, own in zip(contenders, times, strict=True):
            start = time.perf_counter()
            contender()
            own.append(time.perf_counter() - start)
    return [ROWS / statistics.median(own) for own in times]


def main() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    windrow = Windrow(sys.argv[1])
    random = np.random.default_rng(1)
    full = random.random(ROWS)
    spare = np.ones(ROWS)
    columns = {"none": full, "1%": np.where(random.random(ROWS) < 0.01, np.nan, full)}
    print(f"Millions of rows a second; Bottleneck {bottleneck.__version__}")
    print("aggregate    width  missing  windrow   peer  ratio  reusing")
    for aggregate in sys.argv[2:] or ("mean", "std", "max", "median"):
        for width in (16, 1000, 10**6):
            for missing, values in columns.items():
                ours = partial(windrow.rolling, aggregate, values, width)
                theirs = partial(getattr(bottleneck, f"move_{aggregate}"), values, width, 1)
                np.testing.assert_allclose(ours(), theirs(), rtol=1e-7, atol=1e-9)
                a, b, reusing = rows_per_second([ours, theirs, partial(ours, spare)])
                case = f"{aggregate:<10}{width:>8}{missing:>9}"
                print(f"{case}{a / 1e6:>9.0f}{b / 1e6:>7.0f}{a / b:>7.2f}{reusing / 1e6:>9.0f}")
    windrow.library.windrow_session_destroy(windrow.session)


if __name__ == "__main__":
    main()
